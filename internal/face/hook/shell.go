package hook

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// longestParsed bounds the parser's recursion. A longer command is searched as it is.
const longestParsed = 32 << 10

// parse returns nil for a line that it cannot read.
func parse(line string) *syntax.File {
	if len(line) > longestParsed {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	return file
}

// arguments returns the words of a simple command, and their text less quotes and expansions.
func arguments(statement *syntax.Stmt) (words []*syntax.Word, args []string) {
	call, isSimple := statement.Cmd.(*syntax.CallExpr)
	if !isSimple {
		return nil, nil
	}
	for _, word := range call.Args {
		args = append(args, literal(word.Parts))
	}
	return call.Args, args
}

func literal(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literal(part.Parts))
		}
	}
	return text.String()
}

// isStopCommand reports whether line is one of our stops, as the agent, and nothing more.
func isStopCommand(line string) bool {
	if !strings.Contains(line, "agentd") {
		return false
	}
	file := parse(line)
	if file == nil || len(file.Stmts) != 1 {
		return false
	}
	plain := true
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.File, *syntax.Stmt, *syntax.CallExpr:
		case *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			plain = false
		}
		return plain
	})
	_, args := arguments(file.Stmts[0])
	if !plain || len(args) < 2 || filepath.Base(args[0]) != "agentd" {
		return false
	}
	asPrincipal := slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--passphrase") })
	return !asPrincipal && slices.Contains([]string{"halt", "pause", "emergency"}, args[1])
}

// withoutMentions blanks what a command only says: a message, text for a file, and what a search is to leave out.
func withoutMentions(line string) string {
	file := parse(line)
	if file == nil {
		return line
	}
	rest := blanker(line)
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			rest.mentions(statement)
		}
		return true
	})
	return string(rest)
}

// A blanker is a command's text, from which parts are taken out in place.
type blanker []byte

func (b blanker) mentions(statement *syntax.Stmt) {
	words, args := arguments(statement)
	writesFile := slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool {
		return r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut)
	})
	if writesFile {
		b.hereDocuments(statement)
	}
	for i := 1; i < len(args); i++ {
		printed := writesFile && (args[0] == "echo" || args[0] == "printf")
		if printed || isMessage(args, i) || isExclusion(args, i) {
			b.text(words[i].Parts)
		}
	}
}

// hereDocuments blanks those that cat only passes on.
func (b blanker) hereDocuments(statement *syntax.Stmt) {
	if _, args := arguments(statement); !slices.Equal(args, []string{"cat"}) {
		return
	}
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			b.text(redirect.Hdoc.Parts)
		}
	}
}

// text blanks a word, but not the commands that the shell runs within it.
func (b blanker) text(parts []syntax.WordPart) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			for i := part.Pos().Offset(); i < min(part.End().Offset(), uint(len(b))); i++ {
				b[i] = ' '
			}
		case *syntax.DblQuoted:
			b.text(part.Parts)
		case *syntax.CmdSubst:
			for _, statement := range part.Stmts {
				b.hereDocuments(statement)
			}
		}
	}
}

var (
	messageOption   = regexp.MustCompile(`^(-[as]*m|--(message|title|body))$`)
	exclusionOption = regexp.MustCompile(`^--(exclude|ignore)(-dir)?$`)
)

// isValue reports whether args[i] is the value of such an option, or has both.
func isValue(option *regexp.Regexp, args []string, i int) bool {
	name, _, joined := strings.Cut(args[i], "=")
	return option.MatchString(args[i-1]) || (joined && option.MatchString(name))
}

func isMessage(args []string, i int) bool {
	switch args[0] {
	case "git":
		takesOne := func(verb string) bool { return slices.Contains([]string{"commit", "tag", "merge", "stash"}, verb) }
		return slices.ContainsFunc(args[:i], takesOne) && isValue(messageOption, args, i)
	case "gh":
		return isValue(messageOption, args, i)
	}
	return false
}

func isExclusion(args []string, i int) bool {
	if args[0] == "find" && slices.Contains([]string{"-path", "-ipath", "-name", "-iname"}, args[i-1]) {
		negated := slices.Contains([]string{"-not", "!", `\!`}, args[i-2])
		return negated || (i+1 < len(args) && args[i+1] == "-prune")
	}
	negated := strings.HasPrefix(strings.TrimPrefix(args[i], "--glob="), "!") || strings.HasPrefix(args[i], ":!")
	return isValue(exclusionOption, args, i) || (negated && (args[0] == "rg" || args[0] == "git"))
}

var (
	removers    = []string{"mv", "rm", "rmdir", "unlink", "trash", "ln", "-delete", "Remove-Item", "Move-Item"}
	copiers     = []string{"cp", "rsync", "install", "ditto", "Copy-Item"}
	redirection = regexp.MustCompile(`\d*[<>]+\s*\S*`)
)

// displaced returns the words of one command that it may move, remove, link or copy onto.
func displaced(command string) []string {
	words := strings.FieldsFunc(redirection.ReplaceAllString(command, " "), separates)
	runs := func(programs []string) bool {
		isOne := func(word string) bool { return slices.Contains(programs, filepath.Base(word)) }
		return slices.ContainsFunc(words, isOne)
	}
	if runs(removers) {
		return words
	}
	if !runs(copiers) {
		return nil
	}
	var targets []string
	last := ""
	for i, word := range words[1:] {
		if words[i] == "-t" || words[i] == "--target-directory" {
			targets = append(targets, word)
		}
		if !strings.HasPrefix(word, "-") {
			last = word
		}
	}
	return append(targets, last)
}
