package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"agentd/internal/edge/config"
	"agentd/internal/testkit/discordtest"
	"agentd/protocol"
)

// TestGuides types the shell blocks of each page, in order, into machines of that
// page's own. Run one page with -run Guides/NAME. Alice and Bob start out running
// and paired as spouses; any other machine starts out empty. In a block:
//
//	bob$ COMMAND                     runs on that machine; with no prompt, on Alice's
//	COMMAND # exits 4                must exit so; any other command must exit with 0
//	COMMAND # in a second terminal   goes on running, in place of any like it
//
// In a console block the lines after a command must be among those that it prints.
// There "…" is any text, and a made-up id or code stands for the real one from then
// on; madeUp lists their shapes. These comments change a page, or the block below them:
//
//	<!-- paired: alice bob carol -->      or nobody
//	<!-- unpaired: carol -->              running, with no peer
//	<!-- file: NAME -->                   save the block; other TOML must be a valid agentd.toml
//	<!-- not run: REASON -->              only check its agentd commands and flags
//	<!-- not run `PREFIX`: REASON -->     the same, for the lines that start so
//
// Commands and flags in the running text are checked too.
func TestGuides(t *testing.T) {
	t.Parallel()
	top, _ := filepath.Glob("../../*.md") // only a bad pattern fails
	docs, _ := filepath.Glob("../../docs/*.md")
	if len(top) == 0 || len(docs) == 0 {
		t.Fatal("the pages are not where they were")
	}
	for _, path := range append(top, docs...) {
		if name := strings.TrimSuffix(filepath.Base(path), ".md"); !slices.Contains(notGuides, name) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				followGuide(t, readPage(t, path))
			})
		}
	}
}

func TestGuidesCatchStaleExamples(t *testing.T) {
	t.Parallel()
	const unrun = "<!-- not run: needs a service manager -->\n```sh\n"
	for block, want := range map[string]string{
		"```sh\nagentd version --frob":                           "no flag --frob",
		"```\nagentd outbox":                                     "should exit with 0",
		"```sh\nagentd version # exits 3":                        "should exit with 3",
		"```console\n$ agentd version\nagentd 0.0, protocol 0.9": "the page shows",
		"```sh\nagentd hub run # in a second terminal":           "real network",
		unrun + "agentd service frob":                            `no command "service frob"`,
		unrun + "sudo -u agentd agentd service install --frob":   "no flag --frob",
		unrun + "agentd service install --hub -- --no-p2p":       "`agentd hub run` has no flag",
	} {
		path := filepath.Join(t.TempDir(), "page.md")
		must(t, os.WriteFile(path, []byte("<!-- paired: nobody -->\n"+block+"\n```\n"), 0o600))
		p := readPage(t, path)
		if err := newHousehold(t, p).take(p.blocks[0].steps[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", block, err, want)
		}
	}
}

// notGuides are generated, or describe the wire, the code and its benchmarks.
var notGuides = []string{"cli", "protocol", "architecture", "performance"}

// props are the reader's own files, which the pages take for granted.
var props = map[string]string{
	"bin/claude":   "#!/bin/sh\n",
	"bin/my-agent": "#!/bin/sh\n",
	"home.ics": "BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\nDTSTART:20210104T120000Z\n" +
		"DURATION:PT1H\nRRULE:FREQ=WEEKLY\nEND:VEVENT\nEND:VCALENDAR\n",
	"wake.token": "a-token\n",
	"bot.token":  discordtest.Token + "\n",
	"passphrase": passphrase + "\n",
}

// tools are all else that is on PATH, so that a block which lacks its mark finds
// no sudo, service manager or runtime.
var tools = []string{"agentd", "sh", "cat", "mkdir"}

// readers are safe to repeat, and are, until a peer's message has had its effect.
var readers = []string{"inbox", "tickets", "peers", "registry", "status", "task list", "conflict list", "conflict show"}

func followGuide(t *testing.T, p page) {
	for _, s := range p.spans {
		if err := checkSpan(s.command); err != nil {
			t.Errorf("%s: `%s`: %v", s.where, s.command, err)
		}
	}
	h := newHousehold(t, p)
	for _, b := range p.blocks {
		if b.file != "" {
			h.write(b.file, b.text)
		} else if b.language == "toml" {
			if err := config.DecodeTOML(b.text, new(config.Settings)); err != nil {
				t.Errorf("%s: %v", b.where, err)
			}
		}
		for _, s := range b.steps {
			if err := h.take(s); err != nil {
				t.Fatalf("%s: %s\n%v", s.where, s.command, err)
			}
		}
	}
}

// A household is the machines of one page. Each has its own home, and they share a
// working directory, which saves copying files from one to another.
type household struct {
	*testing.T
	page      page
	dir       string
	address   string // stands in for every IP address
	web       string // stands in for every web server
	discord   string
	examples  examples
	processes map[string]*process // nil until a step is run
}

func newHousehold(t *testing.T, p page) *household {
	return &household{
		T:        t,
		page:     p,
		dir:      t.TempDir(),
		address:  loopback(),
		examples: examples{"CHANNEL_ID": discordtest.Channel, "ACCOUNT_ID": "11"},
	}
}

// moveIn makes all that the page's first command finds.
func (h *household) moveIn() {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, props["home.ics"]) // for a feed; a webhook's answer is not read
	}))
	h.Cleanup(web.Close)
	discord := discordtest.New()
	server := httptest.NewServer(discord)
	h.Cleanup(server.Close)
	h.Cleanup(discord.Close)
	h.web, h.discord = web.URL, server.URL

	h.write("webhook.url", h.discord+discordtest.Webhook)
	for name, text := range props {
		h.write(name, text)
	}
	for _, tool := range tools {
		path, err := exec.LookPath(tool)
		must(h.T, err)
		must(h.T, os.Symlink(path, filepath.Join(h.dir, "bin", tool)))
	}

	h.processes = map[string]*process{}
	h.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(h.processes)) {
			if err := h.processes[name].terminate(); err != nil {
				h.Error(err)
			}
		}
	})
	for _, name := range slices.Concat(h.page.paired, h.page.unpaired) {
		must(h.T, makeWorkspace(h.workspace(name), protocol.Layers{0, 1, 2, 3}))
		must(h.T, h.take(step{machine: name, command: "agentd run", background: true}))
	}
	for i, name := range h.page.paired {
		for _, other := range h.page.paired[:i] {
			must(h.T, pair(h.Context(), h.workspace(other), h.workspace(name), "spouse"))
		}
	}
}

