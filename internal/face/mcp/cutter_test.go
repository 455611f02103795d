package mcp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// No tool gives these shapes, but a peer chooses a task's input, and later tools must be bounded too.
func TestAResultOfAnyShapeFits(t *testing.T) {
	long := quote(strings.Repeat(`<"é`, 20_000))
	var wide, manyLong object
	for i := range 20_000 {
		wide = append(wide, member{fmt.Sprint("k", i), jsontext.Value("1")})
	}
	for i := range 2 * maxCuts {
		manyLong = append(manyLong, member{fmt.Sprint("k", i), long})
	}
	list := func(values ...jsontext.Value) jsontext.Value { return object{{"items", array(values)}}.encode() }
	deep := long
	for range 12 {
		deep = list(deep, quote("last"))
	}
	for name, result := range map[string]jsontext.Value{
		"many members": wide.encode(), "many long members": manyLong.encode(),
		"a long name": object{{textOf(long), long}}.encode(), "a wide item": list(wide.encode()),
		"a long text in a list": list(long, long), "lists in lists": list(array([]jsontext.Value{long})),
		"deep": deep,
	} {
		fitted := cutter{shelf: new(shelf)}.fit(result)
		namesRest := strings.Contains(string(fitted), restSuffix+`":"`)
		if cost(fitted) > maxResult || !fitted.IsValid() || fitted.Kind() != '{' || !namesRest {
			t.Errorf("%s: it costs %d, and is %.200s", name, cost(fitted), fitted)
		}
	}
}

func TestTheShelfDropsItsOldestWhenFull(t *testing.T) {
	var s shelf
	half := make(jsontext.Value, shelfBytes/2)
	ids := []string{s.keep(half, source{}), s.keep(half, source{}), s.keep(half, source{})}
	for i, id := range ids {
		if _, kept := s.get(id); kept != (i > 0) {
			t.Errorf("rest %d is kept: %t", i, kept)
		}
	}
}
