package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentd/client"
	"agentd/protocol"
)

func TestEveryStepHasACommandThatExists(t *testing.T) {
	named := regexp.MustCompile("`agentd ([a-z ]+)")
	for _, step := range protocol.Steps {
		if commands[step] == "" {
			t.Errorf("%s has no words", step)
		}
		for _, match := range named.FindAllStringSubmatch(commands[step], -1) {
			if _, rest, err := tree().Find(strings.Fields(match[1])); err != nil || len(rest) > 0 {
				t.Errorf("%s names %q, which is no command", step, match[1])
			}
		}
	}
}

// Only a face knows whether its reader has a terminal.
func TestNothingBelowTheFacesSpellsACommand(t *testing.T) {
	command := regexp.MustCompile("(`|: |[Rr]un )agentd (\\w+)")
	for _, floor := range []string{
		"../feature", "../core", "../state", "../edge", "../rule", "../../protocol", "../../identity", "../../handshake",
		"../../tiers", "../../safetystop", "../../nudge", "../../conflict", "../../transcripts", "../../client",
	} {
		err := filepath.WalkDir(floor, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				literal, ok := node.(*ast.BasicLit)
				if !ok {
					continue
				}
				for _, match := range command.FindAllStringSubmatch(literal.Value, -1) {
					if _, _, err := tree().Find(match[2:]); err == nil {
						t.Errorf("%s spells a command in %s; give it a protocol.Step", path, literal.Value)
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAProblemAndAGapGetTheirCommands(t *testing.T) {
	for got, want := range map[string]string{
		explain(client.DiscordBadToken.Err()):     "get a new one; set Discord up again with `agentd discord setup`",
		explain(client.DiscordLimited.Err()):      "catches up by itself",
		describeGap(client.Protection{}.KeyGap()): "can read its keys. Run `agentd isolate`.",
	} {
		if !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
