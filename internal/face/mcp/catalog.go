package mcp

import (
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentd/internal/edge/config"
	"agentd/protocol"
)

// The names that `--tools` takes, besides those of the sets in the catalog.
const (
	// Everyday is what is listed unless other sets are named.
	Everyday = "everyday"
	all      = "all"
)

// The sets. Each tool is in one.
const (
	messagesSet  = "messages"
	factsSet     = "facts"
	calendarSet  = "calendar"
	conflictsSet = "conflicts"
	tasksSet     = "tasks"
	// safetySet is always listed. The hook knows an emergency call only by its own name.
	safetySet = "safety"
)

// Sets lists what `--tools` takes.
var Sets = []string{Everyday, all, messagesSet, factsSet, calendarSet, conflictsSet, tasksSet, safetySet}

// A listing says when a tool is in the list that a model is sent with every call.
type listing struct {
	set string
	// level is the least that the agent's own layers must allow for the tool to be of any use.
	level protocol.Level
	// everyday is for what a model must think of by itself, and often. A tool that a result
	// points to, or that is seldom needed, costs less behind the more tool.
	everyday bool
}

// catalog has a listing for each tool of the agent's. A worker's few tools are all listed.
var catalog = map[string]listing{
	"status":  {set: messagesSet, everyday: true},
	"peers":   {set: messagesSet, everyday: true},
	"history": {set: messagesSet, everyday: true},
	"tickets": {set: messagesSet},
	"read":    {set: messagesSet},
	"send":    {set: messagesSet, level: protocol.LevelMessages, everyday: true},
	"inbox":   {set: messagesSet, level: protocol.LevelMessages, everyday: true},
	"ack":     {set: messagesSet, level: protocol.LevelMessages, everyday: true},
	"check":   {set: messagesSet, level: protocol.LevelMessages},

	"ask":      {set: factsSet, level: protocol.LevelMessages, everyday: true},
	"share":    {set: factsSet, level: protocol.LevelMessages},
	"facts":    {set: factsSet},
	"fact":     {set: factsSet},
	"remember": {set: factsSet},

	"schedule": {set: calendarSet, level: protocol.LevelMessages},
	"busy":     {set: calendarSet},

	"cases":             {set: conflictsSet, level: protocol.LevelMessages},
	"conflict_withdraw": {set: conflictsSet, level: protocol.LevelMessages},
	"conflict":          {set: conflictsSet, level: protocol.LevelCoordination},
	"conflict_score":    {set: conflictsSet, level: protocol.LevelCoordination},
	"nudge":             {set: conflictsSet, level: protocol.LevelCoordination},

	"delegate":    {set: tasksSet},
	"tasks":       {set: tasksSet},
	"mandate":     {set: tasksSet},
	"consult":     {set: tasksSet},
	"task_report": {set: tasksSet, level: protocol.LevelMessages},
	"assess":      {set: tasksSet, level: protocol.LevelMessages},

	"halt":              {set: safetySet},
	"pause":             {set: safetySet},
	"emergency_claim":   {set: safetySet, level: protocol.LevelFiduciary},
	"emergency_declare": {set: safetySet, level: protocol.LevelFiduciary},
}

// named reports whether this server was told to list t's own set, and so all of t's arguments.
func (s *Server) named(t *tool) bool { return s.listsAll || slices.Contains(s.sets, t.set) }

// chosen reports whether t is listed, if the agent can use it.
func (s *Server) chosen(t *tool) bool {
	return s.named(t) || t.set == safetySet || (t.everyday && slices.Contains(s.sets, Everyday))
}

// level returns the highest that the agent's own layers allow. If they are unknown it is the
// highest of all, since a tool too many costs less than a missing emergency call.
func (s *Server) level() protocol.Level {
	workspace, err := config.Locate(s.home)
	if err != nil {
		return protocol.LevelCoordination
	}
	layers, err := workspace.ReadLayers()
	if err != nil {
		return protocol.LevelCoordination
	}
	return protocol.CommonLevel(layers, layers)
}

// offer splits the tools that the agent can use into those that are listed and the others.
func (s *Server) offer() (listed, others []*tool) {
	if s.listsAll {
		return s.tools, nil
	}
	level := s.level()
	for _, t := range s.tools {
		switch {
		case t.level > level:
		case s.chosen(t):
			listed = append(listed, t)
		default:
			others = append(others, t)
		}
	}
	return listed, others
}

func (s *Server) listTools() []*sdk.Tool {
	listed, others := s.offer()
	var declared []*sdk.Tool
	for _, t := range listed {
		entry := t.declare()
		if !s.named(t) {
			entry.InputSchema = t.parameters.usual().schema()
		}
		declared = append(declared, entry)
	}
	if len(others) > 0 {
		declared = append(declared, s.declareMore(others))
	}
	return declared
}

// find returns the tool with that name, listed or not, or nil.
func (s *Server) find(name string) *tool {
	at := slices.IndexFunc(s.tools, func(t *tool) bool { return t.name == name })
	if at < 0 {
		return nil
	}
	return s.tools[at]
}