// write has a shell make the file. A script written by this process could still be
// open in a child that another test is forking, and would then refuse to run.
func (h *household) write(name, text string) {
	path := filepath.Join(h.dir, name)
	must(h.T, os.MkdirAll(filepath.Dir(path), 0o700))
	if !strings.HasPrefix(text, "#!") {
		must(h.T, os.WriteFile(path, []byte(text), 0o600))
		return
	}
	must(h.T, exec.Command("sh", "-c", `printf %s "$1" > "$0" && chmod 700 "$0"`, path, text).Run())
}

// workspace returns a machine's. Its settings keep the daemon on loopback, and so off mDNS.
func (h *household) workspace(machine string) string {
	home := filepath.Join(h.dir, "machines", machine, machine)
	if _, err := os.Stat(home); err != nil {
		must(h.T, os.MkdirAll(home, 0o700))
		must(
			h.T,
			os.WriteFile(
				config.Workspace(home).Settings(),
				fmt.Appendf(nil, "listen = ['/ip4/%s/tcp/0']\n", h.address),
				0o600,
			),
		)
	}
	return home
}

func (h *household) shell(ctx context.Context, machine, line string) *exec.Cmd {
	home := h.workspace(machine)
	cmd := exec.CommandContext(ctx, "sh", "-c", line)
	cmd.Dir, cmd.WaitDelay = h.dir, patience
	cmd.Env = []string{
		"HOME=" + filepath.Dir(home),
		"AGENTD_HOME=" + home,
		"AGENTD_PASSPHRASE_FILE=" + filepath.Join(h.dir, "passphrase"),
		"PATH=" + filepath.Join(h.dir, "bin"),
		"TMPDIR=" + os.TempDir(),
		"TZ=UTC",
		"GORACE=" + os.Getenv("GORACE"),
	}
	return cmd
}

