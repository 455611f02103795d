package mandate_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"agentd/internal/rule/mandate"
	"agentd/protocol"
)

func Example() {
	analyst, _ := mandate.FindRole(mandate.Roles, "analyst")
	fmt.Println(analyst.Allow("Bash", "git log | head"))
	fmt.Println(analyst.Allow("Bash", "git log > notes"))
	fmt.Println(mandate.Limits{Tools: []string{"Read", "Write"}, Clearance: 2, ReadOnly: true}.Wider(analyst.Limits))
	// Output:
	// <nil>
	// it is read-only, and a redirection is not known to be
	// [tools (Write) clearance (2, over 1)]
}

func TestNoChainAllowsWhatItsRootDoesNot(t *testing.T) {
	names := []string{"Read", "read_file", "Bash", "Write", "WebFetch", "r", "Task"}
	patterns := rapid.SliceOfN(
		rapid.SampledFrom(append([]string{"*", "r*", "READ*", "W*", "we*", "bash*"}, names...)),
		0,
		3,
	)
	limits := rapid.Custom(func(t *rapid.T) mandate.Limits {
		return mandate.Limits{
			Tools:     patterns.Draw(t, "tools"),
			Facts:     patterns.Draw(t, "facts"),
			Clearance: protocol.Tier(rapid.IntRange(1, 3).Draw(t, "clearance")),
			Credits:   rapid.IntRange(0, 3).Draw(t, "credits"),
			ReadOnly:  rapid.Bool().Draw(t, "read-only"),
			TypedOnly: rapid.Bool().Draw(t, "typed-only"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		root := limits.Draw(t, "root")
		last := root
		for range 40 {
			// One field at a time, or hardly any would be narrower.
			l, other := last, limits.Draw(t, "other")
			switch rapid.IntRange(0, 3).Draw(t, "field") {
			case 0:
				l.Tools = other.Tools
			case 1:
				l.Facts = other.Facts
			case 2:
				l.Clearance, l.ReadOnly = other.Clearance, other.ReadOnly
			default:
				l.Credits, l.TypedOnly = other.Credits, other.TypedOnly
			}
			if l.Wider(last) != nil {
				continue
			}
			last = l
			for _, name := range names {
				if exceeds(l, root, name) {
					t.Fatalf("%+v exceeds %+v, with %s", l, root, name)
				}
			}
		}
	})
}

func exceeds(l, root mandate.Limits, name string) bool {
	tool := func(command string) bool { return l.Allow(name, command) == nil && root.Allow(name, command) != nil }
	fact := func(tier protocol.Tier) bool { return l.AllowsFact(name, tier) && !root.AllowsFact(name, tier) }
	return tool("ls") || tool("rm x") || fact(1) || fact(2) || fact(3) || l.AllowsFact(name, 4) ||
		l.Credits > root.Credits ||
		(root.TypedOnly && !l.TypedOnly)
}

func TestReadOnlyCommands(t *testing.T) {
	for _, command := range []string{
		"git log | head", "git -C src diff --stat 2>&1", "grep -rn 'a > b' . 2>/dev/null | sort | uniq -c", `find . -name "*.go" && wc -l < go.mod`,
		"sed -n 1,20p a; cat *.md # both", "ls \\\n -l",
	} {
		if err := mandate.ReadOnly(command); err != nil {
			t.Errorf("%q: %v", command, err)
		}
	}
	for _, command := range []string{
		"", "ls 'open", "rm a", "ls; rm a", "ls\nrm a", "ls &", "(rm a)", "./ls", "PAGER=rm git log", "agentd send bob hi",
		"ls > a", "ls >> a", "ls &> a", "ls >& a", "ls >| a", "cat <> a", "> a", `ls > "\/dev/null"`, "ls | tee a", "ls | sh", "ls | xargs rm",
		"echo $(rm a)", "echo `rm a`", `echo "$(rm a)"`, "cat <(rm a)", "cat <<E\n$(rm a)\nE", "echo ${a:=b}",
		"find . -delete", `find . -dele\te`, `find . "-del"ete`, "find . -{delete,print}", "find *", "find . -exec rm {} +", "find . -fprint a", "find . -del\\\nete",
		"sort -ro a", "sort --out=a", "uniq a b", "sed -i 1d a", "sed -n 'w a' b", "rg --pre rm a", "git log --output=a", "git -c core.pager=rm log", "git commit",
		"echo a\r#; rm a", "echo a \\\r\nrm a", "echo a # b \\\nrm a",
	} {
		if mandate.ReadOnly(command) == nil {
			t.Errorf("%q passes", command)
		}
	}
}
