package journal_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/testkit/ruletest"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
	"agentd/transcripts"
)

func TestMain(m *testing.M) { Main(m) }

var bob, carol = protocol.ID{1}, protocol.ID{2}

func note(s *State, tx *store.Tx, peer protocol.ID, text string) uint64 {
	return s.Journal.Append(tx, transcripts.Entry{Event: transcripts.Alert, Peer: peer}, []byte(text))
}

func verify(s *State) (uint64, error) { return journal.Verify(context.Background(), s.DB, s.Self.Card) }

func TestTheLogHoldsExactlyWhatWasCommitted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := New(t, "alice")
		var want []string // the content of each entry, or "" once it is erased
		var earlier []transcripts.Tree
		text := rapid.StringMatching(`[a-z]{1,12}`)
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				texts := rapid.SliceOfN(text, 1, 5).Draw(t, "texts")
				s.Write(func(tx *store.Tx) {
					for _, text := range texts {
						note(s, tx, bob, text)
					}
				})
				want = append(want, texts...)
			},
			"fail": func(*rapid.T) { s.Undo(func(tx *store.Tx) { note(s, tx, bob, "undone") }) },
			"erase": func(t *rapid.T) {
				if len(want) == 0 {
					t.Skip()
				}
				index := rapid.IntRange(0, len(want)-1).Draw(t, "index")
				if want[index] == "Asked." {
					t.Skip()
				}
				s.Write(func(tx *store.Tx) { s.Journal.Erase(tx, uint64(index), "Asked.") })
				if want[index] != "" { // a second erasure adds nothing
					want[index] = ""
					want = append(want, "Asked.")
				}
			},
			"restart": func(*rapid.T) { s.Restart() },
			"": func(t *rapid.T) {
				earlier = append(earlier, s.Journal.Durable())
				Equal(t, "the size on disk", s.Journal.Durable().Size(), uint64(len(want)))
				s.Read(func(tx *store.Tx) {
					var got []string
					for row := range journal.From(tx, 0) {
						got = append(got, string(journal.Intact(tx, row.Index)))
					}
					Equal(t, "the contents", got, want)
				})
			},
		})
		size, err := verify(s)
		s.Check(err)
		Equal(t, "the entries verified", size, uint64(len(want)))
		s.Read(func(tx *store.Tx) {
			for _, tree := range earlier {
				root := tree.Root()
				Equal(t, "it extends its earlier self", journal.Extends(tx, tree.Size(), root), true)
				root[0]++
				Equal(t, "it extends another log", tree.Size() > 0 && journal.Extends(tx, tree.Size(), root), false)
			}
			Equal(t, "it extends a longer log", journal.Extends(tx, size+1, s.Journal.Durable().Root()), false)
		})
	})
}

func TestVerifyingFindsEachKindOfDamage(t *testing.T) {
	entries, contents, head := store.Table{Name: "entries"}, store.Table{Name: "contents"}, store.Table{Name: "head"}
	first, second, last, next := store.Number(0), store.Number(1), store.Number(2), store.Number(3)
	alter := func(table store.Table) func(*store.Tx) {
		return func(tx *store.Tx) {
			value := slices.Clone(tx.Get(table, second))
			value[len(value)-3]++
			tx.Put(table, second, value)
		}
	}
	for name, damage := range map[string]func(*store.Tx){
		"an entry is altered":    alter(entries),
		"a content is altered":   alter(contents),
		"an entry is removed":    func(tx *store.Tx) { tx.Delete(entries, second) },
		"the last is removed":    func(tx *store.Tx) { tx.Delete(entries, last) },
		"a content is removed":   func(tx *store.Tx) { tx.Delete(contents, second) },
		"an erasure is made up":  func(tx *store.Tx) { tx.Put(contents, first, last) },
		"an entry is added":      func(tx *store.Tx) { tx.Put(entries, next, slices.Clone(tx.Get(entries, last))) },
		"the signature has gone": func(tx *store.Tx) { tx.Delete(head, []byte("head")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := New(t, "alice")
			s.Write(func(tx *store.Tx) {
				for _, text := range []string{"first", "second", "third"} {
					note(s, tx, bob, text)
				}
			})
			_, err := verify(s)
			s.Check(err)
			s.Write(damage)
			if _, err := verify(s); err == nil {
				t.Error("the log still verifies")
			}
		})
	}
}

func TestAnotherAgentCannotContinueTheLog(t *testing.T) {
	alice, other := New(t, "alice"), New(t, "other")
	if _, err := journal.Open(alice.DB, other.Self); err == nil {
		t.Error("it opened")
	}
}

func TestAPeersEntriesAreAllFoundWithoutReadingTheRest(t *testing.T) {
	const size = 4200
	s := New(t, "alice")
	bobs := []uint64{0, 1023, 3072, 3073, 4199}
	s.Write(func(tx *store.Tx) {
		for index := range uint64(size) {
			peer := carol
			if slices.Contains(bobs, index) {
				peer = bob
			}
			note(s, tx, peer, "text")
		}
	})
	s.Read(func(tx *store.Tx) {
		for _, at := range []uint64{0, 1, 1023, 1024, 2048, 3072, 3073, 4096, size, math.MaxUint64} {
			var found []uint64
			for row := range journal.BeforeNear(tx, bob, at) {
				found = append(found, row.Index)
			}
			slices.Reverse(found)
			for row := range journal.FromNear(tx, bob, at) {
				found = append(found, row.Index)
			}
			Equal(t, "in order", slices.IsSorted(found), true)
			Equal(t, "two blocks are passed over", len(found), size-2048)
			Equal(t, "Bob's", slices.DeleteFunc(found, func(i uint64) bool { return !slices.Contains(bobs, i) }), bobs)
		}
	})
}

