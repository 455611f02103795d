package transcripts_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"agentd/identity"
	"agentd/protocol"
	"agentd/transcripts"
)

var (
	eve        = identity.NewPrincipal("Eve", identity.Seed{3})
	sibling    = must(alice.Appoint("sibling", protocol.Layers{0, 1}, identity.Seed{4}, now))
	rotated    = must(alice.Rotate(ada, identity.Seed{5}, now))
	bob, carol = protocol.ID{1}, protocol.ID{2}
	ticket     = protocol.TicketID{1}
)

// A forge makes any bundle that the holder of ada's key could.
type forge struct {
	cards   []identity.Document
	signer  *identity.Agent
	entries []transcripts.Entry
	sent    map[protocol.Stream]uint64
}

func (f *forge) add(e transcripts.Entry) {
	e.Time, e.Digest = max(e.Time, now), transcripts.Digest(nil)
	f.entries = append(f.entries, e)
}

func (f *forge) send(e transcripts.Entry) protocol.MessageID {
	stream := protocol.NameStream(ada.ID(), e.Peer, e.Lane, nil)
	f.sent[stream]++
	e.Event, e.Message = transcripts.Sent, stream.Message(f.sent[stream])
	f.add(e)
	return e.Message
}

func (f *forge) act(by identity.Authority, kind string) {
	body := transcripts.Attestation{
		Agent:  ada.ID(),
		Index:  uint64(len(f.entries)),
		Peer:   bob,
		Ticket: ticket,
		Act:    transcripts.Digest(nil),
	}
	f.add(
		transcripts.Entry{
			Event:       transcripts.Act,
			Kind:        kind,
			Peer:        bob,
			Ticket:      ticket,
			Attestation: new(must(by.Sign(kind, now, body))),
		},
	)
}

func (f *forge) last() *transcripts.Entry { return &f.entries[len(f.entries)-1] }
func (f *forge) chat()                    { f.send(transcripts.Entry{Peer: bob, Tier: 1}) }
func (f *forge) release(to protocol.ID)   { f.send(transcripts.Entry{Peer: to, Tier: 3, Ticket: ticket}) }
func (f *forge) halt(by protocol.ID) {
	f.add(transcripts.Entry{Event: transcripts.Stopped, Kind: "halted", Peer: by})
}
func (f *forge) unhalt(by protocol.ID) {
	f.add(transcripts.Entry{Event: transcripts.Resumed, Kind: "halted", Peer: by})
}
func (f *forge) pause() {
	f.add(transcripts.Entry{Event: transcripts.Stopped, Kind: "paused", Until: now + 10})
}

func (f *forge) emergency() protocol.MessageID {
	return f.send(transcripts.Entry{Peer: bob, Tier: 4, Lane: protocol.Emergency})
}

func (f *forge) report(id protocol.MessageID) {
	f.add(transcripts.Entry{Event: transcripts.Report, Peer: bob, Message: id})
}

func delegate(agent *identity.Agent) identity.Delegate {
	return identity.Delegate{
		Agent: agent,
		Under: must(alice.Delegate(identity.Delegation{Agent: agent.ID(), Acts: []string{"approve"}}, now)),
	}
}

// forged returns the bundle of an honest log that goes on as more says.
func forged(more func(*forge)) []byte {
	f := &forge{cards: []identity.Document{ada.SignedCard}, signer: ada, sent: map[protocol.Stream]uint64{}}
	f.chat()
	f.act(alice, "approve")
	f.release(bob)
	f.report(f.emergency())
	f.halt(bob)
	f.act(alice, "resume")
	f.unhalt(bob)
	f.chat()
	more(f)

	var tree transcripts.Tree
	var leaves []byte
	for _, e := range f.entries {
		leaf := must(json.Marshal(e))
		tree, _ = tree.Append(leaf)
		leaves = transcripts.AppendLeaf(leaves, leaf)
	}
	header, _, err := transcripts.StartBundle(f.cards, must(tree.Sign(f.signer, now)))
	return append(must(header, err), leaves...)
}

func honest() []byte { return forged(func(*forge) {}) }

