package daemon_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

// planted is in every string that [sendings] has an agent write.
const planted = "qzcanary"

// wordless are the kinds of message in which nobody can write anything.
var wordless = []string{"referral", "nudge", "resume"}

// unsent are the ways for words to be stored that no delivered message shows.
var unsent = map[string]func(*scene){
	"consultations": func(s *scene) {
		Do(s.alice, client.Consult, client.ConsultRequest{Action: "sell the " + planted})
		sure := client.ConsultRequest{
			Action:  "water the " + planted,
			Wanted:  true,
			Now:     true,
			ThisWay: true,
			Sure:    true,
		}
		Do(s.alice, client.Consult, sure)
	},
	"a local stop": func(s *scene) { Do(s.alice, client.Halt, client.StopRequest{Note: planted}) },
	"a local task": func(s *scene) { Do(s.alice, client.NewTask, plantedTask("analyst")) },
	"a refused claim": func(s *scene) {
		s.bob.Set(s.alice, "emergency=none")
		attempt(s.alice, client.Claim, medical(s.bob))
	},
	"a held request": func(s *scene) {
		s.bob.Keep("passport", passport, 3, "")
		Do(s.alice, client.Ask, client.AskRequest{Peer: "bob", Name: "passport", Purpose: planted})
	},
	"a summary": func(s *scene) {
		options := client.SendOptions{Tier: 2, Topic: "household", Summary: "about " + planted}
		Do(s.alice, client.Send, client.SendRequest{Peer: "bob", Text: "Dinner at seven", SendOptions: options})
	},
	"a fact that was added, read and asked for": func(s *scene) {
		Do(s.alice, client.SetFact, client.SetFactRequest{Name: "pin " + planted, Value: "7391"})
		s.alice.Keep(allergy, "penicillin", 4, "")
		AsPrincipal(s.alice, client.GetFact, client.FactRequest{Name: allergy})
		s.bob.Ask(s.alice, allergy)
	},
	"a fact that the screen found": func(s *scene) {
		s.alice.Keep("passport "+planted, passport, 3, "")
		s.alice.Write(s.bob, "it is "+passport)
	},
	"a fact that was granted": func(s *scene) {
		s.alice.Keep(shoeSize, "forty-two", 2, "household")
		Do(s.alice, client.GrantFact, client.GrantFactRequest{Name: shoeSize, Peer: "bob"})
		Do(s.alice, client.RevokeFact, client.RevokeFactRequest{Name: shoeSize, Peer: "bob"})
		until := protocol.At(time.Now()).Add(time.Hour)
		Do(s.alice, client.GrantFact, client.GrantFactRequest{Name: shoeSize, Peer: "bob", Until: until})
	},
	"a fact that was corrected": func(s *scene) {
		s.bob.Keep(shoeSize, "forty-one", 1, "")
		s.Settle(time.Hour)
		keepsFacts(s)
		sendings["information"].send(s)
	},
	"a quotation": func(s *scene) {
		bobDelegates(s)
		s.Settle(time.Second)
		r := client.TaskRequest{Text: "See to it", To: []string{"analyst"}, Quote: onlyTask(s.alice).ID.String()}
		Do(s.alice, client.NewTask, r)
	},
}

// withNoPeer are the plantings of which erasing by peer must leave something, such as the act that set a fact.
var withNoPeer = []string{"consultations", "a local stop", "a local task", "emergency", "a fact that the screen found"}

// everyWay are erased in each way, and the rest only all at once. Between them they reach every table of copies.
var everyWay = []string{
	"task-report", "schedule", "emergency", "stop", "consultations", "a refused claim", "a quotation",
	"a fact that the screen found",
}

func eraseNow(n *Node, r client.EraseRequest) client.Erased {
	erased := Do(n, client.Erase, r)
	n.Status() // once the timers that it set have fired
	n.Stop()
	n.Start()
	return erased
}

