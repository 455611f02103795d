package hook

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentd/internal/edge/config"
)

// patchTool is given its files and their text in one string.
const patchTool = "apply_patch"

var patchHeader = regexp.MustCompile(`(?m)^\s*\*\*\* (?:\w+ File|Move to):(.*)$`)

// patchedFiles returns the input of that tool with each patch replaced by the files that it changes.
func patchedFiles(input any) any {
	if patch, isText := input.(string); isText {
		input = map[string]any{"input": patch}
	}
	fields, isObject := input.(map[string]any)
	if !isObject {
		return input
	}
	var files []any
	rest := map[string]any{}
	for key, value := range fields {
		patch, _ := value.(string)
		headers := patchHeader.FindAllStringSubmatch(patch, -1)
		if headers == nil {
			rest[key] = value
		}
		for _, header := range headers {
			files = append(files, strings.TrimSpace(header[1]))
		}
	}
	rest[patchedField] = files
	return rest
}

const patchedField = "patched files"

// writingTools are the runtimes' tools that change a file, in lower case.
var writingTools = []string{"write", "edit", "multiedit", "notebookedit", "write_file", "replace", patchTool}

// checkWrite keeps those tools from what is run outside any sandbox, and so could read the keys.
func checkWrite(call Call, home config.Workspace, settings Settings) error {
	if !slices.Contains(writingTools, strings.ToLower(call.Tool)) || home.IsShared() {
		return nil
	}
	s := newSearch(call.Dir, home, settings)
	for _, file := range writtenFiles(call.Input) {
		for _, spelling := range spellings(file) {
			literally, expanded := absolute(s.dir, spelling), absolute(s.dir, s.expand.Replace(spelling))
			for _, guarded := range append([]string{home.Settings()}, settings.ReadOnly...) {
				if leadsInto(guarded, literally) || leadsInto(guarded, expanded) {
					return fmt.Errorf("%s sets what runs by the keys; only the principal may change it", guarded)
				}
			}
		}
	}
	return nil
}

func writtenFiles(input any) (files []string) {
	fields, _ := input.(map[string]any)
	patched, _ := fields[patchedField].([]any)
	for _, value := range append([]any{fields["file_path"], fields["path"], fields["notebook_path"]}, patched...) {
		if file, _ := value.(string); file != "" && len(file) <= longestPath {
			files = append(files, file)
		}
	}
	return files
}

// leadsInto reports whether path is guarded or lies under it, also through links. Neither need exist yet.
func leadsInto(guarded, path string) bool {
	return within(guarded, path) || within(resolvedAsFar(guarded), resolvedAsFar(path))
}

// resolvedAsFar follows the links in as much of path as exists.
func resolvedAsFar(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolvedAsFar(dir), filepath.Base(path))
	}
	return path
}
