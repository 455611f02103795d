package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A page is what can be checked in one Markdown file.
type page struct {
	paired, unpaired []string // the machines whose daemons run from the start
	blocks           []block
	spans            []step // code in the running text
}

// A block is a fenced one. If it is for a shell, it has steps.
type block struct {
	where, language, text string
	file                  string // to save it as
	steps                 []step
}

// A step is one command line, and what the page says comes of it.
type step struct {
	where, machine, command string
	output                  []string
	exit                    int
	background              bool
	notRun                  string // the reason
}

// dataLanguages are the blocks that are not for a shell. All others are, also
// those with no language, so that none escapes by a slip.
var dataLanguages = []string{"toml", "yaml", "json", "text"}

var (
	markLine   = regexp.MustCompile("^<!-- (paired|unpaired|file|not run)(?: `(.+)`)?: (.+) -->$")
	promptLine = regexp.MustCompile(`^([a-z-]*)\$ (.+)$`)
	remark     = regexp.MustCompile(`\s+# .*$`)
	exitRemark = regexp.MustCompile(`\bexits (\d)\b`)
	wordOrSign = regexp.MustCompile(`^(?:\w+|.)`)
	codeSpan   = regexp.MustCompile("`([^`]+)`")
)

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	p := page{paired: []string{"alice", "bob"}}
	lines := strings.Split(string(text), "\n")
	var file, only, reason string // marks for the next block
	for i := 0; i < len(lines); i++ {
		line, where := strings.TrimSpace(lines[i]), fmt.Sprintf("%s:%d", path, i+1)
		switch mark := markLine.FindStringSubmatch(line); {
		case mark != nil && mark[1] == "paired":
			p.paired = slices.DeleteFunc(strings.Fields(mark[3]), func(name string) bool { return name == "nobody" })
		case mark != nil && mark[1] == "unpaired":
			p.unpaired = strings.Fields(mark[3])
		case mark != nil && mark[1] == "file":
			file = mark[3]
		case mark != nil:
			only, reason = mark[2], mark[3]
		case strings.HasPrefix(line, "<!--"):
			t.Fatalf("%s: this is none of the marks that TestGuides describes", where)
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
			body := lines[i+1:]
			end := slices.IndexFunc(body, func(l string) bool { return strings.TrimSpace(l) == line[:3] })
			if end < 0 {
				t.Fatalf("%s: the block is not closed", where)
			}
			b := block{where: where, language: line[3:], text: strings.Join(body[:end], "\n") + "\n", file: file}
			if file == "" && !slices.Contains(dataLanguages, b.language) {
				b.steps = readSteps(t, path, i+2, body[:end], b.language == "console")
			}
			for j, s := range b.steps {
				if strings.HasPrefix(s.command, only) {
					b.steps[j].notRun = reason
				}
			}
			p.blocks = append(p.blocks, b)
			file, only, reason, i = "", "", "", i+end+1
		case file+reason != "":
			t.Fatalf("%s: the mark above must stand right before its block", where)
		default:
			for _, span := range codeSpan.FindAllStringSubmatch(line, -1) {
				p.spans = append(p.spans, step{where: where, command: span[1]})
			}
		}
	}
	return p
}

// readSteps reads the lines of a block, the first of which has the number first.
func readSteps(t *testing.T, path string, first int, lines []string, prompts bool) (steps []step) {
	t.Helper()
	for i, line := range lines {
		line = strings.TrimSpace(line)
		s := step{where: fmt.Sprintf("%s:%d", path, first+i), command: line}
		switch prompt := promptLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
			continue
		case prompt != nil:
			s.machine, s.command = prompt[1], prompt[2]
		case prompts && steps == nil:
			t.Fatalf("%s: a console block starts with a prompt, like alice$", s.where)
		case prompts:
			last := &steps[len(steps)-1]
			last.output = append(last.output, line)
			continue
		}
		comment := remark.FindString(s.command)
		s.command = strings.TrimSuffix(s.command, comment)
		s.background = strings.Contains(comment, "in a second terminal")
		if status := exitRemark.FindStringSubmatch(comment); status != nil {
			s.exit, _ = strconv.Atoi(status[1]) // it is one digit
		}
		steps = append(steps, s)
	}
	return steps
}

// examples maps the made-up values on a page to the real ones of this run.
type examples map[string]string

// madeUp are the shapes of what differs from run to run: as a page shows it, and as it is printed.
var madeUp = []struct {
	shown   *regexp.Regexp
	printed string
	// named says that later lines mean the same value by it.
	named bool
}{
	{regexp.MustCompile(`^\d{5} \d{5} … \d{5}`), `\d{5}(?: \d{5}){11}`, true},
	{regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`), `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`, false},
	{regexp.MustCompile(`^\d+\.\d+\.\d+\.\d+:\d+`), `[\d.]+:\d+`, false},
	{regexp.MustCompile(`^[0-9a-f]{8}\b`), `[0-9a-f]{8}`, true},
	{regexp.MustCompile(`^agentd-\w+…`), `agentd-[a-z2-7]+`, true},
	{regexp.MustCompile(`^agenthub-\w+…`), `agenthub-[a-z2-7]+`, true},
	{regexp.MustCompile(`^[a-z2-7]{4}…`), `[a-z2-7]{52}`, true},
	{regexp.MustCompile(`^ *… *`), `.*`, false},
	{regexp.MustCompile(`^\s+`), `\s+`, false},
}

// fill puts the real values into text.
func (e examples) fill(text string) string {
	var pairs []string
	for shown, actual := range e {
		pairs = append(pairs, shown, actual)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// match checks that output has the shown lines, in order, and learns the values in them.
func (e examples) match(shown []string, output string) error {
	var names []string
	pattern := "(?m)"
	for _, line := range shown {
		expression, found := e.expression(line)
		pattern, names = pattern+`(?s:.*?)^ *`+expression+` *$`, append(names, found...)
	}
	values := regexp.MustCompile(pattern).FindStringSubmatch(output)
	if values == nil {
		return fmt.Errorf("the page shows:\n%s\nbut it printed:\n%s", strings.Join(shown, "\n"), output)
	}
	for i, name := range names {
		e[name] = values[i+1]
	}
	return nil
}

// expression returns a pattern for line, with a group for each of the names that are new in it.
func (e examples) expression(line string) (pattern string, names []string) {
	for line != "" {
		token := wordOrSign.FindString(line)
		part := regexp.QuoteMeta(token)
		for _, shape := range madeUp {
			found := shape.shown.FindString(line)
			if found == "" {
				continue
			}
			token, part = found, shape.printed
			if actual, known := e[token]; known {
				part = regexp.QuoteMeta(actual)
			} else if shape.named {
				part, names = "("+part+")", append(names, token)
			}
			break
		}
		pattern, line = pattern+part, line[len(token):]
	}
	return pattern, names
}
