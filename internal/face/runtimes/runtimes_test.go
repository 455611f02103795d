//go:build unix

package runtimes_test

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"agentd/client"
	"agentd/internal/cli"
	"agentd/internal/edge/config"
	"agentd/internal/face/runtimes"
	"agentd/protocol"
	"agentd/safetystop"
)

// TestMain lets this binary be the real gate.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "gate" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// A user has a home directory, a workspace and a PATH of their own.
type user struct {
	*testing.T
	home, bin, machine string
	runtimes.Options
}

func newUser(t *testing.T) *user {
	u := &user{T: t, home: t.TempDir(), bin: t.TempDir(), machine: t.TempDir()}
	t.Setenv("HOME", u.home)
	t.Setenv("PATH", u.bin)
	runtimes.MoveMachine(t, u.machine)
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"} {
		t.Setenv(name, "")
	}
	dir := filepath.Join(t.TempDir(), `Zoë's "own" $dir; &c`)
	u.Options = runtimes.Options{
		Target: runtimes.Target{Binary: filepath.Join(dir, "the daemon"), Home: dir},
		Layers: protocol.Layers{0, 1, 2, 3}, NoWake: true, Unprotected: true,
	}
	self, err := os.Executable()
	u.check(cmp.Or(err, os.Mkdir(dir, 0o700), os.Symlink(self, u.Binary)))
	return u
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) write(name, text string) {
	path := filepath.Join(u.home, name)
	u.check(cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

func (u *user) files() map[string]string {
	files := map[string]string{}
	u.check(fs.WalkDir(os.DirFS(u.home), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			data, _ := os.ReadFile(filepath.Join(u.home, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func (u *user) plan(name string, remove bool) (*runtimes.Plan, error) {
	r, err := runtimes.Find(name)
	u.check(err)
	o := u.Options
	o.Remove = remove
	return r.Plan(o)
}

func (u *user) apply(name string, remove bool) *runtimes.Plan {
	u.Helper()
	p, err := u.plan(name, remove)
	u.check(err)
	u.check(p.Apply(u.Context()))
	return p
}

func (u *user) stand(state safetystop.State) {
	u.check(config.Workspace(u.Home).WriteStopMark(safetystop.Standing{State: state}))
}

func TestRegistersThroughTheRuntime(t *testing.T) {
	for _, c := range []struct{ program, file, registered, add, remove string }{
		{"claude", ".claude.json", `{"mcpServers":{"agentd":{"command":BIN,"args":ARGS}}}`,
			"mcp|add|--scope|user|--transport|stdio|agentd|--|BIN|mcp|--home|HOME|", "mcp|remove|--scope|user|agentd|"},
	} {
		t.Run(c.program, func(t *testing.T) {
			u := newUser(t)
			program := filepath.Join(u.bin, c.program)
			u.check(os.WriteFile(program, []byte("#!/bin/sh\nprintf '%s|' \"$@\" >> \"$0.log\"\n"), 0o700))
			expect := func(remove bool, want string) {
				t.Helper()
				u.check(os.WriteFile(program+".log", nil, 0o600))
				u.apply(c.program, remove)
				want = strings.NewReplacer("BIN", u.Binary, "HOME", u.Home).Replace(want)
				if got, _ := os.ReadFile(program + ".log"); string(got) != want {
					t.Fatalf("it ran %q, want %q", got, want)
				}
			}
			expect(true, "")
			expect(false, c.add)
			binary, _ := json.Marshal(u.Binary)
			args, _ := json.Marshal([]string{"mcp", "--home", u.Home})
			u.write(c.file, strings.NewReplacer("BIN", string(binary), "ARGS", string(args)).Replace(c.registered))
			expect(false, "")
			if p := u.apply(c.program, false); len(p.Changes) > 0 {
				t.Fatalf("a repeat changes %+v", p.Changes)
			}
			u.Home += "2"
			expect(false, c.remove+c.add)
			expect(true, c.remove)
		})
	}
}

const settings = ".claude/settings.json"

func TestSettingsComeBackByteForByte(t *testing.T) {
	for name, before := range map[string]string{
		"empty object":   "{}\n",
		"numbers":        "{\n    \"z\": 1.50,\n    \"a\": [1e3, 12345678901234567890, \"\\u00e9<\"]\n}",
		"windows":        "\ufeff{\r\n\t\"model\": \"x\"\r\n}\r\n",
		"one line":       `{"model":"x"}`,
		"comments":       "// top\n{\n  /* a */ \"model\": \"x\" // why\n} // end",
		"trailing comma": "{\n  \"model\": \"x\", // why\n}\n",
		"only a comment": "{\n  // later\n}\n",
		"other events":   "{\n  \"hooks\": {\n    \"Stop\": []\n  }\n}\n",
		"other hooks":    `{"hooks": {"PreToolUse": [{"hooks": [{"command": "lint && agentd gate"}]}, {"hooks": []}, 7]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write(settings, before)
			u.apply("claude", false)
			once := u.files()
			if line := u.hookLine(settings); !strings.Contains(line, "gate --home") {
				t.Fatalf("no hook in %s", once[settings])
			}
			if strings.Contains(before, "\r") && regexp.MustCompile("[^\r]\n").MatchString(once[settings]) {
				t.Errorf("mixed line ends in %q", once[settings])
			}
			u.apply("claude", false)
			if !maps.Equal(once, u.files()) {
				t.Error("a repeat changed something")
			}
			u.apply("claude", true)
			if !maps.Equal(u.files(), map[string]string{settings: before}) {
				t.Errorf("left %q, want %q", u.files(), before)
			}
		})
	}
}

// hookLine returns the last hook of ours in a settings file.
func (u *user) hookLine(file string) (line string) {
	plain, err := hujson.Standardize([]byte(strings.TrimPrefix(u.files()[file], "\ufeff") + "\n"))
	u.check(err)
	for _, match := range regexp.MustCompile(`"command": ?("(?:[^"\\]|\\.)* gate(?:[^"\\]|\\.)*")`).FindAllSubmatch(plain, -1) {
		u.check(json.Unmarshal(match[1], &line))
	}
	return line
}

func TestBadSettingsChangeNothing(t *testing.T) {
	for _, c := range []struct{ runtime, file, text, reason string }{
		{"claude", settings, "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"claude", settings, "[]", "must be an object"},
		{"claude", settings, `{"hooks": {"PreToolUse": {}}}`, "hooks.PreToolUse must be a list"},
		{"claude", settings, `{"hooks": {}, "hooks": {}}`, "twice"},
		{"claude", settings, "\xff\xfe{\x00}\x00", "UTF-8"},
		{"claude", ".claude.json", "{", "cannot be parsed"},
		{"codex", ".codex/config.toml", "\nmodel = ", "line 2"},
		{"openclaw", ".openclaw/openclaw.json", "{\nhooks: ]}", "line 2"},
		{"openclaw", ".openclaw/openclaw.json", "{plugins: {allow: 1}}", "plugins.allow"},
	} {
		u := newUser(t)
		u.write(c.file, c.text)
		_, err := u.plan(c.runtime, false)
		if err == nil || !strings.Contains(err.Error(), c.reason) || !strings.Contains(err.Error(), c.file) {
			t.Errorf("%q gives %v, want %q", c.text, err, c.reason)
		}
		if !maps.Equal(u.files(), map[string]string{c.file: c.text}) {
			t.Errorf("%q: something changed", c.text)
		}
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	u := newUser(t)
	u.write(
		"dotfiles/claude.json",
		`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"command":"agentd gate"},{"command":"lint"}]}]}}`,
	)
	file, link := filepath.Join(u.home, "dotfiles/claude.json"), filepath.Join(u.home, settings)
	u.check(
		cmp.Or(os.Chmod(file, 0o664), os.Mkdir(filepath.Dir(link), 0o700), os.Symlink("../dotfiles/claude.json", link)),
	)
	u.apply("claude", false)
	if info, _ := os.Stat(file); info.Mode() != 0o664 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if got := u.files()["dotfiles/claude.json"]; strings.Count(got, " gate") != 1 ||
		!strings.Contains(got, `[{"command":"lint"}]`) {
		t.Errorf("the settings are %s", got)
	}
	u.check(os.Remove(file))
	u.apply("claude", false)
	_, err := os.Readlink(link)
	u.check(err)
}

func TestSkills(t *testing.T) {
	u := newUser(t)
	u.apply("codex", false)
	var everything string
	for name, text := range u.files() {
		if filepath.Base(name) == "SKILL.md" &&
			!strings.HasPrefix(text, "---\nname: "+filepath.Base(filepath.Dir(name))+"\ndescription: ") {
			t.Errorf("%s lacks its front matter", name)
		}
		everything += text
	}
	for _, spec := range client.Specs() {
		if spec.Tool != "" && !strings.Contains(everything, "`"+spec.Tool+"`") {
			t.Errorf("no skill names the tool %s", spec.Tool)
		}
	}
	expect := func(want int) {
		t.Helper()
		if got, _ := os.ReadDir(filepath.Join(u.home, ".agents/skills")); len(got) != want {
			t.Fatalf("the skills are %v, want %d", got, want)
		}
	}
	expect(4)
	u.Layers = protocol.Layers{0, 1}
	u.apply("openclaw", false)
	expect(2)
	u.apply("codex", true)
	expect(2) // OpenClaw still reads them
	u.apply("openclaw", true)
	expect(0)
}

func TestHookLineInAShell(t *testing.T) {
	for name, file := range map[string]string{"claude": settings, "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"} {
		u := newUser(t)
		u.apply(name, false)
		expect := func(status int, reason string) {
			t.Helper()
			cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", u.hookLine(file))
			cmd.Stdin = strings.NewReader(`{"tool_name":"Bash","tool_input":{"command":"ls"}}`)
			out, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(reason).Match(out) {
				t.Errorf("%s: %v, %q; want %d, %q", name, cmd.ProcessState, out, status, reason)
			}
		}
		u.stand(safetystop.Running)
		expect(0, "^$")
		u.stand(safetystop.Halted)
		expect(2, "halted")
		u.check(os.Remove(u.Binary))
		expect(2, "the daemon")
	}
}