func expectFailed(t *testing.T, bundle []byte, principal protocol.ID, checks string) {
	t.Helper()
	f, err := transcripts.VerifyBundle(bytes.NewReader(bundle), principal)
	if err != nil || !slices.Equal(f.Failed(), strings.Fields(checks)) || f.Verified != (checks == "") {
		t.Errorf("it should fail %q, and gives %v, %s", checks, err, must(json.Marshal(f)))
	}
}

func TestEachCheckFailsByItself(t *testing.T) {
	for _, c := range []struct {
		fails, name string
		more        func(*forge)
	}{
		{"", "an honest log", func(*forge) {}},
		{"", "an empty log", func(f *forge) { f.entries = nil }},

		{"cards", "an unsigned card", func(f *forge) { f.cards[0].Signature = nil }},
		{"cards", "another agent's card", func(f *forge) { f.cards = []identity.Document{sibling.SignedCard, ada.SignedCard} }},
		{"cards", "a card twice", func(f *forge) { f.cards = append(f.cards, ada.SignedCard) }},
		{"", "a new key, and an act by the old one", func(f *forge) {
			f.act(delegate(ada), "approve")
			f.cards, f.signer = append(f.cards, rotated.SignedCard), rotated
		}},
		{"checkpoint", "a replaced key", func(f *forge) { f.cards = append(f.cards, rotated.SignedCard) }},
		{"checkpoint", "another agent's checkpoint", func(f *forge) { f.signer = sibling }},

		{"order", "a message left out", func(f *forge) { f.chat(); f.entries = f.entries[:len(f.entries)-1]; f.chat() }},
		{"order", "a message twice", func(f *forge) { f.add(*f.last()) }},
		{"order", "two messages swapped", func(f *forge) { f.entries[0], *f.last() = *f.last(), f.entries[0] }},
		{"", "a restart", func(f *forge) {
			f.add(transcripts.Entry{Event: transcripts.Sent, Peer: bob, Message: protocol.Stream{9}.Message(1)})
		}},

		{"acts", "an unsigned act", func(f *forge) { f.add(transcripts.Entry{Event: transcripts.Act, Kind: "invite"}) }},
		{"acts", "the agent's own act", func(f *forge) { f.act(ada, "invite") }},
		{"acts", "an act used again", func(f *forge) { f.add(f.entries[1]) }},
		{"acts", "a denial called an approval", func(f *forge) { f.act(alice, "deny"); f.last().Kind = "approve" }},
		{"acts", "an approval moved to another peer", func(f *forge) { f.act(alice, "approve"); f.last().Peer = carol }},
		{"acts", "another agent as delegate", func(f *forge) { f.act(delegate(sibling), "approve") }},
		{"acts approvals", "a stranger's approval", func(f *forge) { f.act(eve, "approve"); f.release(bob) }},
		{"", "a delegated approval", func(f *forge) { f.act(delegate(ada), "approve"); f.release(bob) }},

		{"approvals", "no ticket", func(f *forge) { f.send(transcripts.Entry{Peer: bob, Tier: 3}) }},
		{"approvals", "an approval used twice", func(f *forge) { f.release(bob) }},
		{"approvals", "an approval afterwards", func(f *forge) { f.release(bob); f.act(alice, "approve") }},
		{"approvals", "a denial", func(f *forge) { f.act(alice, "deny"); f.release(bob) }},
		{"approvals", "another peer", func(f *forge) { f.act(alice, "approve"); f.release(carol) }},
		{"approvals", "another ticket", func(f *forge) { f.act(alice, "approve"); f.release(bob); f.last().Ticket[0]++ }},
		{"approvals", "a ticket as a way past a halt", func(f *forge) { f.halt(bob); f.chat(); f.last().Ticket = ticket }},

		{"emergencies", "no report", func(f *forge) { f.emergency() }},
		{"emergencies", "one report for two", func(f *forge) { f.emergency(); f.report(f.emergency()) }},
		{"emergencies", "another's report", func(f *forge) { f.emergency(); f.report(protocol.MessageID{1}) }},

		{"stops", "halted", func(f *forge) { f.halt(bob); f.chat() }},
		{"stops", "paused", func(f *forge) { f.pause(); f.chat() }},
		{"stops", "an emergency while halted", func(f *forge) { f.halt(bob); f.report(f.emergency()) }},
		{"stops", "a halt that ended by itself", func(f *forge) { f.halt(bob); f.unhalt(bob); f.chat() }},
		{"stops", "a pause that ended early", func(f *forge) {
			f.pause()
			f.add(transcripts.Entry{Event: transcripts.Resumed, Kind: "paused"})
			f.chat()
		}},
		{"stops", "one halt of two ended", func(f *forge) { f.halt(bob); f.halt(carol); f.act(alice, "resume"); f.unhalt(bob); f.chat() }},
		{"", "a pause that ran out", func(f *forge) { f.pause(); f.send(transcripts.Entry{Peer: bob, Time: now + 10}) }},
		{"", "an emergency while paused", func(f *forge) { f.pause(); f.report(f.emergency()) }},
		{"", "what is not the agent's, or is a stop", func(f *forge) {
			f.halt(bob)
			f.send(transcripts.Entry{Peer: bob, Automatic: true})
			f.send(transcripts.Entry{Peer: bob, Authored: true})
			f.send(transcripts.Entry{Peer: bob, Lane: protocol.Stop})
			f.act(alice, "approve")
			f.release(bob)
		}},
	} {
		t.Run(c.name, func(t *testing.T) { expectFailed(t, forged(c.more), alice.ID(), c.fails) })
	}
	t.Run("an altered entry", func(t *testing.T) {
		expectFailed(t, bytes.Replace(honest(), []byte(`"tier":1`), []byte(`"tier":2`), 1), alice.ID(), "root")
	})
}

