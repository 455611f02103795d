package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/client"
)

var interfaces = []string{viaCLI, viaSocket, viaMCP, viaConsole}

// A place is one row of one scene.
type place struct{ scene, row string }

// A cell is the times of one row through one interface, on the small store and the large.
type cell struct {
	place
	face  string
	times [2][]time.Duration
}

func (c *cell) small() float64 { return median(c.times[0]).Seconds() * 1e3 }
func (c *cell) large() float64 { return median(c.times[1]).Seconds() * 1e3 }

// growth counts less than a millisecond as one, since such times are mostly noise.
func (c *cell) growth() float64 { return c.large() / max(c.small(), 1) }

func (c *cell) String() string {
	if c == nil {
		return ""
	}
	return fmt.Sprintf("%.1f, %.1f", c.small(), c.large())
}

// A timetable is what the operations suite has measured, in the order of its scripts.
type timetable struct {
	places []place
	cells  []*cell
}

func (t *timetable) find(p place, face string) *cell {
	for _, c := range t.cells {
		if c.place == p && c.face == face {
			return c
		}
	}
	return nil
}

func (t *timetable) add(p place, face string, store int, took time.Duration) {
	if !slices.Contains(t.places, p) {
		t.places = append(t.places, p)
	}
	c := t.find(p, face)
	if c == nil {
		c = &cell{place: p, face: face}
		t.cells = append(t.cells, c)
	}
	c.times[store] = append(c.times[store], took)
}

func (t *timetable) print() {
	var rows [][]string
	for i, p := range t.places {
		if i == 0 || p.scene != t.places[i-1].scene {
			rows = append(rows, []string{""}, append([]string{strings.ToUpper(p.scene)}, interfaces...))
		}
		row := []string{p.row}
		for _, face := range interfaces {
			row = append(row, t.find(p, face).String())
		}
		rows = append(rows, row)
	}
	printTable(rows...)
	t.printWorst("THE SLOWEST", (*cell).large)
	t.printWorst("THE MOST SLOWED BY THE STORE", (*cell).growth)
	fmt.Println()
	t.printMissed("Not reached", viaSocket, func(s client.Spec) bool { return s.Role != client.Delegate })
	t.printMissed(
		"Not reached, since only the Discord face may call them",
		viaSocket,
		func(s client.Spec) bool { return s.Role == client.Delegate },
	)
	t.printMissed("Not reached as a tool", viaMCP, func(s client.Spec) bool { return s.Tool != "" })
}

// printWorst names ten rows, each once, in the scene and the interface where it does worst.
func (t *timetable) printWorst(title string, badness func(*cell) float64) {
	rows, named := [][]string{{title, "scene", "through", "ms", "growth"}}, map[string]bool{}
	for _, c := range slices.SortedFunc(slices.Values(t.cells), func(a, b *cell) int { return cmp.Compare(badness(b), badness(a)) }) {
		if !named[c.row] && len(named) < 10 {
			named[c.row] = true
			rows = append(rows, []string{c.row, c.scene, c.face, c.String(), fmt.Sprintf("%.1fx", c.growth())})
		}
	}
	fmt.Println()
	printTable(rows...)
}

// printMissed names the operations that are wanted, but have no time through face.
func (t *timetable) printMissed(title, face string, wanted func(client.Spec) bool) {
	var missed []string
	for _, spec := range client.Specs() {
		times := func(c *cell) bool { return c.face == face && operationOf(c.row) == spec.Name }
		if wanted(spec) && !slices.ContainsFunc(t.cells, times) {
			missed = append(missed, spec.Name)
		}
	}
	fmt.Printf("%s: %s.\n", title, cmp.Or(strings.Join(missed, ", "), "none"))
}
