package console_test

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentd/client"
	. "agentd/internal/testkit/daemontest"
	"agentd/protocol"
)

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	Run(t, 1, func(w *World) {
		v := logIn(w, w.Add("alice"))
		for _, name := range strings.Fields("conversations tickets peers vault calendar emergencies log safety resume ticket?id=0000 peer?id=x fact?name=x entry?index=9") {
			v.shows(v.get(name), `empty"`, `id="halt"`)
		}
	})
}

func TestWritingAndPaging(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		for range 2 {
			v.shows(v.post("send", "to", "bob", "text", "Home\r\nsoon", "key", "once"), "<b>You</b>")
		}
		Equal(w, "bob's inbox", bob.Texts(), []string{"Home\nsoon"})
		Equal(w, "signed by the principal", bob.Inbox()[0].Authored, true)
		v.shows(v.post("send", "to", "nobody", "text", "keep my draft"), `id="problem"`, ">keep my draft</textarea>")

		for i := range 60 {
			bob.Deliver(alice, fmt.Sprintf("note %d.", i))
			alice.Keep("noise", "between the messages", 4, "")
		}
		page := v.get("conversations")
		v.shows(page, "note 10.", "note 59.")
		v.hides(page, "note 9.", "noise")
		page = v.get(v.find(page, `href="(.*?)">Earlier`))
		v.shows(page, "Home", "note 9.")
		v.hides(page, "note 10.", "Earlier")

		v.get("log")
		page = v.get("log?search=NOTE+3.")
		v.shows(page, "note 3.", "Verified")
		v.hides(page, "note 4.")
	})
}

func TestValuesAreHiddenUntilAskedFor(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		v.shows(
			v.post("add-fact", "name", "wifi", "value", "purple-otter", "tier", "2"),
			"Choose a topic",
			`value="2" checked`,
		)
		v.hides(v.post("add-fact", "name", "diagnosis", "value", "glaucoma", "tier", "4"), "glaucoma")
		v.shows(v.post("add-fact", "name", "Diagnosis", "value", "other", "tier", "1"), "of that name already")
		v.hides(v.get("vault?peer=bob"), "diagnosis")
		v.shows(v.post("show-fact?name=diagnosis"), "glaucoma")
		v.hides(v.get("fact?name=diagnosis"), "glaucoma")
		v.post("change-fact?name=diagnosis", "tier", "4", "marks", "medical")
		v.shows(v.get("vault?peer=bob"), "there is an emergency", "diagnosis")

		held := alice.Write(bob, "It is glaucoma").ID.String()
		page := v.get("ticket?id=" + held)
		v.hides(page, "agentd approve")
		v.shows(v.post("approve?id="+held, "lower-to", v.find(page, `name="lower-to" value="(\d)"`)), "now Tier 3")
		Equal(w, "bob's inbox", bob.Texts(), []string{"It is glaucoma"})
		v.hides(v.get("conversations")+v.get("log"), "glaucoma")
		v.shows(v.post("approve?id="+held), `id="problem"`)

		bob.Ask(alice, "diagnosis")
		v.shows(v.post("deny?id="+alice.Ticket().String()), "Denied")
		v.shows(v.post("remove-fact?name=diagnosis"), "Your vault is empty")
	})
}

func TestAnAlertLinksToItsOpenTicket(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		alice.Keep("diagnosis", "glaucoma", 4, "", "medical")
		Do(bob, client.Claim, alice.Emergency("medical"))
		v, id := logIn(w, alice), alice.Ticket()
		v.shows(v.get("safety"), "ticket?id="+id.String())
		w.Check(alice.Approve(id))
		v.hides(v.get("safety"), "Open the ticket")
	})
}

func TestPeerSettings(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, _ := w.Couple()
		v := logIn(w, alice)
		v.post(
			"set-peer?id=bob",
			"setting",
			"topics",
			"topics",
			"travel",
			"topics",
			"children",
			"setting",
			"emergency",
			"setting",
			"stop",
			"stop",
			"none",
		)
		Equal(w, "the settings", Do(alice, client.ShowPeer, client.PeerRequest{Peer: "bob"}).Settings.Describe(),
			"level=3 topics=children,travel tier3=ask free-text=allow nudges=on stop=none emergency=none calendar=on")
		v.shows(v.post("reset-peer?id=bob", "template", "friend"), `value="never" checked`)
		v.shows(v.post("remove-peer?id=bob"), "No peers yet")
	})
}

const workCalendar = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nBEGIN:VEVENT\r\nUID:1\r\nDTSTART:20000103T090000Z\r\nDTEND:20000103T170000Z\r\n" +
	"RRULE:FREQ=WEEKLY\r\nSUMMARY:Office\r\nEND:VEVENT\r\nEND:VCALENDAR\r\n"

func TestCalendarsAndProposals(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		upload := func(content string) string {
			var body bytes.Buffer
			parts := multipart.NewWriter(&body)
			w.Check(parts.WriteField("name", "Work"))
			file, err := parts.CreateFormFile("file", "work.ics")
			w.Check(err)
			fmt.Fprint(file, content)
			w.Check(parts.Close())
			return v.follow(v.do(http.MethodPost, "add-calendar", &body, "Content-Type", parts.FormDataContentType()))
		}
		v.shows(upload("a shopping list"), `id="problem"`)
		v.shows(upload(workCalendar), "Added Work, with 1 event.")
		v.shows(v.post("set-hours", "hours", "whenever"), `id="problem"`, ">whenever</textarea>")
		v.shows(v.post("set-hours", "hours", "mon-fri 18:00-22:00\r\n\r\nsat,sun 10:00-22:00"), "saved")

		Do(
			bob,
			client.Schedule,
			client.ScheduleRequest{
				Peers: []string{"alice"},
				For:   client.In(time.Hour),
				Title: "Dinner",
				Wait:  Patience,
			},
		)
		v.post("approve?id=" + v.find(v.get("calendar"), `ticket\?id=(.*?)"`))
		w.Check(bob.Approve(bob.Ticket()))
		v.shows(v.post(v.find(v.get("calendar"), `action="(download.*?)"`)), "BEGIN:VCALENDAR", "Dinner")
		v.shows(v.post("remove-calendar?name=Work"), "No calendar yet")
	})
}

func TestARefreshWaitsForNews(t *testing.T) {
	Run(t, 1, func(w *World) {
		alice, bob := w.Couple()
		v := logIn(w, alice)
		after, began := v.find(v.get("conversations"), `data-after="(\d+)"`), protocol.At(time.Now())
		time.AfterFunc(time.Second, func() { bob.Send(alice, "news") })
		v.shows(v.follow(v.do(http.MethodGet, "conversations", nil, "Console-After", after)), "news")
		Equal(w, "it ended with the news", protocol.At(time.Now()) < began.Add(2*time.Second), true)
	})
}
