// Package tiers decides what may pass between two agents.
//
// A principal picks a [Template] for each peer. Together with the layers that
// both agents declare it gives the [Terms] of the relationship, which sender
// and receiver each apply with [Terms.Check].
package tiers

import (
	"strings"

	"agentd/protocol"
)

// A Template is a kind of relationship.
type Template struct {
	Name string `json:"name"`
	// TopLevel caps the level, whatever layers the two agents declare.
	TopLevel protocol.Level `json:"top_level"`
}

// Templates are the built-in kinds of relationship.
var Templates = []Template{
	{"spouse", protocol.LevelCoordination},
	{"co-parent", protocol.LevelCoordination},
	{"housemate", protocol.LevelCoordination},
	{"business-partner", protocol.LevelCoordination},
	{"friend", protocol.LevelCoordination},
	{"infrastructure", protocol.LevelMessages},
}

// TemplateNames lists the names of [Templates].
func TemplateNames() []string {
	names := make([]string, len(Templates))
	for i, t := range Templates {
		names[i] = t.Name
	}
	return names
}

// FindTemplate returns the template with that name, in any letter case.
func FindTemplate(name string) (Template, error) {
	for _, t := range Templates {
		if strings.EqualFold(t.Name, name) {
			return t, nil
		}
	}
	return Template{}, protocol.Invalid.Errorf("there is no template %q; choose from %s", name, strings.Join(TemplateNames(), ", "))
}