func TestAForeignBundleIsNotThePrincipals(t *testing.T) {
	f := must(transcripts.VerifyBundle(bytes.NewReader(honest()), eve.ID()))
	if f.Verified || f.PrincipalName != "" || !strings.Contains(f.Checks[0].Problems[0], "another principal") {
		t.Errorf("got %s", must(json.Marshal(f)))
	}
}

func TestWhatIsNoWholeBundleIsAnError(t *testing.T) {
	whole := string(honest())
	header, _, _ := strings.Cut(whole, "\n")
	for want, bundles := range map[string][]string{
		"not a bundle":       {"", "{}\n", "\x00\xff\n", header[:100], strings.Repeat("[", 2<<20)},
		"its format is":      {strings.Replace(whole, "bundle/1", "bundle/2", 1)},
		"lacks a card":       {`{"format":"agentd-bundle/1"}` + "\n"},
		"cut short":          {header + "\n", whole[:len(whole)-1], whole[:len(whole)-50]},
		"entry 0 is damaged": {header + "\n\n", header + "\n" + strings.Repeat(" ", 2<<20)},
		"was added":          {whole + "{}\n"},
	} {
		for _, bundle := range bundles {
			_, err := transcripts.VerifyBundle(strings.NewReader(bundle), alice.ID())
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %v, want %q", bundle, err, want)
			}
		}
	}
}

func TestOnlyTheFirstProblemsAreKept(t *testing.T) {
	f := must(transcripts.VerifyBundle(bytes.NewReader(forged(func(f *forge) {
		for range 25 {
			f.halt(bob)
			f.chat()
		}
	})), alice.ID()))
	if c := f.Checks[len(f.Checks)-1]; c.Failures != 25 || c.Unlisted() != 15 {
		t.Errorf("got %+v", c)
	}
}

// FuzzBundle has no key, so whatever verifies must have the entries of the seed.
func FuzzBundle(f *testing.F) {
	f.Add(honest())
	_, signed, _ := bytes.Cut(honest(), []byte("\n"))
	f.Fuzz(func(t *testing.T, bundle []byte) {
		findings, err := transcripts.VerifyBundle(bytes.NewReader(bundle), alice.ID())
		_, leaves, _ := bytes.Cut(bundle, []byte("\n"))
		if err == nil && findings.Verified && !bytes.Equal(leaves, signed) {
			t.Error("entries that nobody signed verify")
		}
		if _, err := json.Marshal(findings); err != nil {
			t.Error(err)
		}
	})
}