var waysToErase = map[string]func(s *scene, n, other *Node){
	"all":     func(_ *scene, n, _ *Node) { eraseNow(n, client.EraseRequest{All: true}) },
	"by peer": func(_ *scene, n, other *Node) { eraseNow(n, client.EraseRequest{Peer: other.Name}) },
	"by time": func(_ *scene, n, _ *Node) { eraseNow(n, client.EraseRequest{Until: protocol.At(time.Now()) + 1}) },
	"retention": func(s *scene, n, _ *Node) {
		Do(n, client.SetRetention, client.Retention{For: client.In(time.Hour)})
		s.Settle(time.Second) // or the restart would only finish this sweep, and leave the next for an hour
		s.sleep(2 * time.Hour)
		eraseNow(n, client.EraseRequest{Until: 1}) // which reaches nothing, but clears the free pages
	},
}

func TestErasingLeavesNoWordOfAnyKind(t *testing.T) {
	var kinds []string
	Run(t, 0, func(w *World) { kinds = w.Add("alice").Daemon.Kinds() })
	plantings := map[string]sending{}
	for _, kind := range kinds {
		if sendings[kind].send == nil {
			t.Fatalf("the kind %q has no row in sendings", kind)
		}
		if !slices.Contains(wordless, kind) {
			plantings[kind] = sendings[kind]
		}
	}
	for name, plant := range unsent {
		plantings[name] = sending{send: plant}
	}
	for name, k := range plantings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Run(t, 0, func(w *World) { plantAndErase(w, name, k) })
		})
	}
}

func plantAndErase(w *World, name string, k sending) {
	s := newScene(w)
	for _, step := range []func(*scene){k.before, k.send} {
		if step != nil {
			step(s)
			w.Settle(time.Second)
		}
	}
	s.finishEverything()
	Equal(w, "it was planted", len(sightings(s.alice, s.bob))+len(sightings(s.bob, s.alice)) > 0, true)

	s.alice.Stop()
	s.bob.Stop()
	before := map[*Node][]byte{}
	for _, n := range []*Node{s.alice, s.bob} {
		stored, err := os.ReadFile(n.Home.Store())
		w.Check(err)
		before[n] = stored
	}
	for way, erase := range waysToErase {
		if way != "all" && !slices.Contains(everyWay, name) {
			continue
		}
		s.alice.Start()
		s.bob.Start()
		for n, other := range map[*Node]*Node{s.alice: s.bob, s.bob: s.alice} {
			erase(s, n, other)
			found := sightings(n, other)
			stays := way == "by peer" && n == s.alice && slices.Contains(withNoPeer, name)
			if stays != (found != nil) {
				w.T.Errorf("after erasing %s, %s has the words in %q", way, n.Name, found)
			}
			Do(n, client.Verify, client.None{})
			n.Bundle()
		}
		s.alice.Stop()
		s.bob.Stop()
		for n, stored := range before {
			w.Check(os.WriteFile(n.Home.Store(), stored, 0o600))
		}
	}
	s.alice.Start()
	s.bob.Start()
}

// finishEverything leaves nothing open or unread, and no fact in a vault or behind a screen.
func (s *scene) finishEverything() {
	for round := range 4 {
		for _, n := range []*Node{s.alice, s.bob} {
			attempt(n, client.Resume, client.ResumeRequest{})
			for _, t := range n.Tickets() {
				if round == 0 || t.Kind == client.EmergencyTicket {
					s.Check(n.Approve(t.ID))
				} else {
					n.Deny(t.ID)
				}
			}
			n.Ack(itemIDs(n.Inbox())...)
		}
		if round < 2 {
			s.Settle(time.Second)
			s.sleep(protocol.TicketLife)
		}
	}
	for n, other := range map[*Node]*Node{s.alice: s.bob, s.bob: s.alice} {
		for _, fact := range Do(n, client.Facts, client.FactsRequest{}) {
			Do(n, client.RemoveFact, client.FactRequest{Name: fact.Name})
		}
		Do(n, client.Forget, client.PeerRequest{Peer: other.Name})
	}
}

