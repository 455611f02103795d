package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

var table = Table{Name: "test", Sequential: true}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) (*Store, string) {
	path := filepath.Join(t.TempDir(), "db")
	check(t, Create(path))
	s, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s, path
}

// together queues jobs behind a busy writer, so that they share one commit.
func together(s *Store, jobs ...func()) {
	release := make(chan struct{})
	var all sync.WaitGroup
	all.Go(func() { _ = s.Update(func(*Tx) error { <-release; return nil }) })
	for _, job := range jobs {
		synctest.Wait()
		all.Go(job)
	}
	synctest.Wait()
	close(release)
	all.Wait()
}

func TestAFailedJobUndoesOnlyItsOwnWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStore(t)
		commits := 0
		s.BeforeCommit(func(*Tx) error { commits++; return nil })
		random, model := rand.New(rand.NewPCG(1, 2)), map[string]string{}
		records := &Records[int]{table: table, decoded: map[string]decoded[int]{}}
		var committed, wantCommitted int

		const rounds = 20
		for range rounds {
			var jobs []func()
			for i := range 30 {
				ending := random.IntN(4) * min(i, 1)
				jobs = append(jobs, func() {
					err := s.Update(func(tx *Tx) error {
						before := maps.Clone(model)
						tx.OnUndo(func() { model = before })
						tx.OnCommit(func() { committed++ })
						scribble(t, tx, records, random, model)
						return end(tx, ending)
					})
					if (err == nil) != (ending == 0) {
						t.Errorf("ending %d gave %v", ending, err)
					}
				})
				wantCommitted += 1 - min(ending, 1)
			}
			together(s, jobs...)
		}
		stored := map[string]string{}
		check(t, s.View(func(tx *Tx) error {
			for key, value := range tx.Scan(table, nil, nil) {
				stored[string(key)] = string(value)
			}
			return nil
		}))
		if !maps.Equal(stored, model) || committed != wantCommitted || commits != rounds {
			t.Errorf(
				"stored %v, want %v; %d jobs in %d commits, want %d in %d",
				stored,
				model,
				committed,
				commits,
				wantCommitted,
				rounds,
			)
		}
	})
}

// scribble mixes rows and records, old keys and new, and checks what it reads back.
func scribble(t *testing.T, tx *Tx, records *Records[int], random *rand.Rand, model map[string]string) {
	key := "00000"
	for i := range 8 {
		if random.IntN(2) == 0 {
			key = fmt.Sprintf("%05d", random.IntN(2+2*len(model)))
		}
		switch value := random.Int(); random.IntN(5) * min(i, 1) {
		case 0:
			model[key] = fmt.Sprint(value)
			tx.Put(table, []byte(key), []byte(model[key]))
		case 1:
			tx.Delete(table, []byte(key))
			delete(model, key)
		case 2:
			if got := string(tx.Get(table, []byte(key))); got != model[key] {
				t.Errorf("row %s is %q, want %q", key, got, model[key])
			}
		default:
			model[key] = fmt.Sprint(value)
			records.Put(tx, []byte(key), value)
		}
		if got, ok := records.Get(tx, []byte(key)); ok != (model[key] != "") || (ok && fmt.Sprint(got) != model[key]) {
			t.Errorf("record %s is %d, want %q", key, got, model[key])
		}
	}
}

// end succeeds for 0, and otherwise fails in one of the ways that a job can.
func end(tx *Tx, how int) error {
	switch how {
	case 1:
		return errors.New("no")
	case 2:
		tx.Put(table, nil, []byte("a key is required"))
	case 3:
		panic("no")
	}
	return nil
}

func TestAFailedCommitFailsEveryJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStore(t)
		full := errors.New("the disk is full")
		s.BeforeCommit(func(*Tx) error { return full })
		undone := 0
		job := func() {
			err := s.Update(func(tx *Tx) error {
				tx.Add(table, []byte("n"), 1)
				tx.OnUndo(func() { undone++ })
				tx.OnCommit(func() { t.Error("it was said to have committed") })
				return nil
			})
			if !errors.Is(err, full) {
				t.Errorf("got %v", err)
			}
		}
		together(s, job, job)
		check(t, s.ViewLatest(func(tx *Tx) error {
			if n := tx.Count(table, []byte("n")); n != 0 || undone != 2 {
				t.Errorf("the counter is %d after %d undos", n, undone)
			}
			return nil
		}))
	})
}

