package mandate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ReadOnly returns why a shell command is not known to change nothing, or nil.
func ReadOnly(command string) (err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command[:min(len(command), maxCommand)]), "")
	if err != nil || len(file.Stmts) == 0 || len(command) > maxCommand || ambiguous.MatchString(command) {
		return errors.New("it is read-only, and the command cannot be read")
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if what := objection(node); what != "" && err == nil {
			err = fmt.Errorf("it is read-only, and %s is not known to be", what)
		}
		return err == nil
	})
	return err
}

const maxCommand = 16 << 10

// ambiguous matches what the parser and a shell split differently: control
// characters such as a carriage return, and a comment that ends in a backslash.
var ambiguous = regexp.MustCompile(`[\x00-\x08\x0b-\x1f]|#.*\\\n`)

// objection knows a few kinds of node, and objects to all others.
func objection(node syntax.Node) string {
	switch node := node.(type) {
	case nil, *syntax.File, *syntax.Comment, *syntax.BinaryCmd, *syntax.Word, *syntax.Lit:
		return ""
	case *syntax.SglQuoted:
		return when(node.Dollar, "$'…'")
	case *syntax.DblQuoted:
		return when(node.Dollar, `$"…"`)
	case *syntax.Stmt:
		return when(node.Background || node.Coprocess, "a background job")
	case *syntax.Redirect:
		target, varies := text(node.Word)
		reads := node.Op == syntax.RdrIn && !varies && !strings.Contains(target, "/dev/") // which can open a connection
		return when(
			node.N != nil && !digit.MatchString(node.N.Value) ||
				(!reads && target != "/dev/null" && (node.Op != syntax.DplOut || !digit.MatchString(target))),
			"a redirection",
		)
	case *syntax.CallExpr:
		return callObjection(node)
	default:
		return "a substitution, assignment or compound command"
	}
}

var digit = regexp.MustCompile(`^\d$`)

func when(objects bool, what string) string {
	if objects {
		return what
	}
	return ""
}

// text returns what a word says, and whether the shell could expand it into an option.
func text(word *syntax.Word) (literal string, varies bool) {
	for _, part := range word.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			varies = varies || strings.ContainsAny(part.Value, "*?[{")
			literal += strings.ReplaceAll(part.Value, `\`, "")
		case *syntax.SglQuoted:
			literal += part.Value
		case *syntax.DblQuoted:
			for _, inner := range part.Parts {
				if lit, ok := inner.(*syntax.Lit); ok { // a backslash stays
					literal += lit.Value
				}
			}
		}
	}
	return literal, varies
}

func callObjection(call *syntax.CallExpr) string {
	var args []string
	anyVaries := false
	for _, word := range call.Args {
		arg, varies := text(word)
		args, anyVaries = append(args, arg), anyVaries || (varies && !strings.HasPrefix(arg, "./"))
	}
	if len(args) == 0 {
		return "an assignment"
	}
	name := args[0]
	if check, guarded := guards[name]; slices.Contains(harmless, name) || (guarded && !anyVaries && check(args[1:])) {
		return ""
	}
	return fmt.Sprintf("%.64q", strings.Join(args, " "))
}

// harmless programs change nothing, whatever their arguments.
var harmless = strings.Fields(
	`basename cat cd cmp column comm cut df diff dirname du echo egrep false fgrep grep head id jq ls
	md5sum nl od pwd readlink realpath rev sha256sum stat strings tac tail tr true uname wc which whoami`,
)

// guards say with which arguments a program changes nothing and runs nothing.
var guards = map[string]func(args []string) bool{
	"find": func(args []string) bool {
		return !slices.ContainsFunc(
			args,
			func(arg string) bool { return Covers([]string{"-delete", "-exec*", "-ok*", "-fprint*", "-fls"}, arg) },
		)
	},
	"sort": without("oT", "--output", "--compress-program", "--temporary-directory"),
	"rg":   without("z", "--pre", "--search-zip", "--hostname-bin"),
	"uniq": func(args []string) bool { // a second operand is written to
		return !slices.ContainsFunc(args, func(arg string) bool { return !uniqFlag.MatchString(arg) })
	},
	"sed": func(args []string) bool {
		return len(args) >= 2 && args[0] == "-n" && sedLines.MatchString(args[1]) &&
			!slices.ContainsFunc(args[2:], func(arg string) bool { return strings.HasPrefix(arg, "-") })
	},
	"git": git,
}

var uniqFlag, sedLines = regexp.MustCompile(`^-[cdiu]+$`), regexp.MustCompile(`^\d+(,(\d+|\$))?p$`)

// without refuses some short options, and some long ones however they are abbreviated.
func without(short string, long ...string) func([]string) bool {
	return func(args []string) bool {
		return !slices.ContainsFunc(args, func(arg string) bool {
			name, _, _ := strings.Cut(arg, "=")
			if strings.HasPrefix(name, "--") {
				return len(name) > 2 &&
					slices.ContainsFunc(long, func(option string) bool { return strings.HasPrefix(option, name) })
			}
			return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, short)
		})
	}
}

func git(args []string) bool {
	switch {
	case len(args) > 0 && args[0] == "--no-pager":
		return git(args[1:])
	case len(args) > 1 && args[0] == "-C":
		return git(args[2:])
	default:
		reads := strings.Fields(
			"blame cat-file describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status",
		)
		harmless := without("O", "--output", "--ext-diff", "--textconv", "--filters", "--open-files-in-pager", "--help")
		return len(args) > 0 && slices.Contains(reads, args[0]) && harmless(args[1:])
	}
}
