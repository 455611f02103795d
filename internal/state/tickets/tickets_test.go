package tickets_test

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/tickets"
	"agentd/internal/testkit/ruletest"
	. "agentd/internal/testkit/statetest"
	"agentd/protocol"
	"agentd/transcripts"
)

func TestMain(m *testing.M) { Main(m) }

// A fixture is a table with one kind of ticket, whose handler it is.
type fixture struct {
	*State
	table *tickets.Table

	delegable bool
	refusal   error // of approving
	// told is every ending that the handler has heard of and that was committed.
	told map[protocol.TicketID][]tickets.Ending
}

func newFixture(t T) *fixture {
	f := &fixture{State: New(t, "alice"), told: map[protocol.TicketID][]tickets.Ending{}}
	f.start()
	return f
}

func (f *fixture) start() {
	f.table = tickets.New(f.Self, f.Journal, f.Timers)
	f.table.Register("test", f, tickets.Unseen, tickets.Keep)
	f.Go(f.Timers.Run)
}

func (f *fixture) Explain(*store.Tx, tickets.Ticket) (tickets.Explanation, error) {
	return tickets.Explanation{Delegable: f.delegable}, nil
}

func (f *fixture) Approve(tx *store.Tx, t tickets.Ticket, _ tickets.Decision) (protocol.MessageID, error) {
	if f.refusal != nil {
		return protocol.MessageID{}, f.refusal
	}
	return protocol.MessageID{7}, f.Drop(tx, t, tickets.Approved)
}

func (f *fixture) Drop(tx *store.Tx, t tickets.Ticket, how tickets.Ending) error {
	tx.OnCommit(func() { f.told[t.ID] = append(f.told[t.ID], how) })
	_, err := tickets.Content[string](tx, f.table, t) // a handler must still be able to read it
	return err
}

func (f *fixture) open(t tickets.Ticket, content string) tickets.Ticket {
	t.Kind = "test"
	f.Write(func(tx *store.Tx) {
		t.Digest = f.table.Digest(tx, content)
		t = f.table.Open(tx, t, content)
	})
	return t
}

// approve and deny find the ticket by its id, as a principal's call does.
func (f *fixture) approve(id protocol.TicketID, d tickets.Decision) error {
	return f.decide(id, func(tx *store.Tx, t tickets.Ticket) (tickets.Ticket, error) {
		return f.table.Approve(tx, t, d)
	})
}

func (f *fixture) deny(id protocol.TicketID) error {
	return f.decide(id, func(tx *store.Tx, t tickets.Ticket) (tickets.Ticket, error) {
		return f.table.Deny(tx, t, f.Principal)
	})
}

func (f *fixture) decide(id protocol.TicketID, how func(*store.Tx, tickets.Ticket) (tickets.Ticket, error)) error {
	return f.DB.Update(func(tx *store.Tx) error {
		t, err := f.table.Find(tx, id.String())
		if err != nil {
			return err
		}
		_, err = how(tx, t)
		return err
	})
}

func (f *fixture) get(id protocol.TicketID) (t tickets.Ticket) {
	f.Read(func(tx *store.Tx) { t, _ = f.table.Get(tx, id) })
	return t
}

func TestATicketEndsOnceAndItsHandlerIsToldOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { rapid.SyncTest(t, endTickets) })
}