func TestUrgentJobsGoFirstAndLazyOnesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newStore(t)
		var order []string
		note := func(name string) func(*Tx) error {
			return func(*Tx) error { order = append(order, name); return nil }
		}
		together(s,
			func() { s.Later(note("lazy"), func(err error) { t.Error(err) }) },
			func() { _ = s.Update(note("ordinary")) },
			func() { _ = s.UpdateUrgent(note("urgent")) })
		if want := []string{"urgent", "lazy", "ordinary"}; !slices.Equal(order, want) {
			t.Errorf("got %v, want %v", order, want)
		}

		// With no company, a lazy job is still committed.
		s.Later(func(tx *Tx) error { tx.Add(table, []byte("n"), 1); return nil }, func(err error) { t.Error(err) })
		check(t, s.Watch(t.Context(), func(tx *Tx) (bool, error) { return tx.Count(table, []byte("n")) == 1, nil }))
	})
}

func TestRecordsAreNeverStale(t *testing.T) {
	s, _ := newStore(t)
	records, key := NewRecords[string]("records"), []byte("k")
	check(t, s.Update(func(tx *Tx) error { records.Put(tx, key, "kept"); return nil }))
	_ = s.Update(func(tx *Tx) error { records.Put(tx, key, "undone"); return errors.New("no") })
	check(t, s.View(func(tx *Tx) error {
		if got, _ := records.Get(tx, key); got != "kept" {
			t.Errorf("got %q", got)
		}
		return nil
	}))
}

func TestWhatCannotBeOpenedIsNamedAndLeftAlone(t *testing.T) {
	s, path := newStore(t)
	if _, err := Open(path); !errors.Is(err, ErrLocked) {
		t.Errorf("opening it twice gave %v", err)
	}
	if Create(path) == nil {
		t.Error("a store was made over another")
	}
	check(t, s.Update(func(tx *Tx) error { tx.Put(meta, formatKey, []byte("999")); return nil }))
	newer, err := os.ReadFile(path)
	check(t, err)
	page := os.Getpagesize()

	for want, data := range map[string][]byte{
		"format 999": newer,
		"empty":      {},
		"invalid":    bytes.Repeat([]byte("not a store "), 4096),
		"damaged":    slices.Concat(newer[:2*page], bytes.Repeat([]byte{0xff}, 16*page)),
	} {
		path := filepath.Join(t.TempDir(), "db")
		check(t, os.WriteFile(path, data, 0o600))
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, data) {
			t.Errorf("%s: the file was changed", want)
		}
	}
}

func TestLookupsInASnapshotFindTheirRowsInAnyOrder(t *testing.T) {
	const rows = 3000
	s, _ := newStore(t)
	there := func(n int) bool { return n >= 0 && n < rows && n%7 != 3 }
	check(t, s.Update(func(tx *Tx) error {
		for n := range rows {
			if there(n) {
				tx.Put(table, Number(uint64(n+2)), fmt.Append(nil, n))
			}
		}
		return nil
	}))
	check(t, s.View(func(tx *Tx) error {
		random, n := rand.New(rand.NewPCG(3, 4)), 0
		for range 20000 {
			if n = min(max(n+random.IntN(5)-2, -2), rows+2); random.IntN(50) == 0 {
				n = []int{0, rows, random.IntN(rows)}[random.IntN(3)]
			}
			if got := tx.Get(
				table,
				Number(uint64(n+2)),
			); (got != nil) != there(n) ||
				(got != nil && string(got) != fmt.Sprint(n)) {
				return fmt.Errorf("row %d is %q", n, got)
			}
		}
		return nil
	}))
}