// sightings names the operations and the files of n that give away the planted word.
func sightings(n, other *Node) (found []string) {
	c := canary{value: planted}
	ask := func(input string) (output []byte) {
		for _, conn := range []*client.Conn{n.Agent, n.Principal()} {
			for _, spec := range n.Daemon.Operations() {
				if !spec.ReadOnly && spec.Name != client.ExportLog.Name {
					continue
				}
				ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
				out, err := client.Op[jsontext.Value, jsontext.Value]{Spec: spec}.Call(ctx, conn, jsontext.Value(input))
				cancel()
				if output = append(output, out...); c.in(bytes.ToLower(fmt.Append(out, err))) {
					found = append(found, spec.Name)
				}
			}
		}
		return output
	}
	ask(`{}`)
	ask(fmt.Sprintf(`{"peer":%q}`, other.Name))
	for _, t := range Do(n, client.Tickets, client.None{}) {
		found = append(found, "the open ticket "+t.Summary)
	}
	for _, e := range n.Entries() {
		if strings.Contains(e.Text, planted) {
			found = append(found, fmt.Sprint("entry ", e.Index))
		}
		if e.Ticket != (protocol.TicketID{}) {
			answer, _ := Try(n, client.Consult, client.ConsultRequest{ID: e.Ticket.String()})
			if strings.Contains(string(answer.Signed.Body), planted) {
				found = append(found, client.Consult.Name)
			}
		}
	}
	_ = filepath.WalkDir(filepath.Dir(n.Home.Store()), func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(planted)) { // a folder has no data
			found = append(found, filepath.Base(path))
		}
		return nil
	})
	return found
}

func TestErasingKeepsWhatIsStillInUse(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		all := client.EraseRequest{All: true}
		bobDelegates(s)
		w.Settle(time.Second)
		s.alice.Ack(itemIDs(s.alice.Inbox())...)
		Equal(w, "an open task is kept", eraseNow(s.alice, all).KeptRecords, 1)
		Equal(w, "its text", onlyTask(s.alice).Text, plantedTask().Text)

		sendings["task-report"].send(s)
		w.Settle(time.Minute)
		Equal(w, "a task with an unread result is kept", eraseNow(s.bob, all).KeptRecords, 1)
		Equal(w, "its result", strings.Contains(onlyTask(s.bob).Result, planted), true)

		s.bob.Ack(itemIDs(s.bob.Inbox())...)
		erased := eraseNow(s.bob, all)
		Equal(w, "erased and kept, once it is read", []int{erased.Records, erased.KeptRecords}, []int{1, 0})
	})
}

func TestAFactKeepsItsNameUntilItIsRemoved(t *testing.T) {
	for way, erase := range waysToErase {
		if way == "by peer" {
			continue
		}
		t.Run(way, func(t *testing.T) {
			Run(t, 0, func(w *World) {
				s := newScene(w)
				s.alice.Keep(shoeSize, "forty-two", 1, "")
				s.alice.Share(s.bob, shoeSize)
				w.Settle(time.Second)
				erase(s, s.alice, s.bob)
				named := func(e client.LogEntry) bool { return strings.Contains(e.Text, shoeSize) }
				Equal(w, "the log has who set it", slices.ContainsFunc(s.alice.Entries(), named), true)

				removed := Do(s.alice, client.RemoveFact, client.FactRequest{Name: shoeSize})
				Equal(w, "whom it has reached", len(removed.Told), 1)
				erase(s, s.alice, s.bob)
				if way == "retention" { // the next hour's pass goes back for the earlier entries
					erase(s, s.alice, s.bob)
				}
				Equal(w, "where its name is", sightings(s.alice, s.bob), nil)
				s.alice.Bundle()
			})
		})
	}
}

func TestErasingLeavesOtherPeersAndOtherTimes(t *testing.T) {
	Run(t, 0, func(w *World) {
		s := newScene(w)
		w.Pair(s.alice, "business-partner", w.Add("carol"), "business-partner")
		began := protocol.At(time.Now())
		aliceDelegates(s)
		sendings["preference"].send(s)
		s.finishEverything()
		later := protocol.At(time.Now()).Add(time.Hour)
		for _, r := range []client.EraseRequest{{Peer: "carol"}, {Until: began}, {Since: later}} {
			Equal(w, "records erased", eraseNow(s.alice, r).Records, 0)
		}
		Equal(w, "the task", onlyTask(s.alice).Text, plantedTask().Text)
	})
}