func endTickets(t *rapid.T) {
	f := newFixture(t)
	var all []tickets.Ticket // each with the ending that it should have
	var acts int
	pick := func(t *rapid.T) *tickets.Ticket {
		if len(all) == 0 {
			t.Skip()
		}
		return &all[len(all)-1-rapid.IntRange(0, len(all)-1).Draw(t, "age")]
	}
	overdue := func(t *tickets.Ticket) bool { return t.Expires != 0 && Now() >= t.Expires }
	t.Repeat(map[string]func(*rapid.T){
		"open": func(t *rapid.T) {
			ticket := tickets.Ticket{Sticky: rapid.Bool().Draw(t, "sticky")}
			ticket.Tags = []string{rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tag")}
			if hours := rapid.IntRange(0, 2).Draw(t, "hours"); hours > 0 {
				ticket.Expires = Now().Add(time.Duration(hours) * time.Hour)
			}
			all = append(all, f.open(ticket, time.Now().String()))
			time.Sleep(time.Second) // so that no two are twins, or equally old
		},
		"approve": func(t *rapid.T) {
			ticket := pick(t)
			f.refusal = rapid.SampledFrom([]error{nil, nil, errors.New("not now")}).Draw(t, "refusal")
			want := ticket.Ending == "" && !overdue(ticket) && f.refusal == nil
			Equal(t, "approved", f.approve(ticket.ID, tickets.Decision{By: f.Principal}) == nil, want)
			if want {
				ticket.Ending = tickets.Approved
				acts++
			}
		},
		"deny": func(t *rapid.T) {
			ticket := pick(t)
			Equal(t, "denied", f.deny(ticket.ID) == nil, ticket.Ending == "")
			if ticket.Ending == "" {
				ticket.Ending = tickets.Denied
				acts++
			}
		},
		"wait": func(*rapid.T) { time.Sleep(time.Hour) },
		"restart": func(*rapid.T) {
			f.Restart()
			f.start()
		},
		"": func(*rapid.T) {
			synctest.Wait()
			for i := range all {
				if ticket := &all[i]; ticket.Ending == "" && !ticket.Sticky && overdue(ticket) {
					ticket.Ending = tickets.Expired
				}
			}
			f.Read(func(tx *store.Tx) { f.expect(tx, all) })
		},
	})
	Equal(t, "the acts in the log", len(f.Logged(transcripts.Act)), acts)
}

// expect checks every way of looking at the table against all.
func (f *fixture) expect(tx *store.Tx, all []tickets.Ticket) {
	var open, listed []protocol.TicketID
	var tagged int
	for _, want := range all {
		got, _ := f.table.Get(tx, want.ID)
		Equal(f, "its ending", got.Ending, want.Ending)
		_, hasTwin := f.table.Twin(tx, want.Digest)
		Equal(f, "it is found by its digest", hasTwin, want.Ending == "")
		_, err := tickets.Content[string](tx, f.table, got)
		Equal(f, "it has its content", err == nil, want.Ending == "")
		if want.Ending != "" {
			Equal(f, "the handler heard", f.told[want.ID], []tickets.Ending{want.Ending})
			continue
		}
		Equal(f, "the handler heard", f.told[want.ID], nil)
		open = append(open, want.ID)
		if slices.Contains(want.Tags, "a") {
			tagged++
		}
	}
	for _, t := range f.table.List(tx) {
		listed = append(listed, t.ID)
	}
	Equal(f, "the list", listed, open)
	Equal(f, "the total", tickets.Total(tx), len(open))
	Equal(f, "the count of a tag", tickets.Count(tx, "a"), tagged)
}

func TestAnApprovalKeepsItsSignatureAndResult(t *testing.T) {
	f := newFixture(t)
	id := f.open(tickets.Ticket{}, "content").ID
	f.Check(f.approve(id, tickets.Decision{By: f.Principal}))
	f.Restart()
	f.start()
	f.Check(identity.VerifyAct(f.get(id).Answer, f.Principal.ID(), f.Self.ID()))
	Equal(t, "its result", f.get(id).Result, protocol.MessageID{7})
}

func TestADelegateApprovesOnlyWhatNeedsNoReading(t *testing.T) {
	f := newFixture(t)
	delegation := identity.Delegation{Agent: f.Self.ID(), Acts: []string{"approve"}, Via: "Discord"}
	delegate := identity.Delegate{Agent: f.Self, Under: ruletest.Must(f.Principal.Delegate(delegation, Now()))}
	id := f.open(tickets.Ticket{}, "content").ID
	if f.approve(id, tickets.Decision{By: delegate}) == nil {
		t.Fatal("it approved what has to be read")
	}
	f.delegable = true
	if f.approve(id, tickets.Decision{By: delegate, LowerTo: protocol.TierOpen}) == nil {
		t.Fatal("it lowered a fact")
	}
	f.Check(f.approve(id, tickets.Decision{By: delegate}))
}

func TestContentIsSecretAndBoundToItsTicket(t *testing.T) {
	f := newFixture(t)
	ticket := f.open(tickets.Ticket{Peer: protocol.ID{1}}, "X4471902")
	other := f.open(tickets.Ticket{Peer: protocol.ID{1}}, "harmless")
	Equal(t, "it is in the clear", f.InTheClear("X4471902"), false)
	opens := func(t tickets.Ticket) bool {
		_, err := store.Read(f.DB, func(tx *store.Tx) (string, error) {
			return tickets.Content[string](tx, f.table, t)
		})
		return err == nil
	}
	Equal(t, "it opens", opens(ticket), true)
	redirected := ticket
	redirected.Peer = protocol.ID{2}
	Equal(t, "it opens for another peer", opens(redirected), false)
	f.Write(func(tx *store.Tx) {
		contents := store.Table{Name: "ticket-contents"}
		tx.Put(contents, other.ID[:], slices.Clone(tx.Get(contents, ticket.ID[:])))
	})
	Equal(t, "it opens under another ticket", opens(other), false)
}

func TestAClosedTicketForgetsAPurposeThatCameSealed(t *testing.T) {
	f := newFixture(t)
	id := f.open(tickets.Ticket{Purpose: "For the clinic"}, "content").ID
	f.Check(f.deny(id))
	Equal(t, "its purpose", f.get(id).Purpose, "")
}

func TestADigestConfirmsNoGuess(t *testing.T) {
	ours, theirs := newFixture(t), newFixture(t)
	if slices.Equal(ours.open(tickets.Ticket{}, "yes").Digest, theirs.open(tickets.Ticket{}, "yes").Digest) {
		t.Error("anybody can work out the digest")
	}
}