func TestAnUndoneEntryDoesNotHideTheNextFromItsPeer(t *testing.T) {
	s := New(t, "alice")
	s.Undo(func(tx *store.Tx) { note(s, tx, bob, "undone") })
	s.Write(func(tx *store.Tx) { note(s, tx, bob, "kept") })
	s.Read(func(tx *store.Tx) { Equal(t, "Bob's entries", len(slices.Collect(journal.FromNear(tx, bob, 0))), 1) })
}

func TestAnActCountsOnlyIfItsAuthorityCoversIt(t *testing.T) {
	s := New(t, "alice")
	delegation := identity.Delegation{Agent: s.Self.ID(), Acts: []string{"deny"}, Via: "Discord"}
	delegate := identity.Delegate{Agent: s.Self, Under: ruletest.Must(s.Principal.Delegate(delegation, Now()))}
	record := func(by identity.Authority, kind string) (signed identity.Document, err error) {
		return store.Write(s.DB, func(tx *store.Tx) (identity.Document, error) {
			return s.Journal.Record(tx, journal.Act{By: by, Kind: kind, Summary: "Decided."}), nil
		})
	}
	for _, by := range []identity.Authority{s.Principal, delegate} {
		signed, err := record(by, "deny")
		s.Check(err)
		s.Check(identity.VerifyAct(signed, s.Principal.ID(), s.Self.ID()))
	}
	if _, err := record(delegate, "approve"); err == nil {
		t.Error("a delegate went beyond its delegation")
	}
	Equal(t, "the acts", len(s.Logged(transcripts.Act)), 2)
	Equal(t, "the size at the last act", s.Journal.Decided(), 2)
	_, err := verify(s)
	s.Check(err)
}

const secret = `"the number is X4471902"`

func keep(s *State, event transcripts.Event, m protocol.Message) (index uint64) {
	s.Write(func(tx *store.Tx) {
		entry := transcripts.Entry{Event: event, Peer: bob, Tier: m.Tier}
		index = s.Journal.Append(tx, entry, ruletest.Must(m.Encode()))
		journal.Attach(tx, index, []byte("an envelope"))
	})
	return index
}

func read(s *State, index uint64) (body string, err error) {
	return store.Read(s.DB, func(tx *store.Tx) (string, error) {
		_, m, err := s.Journal.Message(tx, index)
		return string(m.Body), err
	})
}

func secretMessage() protocol.Message {
	return protocol.Message{Kind: "message", Tier: protocol.TierAuthorized, Time: Now(), Body: []byte(secret)}
}

func TestALockedMessageIsReadableButNotInTheClear(t *testing.T) {
	s := New(t, "alice")
	index := keep(s, transcripts.Sent, ruletest.Must(s.Journal.Lock(secretMessage())))
	s.Restart()
	Equal(t, "its body", ruletest.Must(read(s, index)), secret)
	Equal(t, "it is in the clear", s.InTheClear("X4471902"), false)

	s.Write(func(tx *store.Tx) { s.Journal.Erase(tx, index, "Asked.") })
	if _, err := read(s, index); !errors.Is(err, journal.ErrErased) {
		t.Errorf("once erased, reading gives %v", err)
	}
	s.Read(func(tx *store.Tx) { Equal(t, "the envelope's size", len(journal.Evidence(tx, index)), 0) })
}

func TestAReceivedSecretGoesOutOfSightEvenIfNothingErasesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(t, "alice")
		index := keep(s, transcripts.Received, ruletest.Must(secretMessage().Seal(func(content []byte) ([]byte, error) {
			route := protocol.SealContext(bob, s.Self.ID(), protocol.MessageID{})
			return identity.Seal(s.Self.Card.SealingKey, route, content)
		})))
		time.Sleep(protocol.SecretLife - time.Millisecond)
		Equal(t, "its body", ruletest.Must(read(s, index)), secret)
		time.Sleep(time.Millisecond)
		if _, err := read(s, index); !errors.Is(err, journal.ErrErased) {
			t.Errorf("reading gives %v", err)
		}
	})
}

func TestAnAlteredMessageIsNeverShown(t *testing.T) {
	s := New(t, "alice")
	m := protocol.Message{Kind: "message", Tier: protocol.TierOpen, Time: Now(), Body: []byte(`"pay 10"`)}
	index := keep(s, transcripts.Received, m)
	m.Body = []byte(`"pay 99"`)
	s.Write(func(tx *store.Tx) {
		tx.Put(store.Table{Name: "contents"}, store.Number(index), transcripts.Salt(ruletest.Must(m.Encode())))
	})
	if body, err := read(s, index); err == nil || errors.Is(err, journal.ErrErased) {
		t.Errorf("reading gives %q and %v", body, err)
	}
}
