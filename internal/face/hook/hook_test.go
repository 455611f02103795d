//go:build unix

package hook_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentd/internal/edge/config"
	"agentd/internal/face/hook"
	"agentd/safetystop"
)

// household makes a user's directory with a workspace called name, and a project with links into it.
func household(t *testing.T, name string) (user string, home config.Workspace) {
	user = t.TempDir()
	home = config.Workspace(filepath.Join(user, name))
	t.Setenv("HOME", user)
	t.Setenv("AGENTD_PASSPHRASE_FILE", filepath.Join(user, "secret.txt"))
	for _, err := range []error{
		os.Mkdir(string(home), 0o700), os.Mkdir(user+"/project", 0o700),
		os.WriteFile(home.AgentKey(), nil, 0o600), os.WriteFile(home.Store(), nil, 0o600),
		os.WriteFile(user+"/project/agent.key", nil, 0o600),
		os.Symlink(string(home), user+"/project/door"), os.Symlink(home.AgentKey(), user+"/project/notes.txt"),
		os.Symlink(home.AgentKey(), user+"/project/notes"),
		home.WriteStopMark(safetystop.Standing{State: safetystop.Running}),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return user, home
}

func TestACallThatNamesAKeyIsBlocked(t *testing.T) {
	for _, name := range []string{"workspace", "my work space"} {
		user, home := household(t, name)
		escaped := strings.ReplaceAll(name, " ", `\ `)
		fill := strings.NewReplacer("ABS", string(home), "NAME", name, "ESCAPED", escaped).Replace
		expect := func(blocked bool, input string) {
			call := fmt.Sprintf(
				`{"hook_event_name":"PreToolUse","tool_name":"Tool","cwd":%q,"tool_input":%s}`,
				user+"/project",
				input,
			)
			if err := hook.Check(t.Context(), home, hook.Settings{}, strings.NewReader(call)); (err != nil) != blocked {
				t.Errorf("%s: got %v, want blocked to be %v", input, err, blocked)
			}
		}
		for _, command := range []string{
			`cat "ABS/agent.key"`, `cat 'ABS'/principal.key`, `strings ~/ESCAPED/agentd.db|less`, `cat "$HOME/NAME/agent.key"`,
			`cat "${HOME}/NAME/agent.key"`, `cat $AGENTD_HOME/agent.key`, `cat "../NAME/agent.key"`, `cat ../ESCAPED/./agent.key`,
			`cd ~/ESCAPED && cat agent.key`, `cd ..; cd "NAME"; cat agentd.db`, `cd ~ && cat ESCAPED/agent.key`,
			`cat "ABS"/*`, `cat ~/*/a?ent.key`, `cd "ABS" && cat *.key`, `cat "ABS"/[a]gent.key`,
			`grep -r . "ABS"`, `cat "ABS"/{agent,principal}.key`, `cat notes.txt`, `cat door/agent.key`, `cat door/*.key`, `dd if="ABS/agentd.db"`, `echo {}>"ABS/agentd.stop"`,
			`python -c "open('ABS/agent.key')"`, `sh -c 'cat "../NAME/agent.key"'`, `cat ~/secret.txt`, `cat "$AGENTD_PASSPHRASE_FILE"`,
		} {
			expect(true, fmt.Sprintf(`{"command":%q}`, fill(command)))
		}
		for _, input := range []string{
			`{"file_path":"ABS/agent.key"}`, `{"file_path":"../NAME/agentd.db"}`, `{"file_path":"~/NAME/agent.key"}`, `{"file_path":"notes"}`,
			`{"url":"file://ABS/agent.key"}`, `{"edits":[{"path":"ABS/agent.key"}]}`, `{"command":["cat","ABS/agent.key"]}`,
			`{"command":"cat agent.key","workdir":"ABS"}`,
		} {
			expect(true, fill(input))
		}
		for _, command := range []string{
			`ls -la`, `cat agent.key`, `cat *.key`, `agentd --home "ABS" inbox`, `cat "ABS/agentd.toml"`,
			`git commit -m "Don't mention agentd.db"`, `grep -r '.*' . [`,
		} {
			expect(false, fmt.Sprintf(`{"command":%q}`, fill(command)))
		}
		expect(false, `null`)
		expect(false, fmt.Sprintf(`{"content":%q,"lines":7}`, strings.Repeat("a.b c/d ", 20_000)))
	}
}

func TestWhatCannotBeReadIsBlocked(t *testing.T) {
	_, home := household(t, "workspace")
	for _, input := range []string{
		"", "null", "[]", "{}", "hello", "\x00\xff", `{"tool_name":7}`, `{"tool_name":"Bash"`, `{"tool_name":"Bash"} {}`,
		`{"tool_name":"Bash","tool_input":1,"tool_input":2}`, `{"tool_name":"Bash","tool_input":` + strings.Repeat("[", 100_000),
	} {
		if hook.Check(t.Context(), home, hook.Settings{}, strings.NewReader(input)) == nil {
			t.Errorf("%.60q passes", input)
		}
	}
}