var (
	webServer = regexp.MustCompile(`\b(https?|webcal)://[^/\s]+`)
	ipAddress = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)
	fixedPort = regexp.MustCompile(`(--(?:listen|http) \S*(?::|/tcp/|/udp/))\d+`)
	ready     = regexp.MustCompile(`msg=ready|Serving MCP`)
)

// take checks a step against the command tree, and then runs it unless it is marked.
func (h *household) take(s step) error {
	s.machine = cmp.Or(s.machine, "alice")
	if s.notRun == "" && h.processes == nil {
		h.moveIn()
	}
	line := strings.Replace(h.examples.fill(s.command), "go run ./cmd/agentd", "agentd", 1)
	line = webServer.ReplaceAllString(ipAddress.ReplaceAllString(line, h.address), h.web)
	line, command, err := h.adapt(s, fixedPort.ReplaceAllString(line, "${1}0"))
	switch {
	case err != nil:
		return err
	case s.notRun != "":
		h.Logf("not run, since it %s: %s", s.notRun, s.command)
		return nil
	case s.background:
		return h.start(s.machine, command, line)
	case !slices.Contains(readers, command):
		return h.run(s, line)
	}
	return poll(func() error { return h.run(s, line) })
}

// adapt checks each call of agentd in line, and adds the flags that it needs here.
// It returns the new line, and the last command in it.
func (h *household) adapt(s step, line string) (adapted, command string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return "", "", err
	}
	var copied uint
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			words = append(words, line[word.Pos().Offset():word.End().Offset()])
		}
		args, found := argumentsIn(words)
		if !found {
			continue
		}
		var help helpText
		if command, help, err = resolve(args); err != nil {
			return "", "", err
		}
		if s.notRun == "" && leavesLoopback(command, args) {
			return "", "", errors.New("this would listen on the real network; give it --listen with an IP address")
		}
		end := call.End().Offset()
		adapted, copied = adapted+line[copied:end]+h.extraFlags(s, command, help, args), end
	}
	return adapted + line[copied:], command, nil
}

func leavesLoopback(command string, args []string) bool {
	if at := slices.Index(args, "--listen"); at >= 0 {
		return !ipAddress.MatchString(strings.Join(args[at:], " "))
	}
	return command == "hub run" || (command == "run" && slices.Contains(args, "--home"))
}

// extraFlags points Discord at its stand-in, and lengthens each wait that is not
// meant to run out, so that a busy machine fails no page.
func (h *household) extraFlags(s step, command string, help helpText, args []string) string {
	switch named := slices.Contains(args, "--wait"); {
	case command == "discord setup":
		return " --endpoint " + h.discord
	case named && s.exit == 0, !named && help.waitsByDefault():
		return " --wait " + patience.String()
	default:
		return ""
	}
}

func (h *household) run(s step, line string) error {
	ctx, cancel := context.WithTimeout(h.Context(), 2*patience)
	defer cancel()
	began := time.Now()
	cmd := h.shell(ctx, s.machine, line)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != s.exit {
		return errors.Join(err, fmt.Errorf("it should exit with %d, and printed:\n%s", s.exit, output))
	}
	if err := h.examples.match(s.output, string(output)); err != nil {
		return err
	}
	h.Logf("%s$ %s    (%v)\n%s", s.machine, line, time.Since(began).Round(time.Millisecond), output)
	return nil
}

// start leaves line running, and waits until it says that it is ready.
func (h *household) start(machine, command, line string) error {
	name := machine + " " + command
	if before := h.processes[name]; before != nil {
		delete(h.processes, name)
		if err := errors.Join(before.terminate(), os.Remove(before.log)); err != nil {
			return err
		}
	}
	p, err := spawn(h.shell(context.Background(), machine, "exec "+line), filepath.Join(h.dir, name+".log"))
	if err != nil {
		return err
	}
	h.processes[name] = p
	var ended error
	silent := poll(func() error {
		select {
		case <-p.done:
			ended = p.failure("ended before it was ready")
		default:
			if text, _ := os.ReadFile(p.log); !ready.Match(text) {
				return fmt.Errorf("it does not say that it is ready:\n%s", text)
			}
		}
		return nil
	})
	return cmp.Or(ended, silent)
}
