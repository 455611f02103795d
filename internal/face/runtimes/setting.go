package runtimes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// A setting is a value that `connect` wants in a JSON file.
type setting struct {
	Keys  []string       `json:"keys"`
	Value jsontext.Value `json:"value"`
	// Listed is set if Value is one element of the list under Keys.
	Listed bool `json:"listed,omitzero"`
	// yields is set if a value that the file has already is to stay.
	yields bool
}

// set wants value under the dotted path.
func set(path string, value any) setting {
	// Plain data has no error.
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return setting{Keys: strings.Split(path, "."), Value: encoded}
}

// byDefault wants value under the dotted path, unless there is one.
func byDefault(path string, value any) setting {
	s := set(path, value)
	s.yields = true
	return s
}

// listed wants value in the list under the dotted path.
func listed(path string, value any) setting {
	s := set(path, value)
	s.Listed = true
	return s
}

func (s setting) String() string {
	if s.Listed {
		return strings.Join(s.Keys, ".") + " has " + string(s.Value)
	}
	return strings.Join(s.Keys, ".") + " is " + string(s.Value)
}

func (s setting) is(other setting) bool { return s.String() == other.String() }

// matches reports whether v is the setting's value, however it is spelled.
func (s setting) matches(v *hujson.Value) bool {
	if v == nil {
		return false
	}
	have, want := plain(v), s.Value.Clone()
	return have.Canonicalize() == nil && want.Canonicalize() == nil && slices.Equal(have, want)
}

// plain returns v as JSON with no comments.
func plain(v *hujson.Value) jsontext.Value {
	clone := v.Clone()
	clone.Minimize()
	return clone.Pack()
}

// An edit is a setting that `connect` made, with the value that it replaced.
type edit struct {
	Part    string         `json:"part"`
	Setting setting        `json:"setting"`
	Was     jsontext.Value `json:"was,omitzero"`
}

// undoFile lists our edits of the file at path. Without it, a setting of ours could not be told from the user's own.
func undoFile(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".agentd-undo")
}

// withEdits is [Plan.document] with the list of our earlier edits read.
func (p *Plan) withEdits(path string) (*document, error) {
	d, err := p.document(path)
	if err != nil || d.edits != nil {
		return d, err
	}
	return d, lookUp(undoFile(path), &d.edits)
}

// edited reports whether it was `connect` that made s in the file at path.
func (p *Plan) edited(path string, s setting) (bool, error) {
	d, err := p.withEdits(path)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(d.edits, func(e edit) bool { return e.Setting.is(s) }), nil
}

// planSettings gives the JSON file at path the wanted settings of one part, and undoes that part's earlier
// edits that are no longer wanted, which with [Options.Remove] is all. Call it once for a file and a part.
func (p *Plan) planSettings(part, path string, wanted ...setting) error {
	if p.o.Remove {
		wanted = nil
	}
	d, err := p.withEdits(path)
	if err != nil {
		return err
	}
	var details []string
	kept := []edit{}
	for _, e := range d.edits {
		if e.Part != part || slices.ContainsFunc(wanted, e.Setting.is) {
			kept = append(kept, e)
			continue
		}
		if err := d.undo(e); err != nil {
			return err
		}
		details = append(details, "undo: "+e.Setting.String())
	}
	for _, s := range wanted {
		was, changed, err := d.apply(s)
		if err != nil {
			return err
		}
		if changed {
			kept = slices.DeleteFunc(kept, func(e edit) bool { return e.Setting.is(s) })
			kept = append(kept, edit{part, s, was})
			details = append(details, s.String())
		}
	}
	d.edits = kept
	if len(details) == 0 {
		return nil
	}
	return p.writeEdited(Change{Part: part, Action: "edit", Target: path, Detail: strings.Join(details, "\n")}, d)
}

// writeEdited plans to write d and the list of our edits, in the order in which a crash loses none from that list.
func (p *Plan) writeEdited(c Change, d *document) error {
	content, anyLeft := d.bytes(), len(d.edits) > 0
	edits, err := json.Marshal(d.edits, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	p.add(c, func(context.Context) error {
		if anyLeft {
			if err := p.replace(undoFile(d.path), append(edits, '\n')); err != nil {
				return err
			}
		}
		if err := p.replace(d.path, content); err != nil || anyLeft {
			return err
		}
		return os.RemoveAll(undoFile(d.path))
	})
	return nil
}

// apply makes s hold, and returns the value that it replaced.
func (d *document) apply(s setting) (was jsontext.Value, changed bool, err error) {
	if s.Listed {
		list, err := d.find('[', s.Keys...)
		if err != nil || slices.ContainsFunc(entries(list), func(e entry) bool { return s.matches(e.value) }) {
			return nil, false, err
		}
		return nil, true, d.push(s.Value, s.Keys...)
	}
	v, err := d.member(s.Keys...)
	switch {
	case err != nil || s.matches(v):
		return nil, false, err
	case v == nil:
		return nil, true, d.put(s.Value, s.Keys...)
	case s.yields:
		return nil, false, nil
	}
	was = plain(v)
	return was, true, overwrite(v, s.Value)
}

// undo takes e back, unless the user has changed that setting since.
func (d *document) undo(e edit) error {
	s := e.Setting
	v, err := d.member(s.Keys...)
	switch {
	case v == nil:
		return err
	case s.Listed:
		if drop(v, s.matches) {
			d.prune(s.Keys...)
		}
	case !s.matches(v):
	case e.Was != nil:
		return overwrite(v, e.Was)
	default:
		d.remove(s.Keys...)
	}
	return nil
}

func overwrite(v *hujson.Value, value jsontext.Value) error {
	parsed, err := hujson.Parse(value)
	if err == nil {
		v.Value = parsed.Value
	}
	return err
}
