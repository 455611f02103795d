package runtimes

import "slices"

// A registry is the file in which a runtime lists its MCP servers.
type registry struct {
	file string
	keys []string // that lead to our entry
}

// A server is an entry of a registry.
type server struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func (t Target) server() server { return server{t.Binary, []string{"mcp", "--home", t.Home}} }

// entry returns our entry, for whichever workspace, or nil.
func (g registry) entry() (s *server, err error) {
	err = lookUp(g.file, &s, g.keys...)
	return s, err
}

// serves reports whether the runtime has this workspace's tools.
func (g registry) serves(t Target) (bool, error) {
	s, err := g.entry()
	if s == nil || !slices.Contains(s.Args, "mcp") {
		return false, err
	}
	home := ""
	if i := slices.Index(s.Args[:len(s.Args)-1], "--home"); i >= 0 {
		home = s.Args[i+1]
	}
	return t.isHome(home), err
}

// planServer has the runtime's own program register our server, or unregister it, given the arguments for each.
func (p *Plan) planServer(g registry, register, unregister []string) error {
	have, err := g.entry()
	if err != nil {
		return err
	}
	if have != nil {
		want := p.o.server()
		if !p.o.Remove && have.Command == want.Command && slices.Equal(have.Args, want.Args) {
			return nil
		}
		p.run("mcp", unregister...)
	}
	if !p.o.Remove {
		p.run("mcp", register...)
	}
	return nil
}
