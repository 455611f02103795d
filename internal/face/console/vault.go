package console

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentd/client"
	"agentd/protocol"
	"agentd/tiers"
)

var (
	vaultPage = &page{name: "vault", title: "Vault", load: loadVault}
	factPage  = &page{name: "fact", title: "Fact", section: "vault", still: true, load: loadFact}
)

// A sharing is the part of a form that says who may have a fact.
type sharing struct {
	Tier, Topic, Screen string
	Marks               []string
	Topics              []string
}

// loadSharing starts from f, or from what was chosen in a form that failed.
func loadSharing(v *visit, f tiers.Fact) sharing {
	s := sharing{
		strconv.Itoa(int(f.Tier)),
		f.Topic,
		string(f.Screen),
		strings.Split(tiers.FormatList(f.Emergencies), ","),
		call(v, client.GetPreferences, client.None{}).Topics,
	}
	if v.field("tier") != "" {
		s.Tier, s.Topic, s.Marks = v.field("tier"), v.field("topic"), v.r.PostForm["marks"]
		s.Screen = v.field("screen")
	}
	return s
}

type vaultData struct {
	Facts []client.Fact
	Peers []client.Peer
	// Viewer is the peer through whose eyes the vault is shown, if any, and Urgent
	// what only an emergency would give it.
	Viewer  *client.Peer
	Urgent  []client.Fact
	Sharing sharing
}

func loadVault(v *visit) any {
	d := vaultData{
		Facts: call(v, client.Facts, client.FactsRequest{}), Peers: call(v, client.Peers, client.None{}),
		Sharing: loadSharing(v, tiers.Fact{Tier: protocol.TierConfidential}),
	}
	if name := v.query("peer"); name != "" {
		d.Viewer = new(call(v, client.ShowPeer, client.PeerRequest{Peer: name}))
		terms := tiers.Terms{Template: d.Viewer.Settings, Level: d.Viewer.Level}
		d.Urgent = slices.DeleteFunc(
			d.Facts,
			func(f client.Fact) bool { return !slices.ContainsFunc(f.Emergencies, terms.Contact) },
		)
		d.Facts = call(v, client.Facts, client.FactsRequest{Peer: name})
	}
	return d
}

type factData struct {
	client.Fact
	Sharing sharing
	Peers   []client.Peer
}

// findFact does not read the value, which would be logged as an act.
func findFact(v *visit, name string) (client.Fact, bool) {
	for _, f := range call(v, client.Facts, client.FactsRequest{}) {
		if strings.EqualFold(f.Name, strings.TrimSpace(name)) {
			return f, true
		}
	}
	return client.Fact{}, false
}

func loadFact(v *visit) any {
	f, ok := findFact(v, v.query("name"))
	v.require(ok, "the vault has no such fact")
	return factData{f, loadSharing(v, f.Fact), call(v, client.Peers, client.None{})}
}

func toFact(name, notice string) outcome {
	return outcome{to: factPage, about: url.Values{"name": {name}}, Notice: notice}
}

// addFact leaves it to the daemon to say which names are the same.
func addFact(v *visit) outcome {
	r := factRequest(v, v.field("name"))
	if v.err != nil {
		return outcome{}
	}
	added, err := client.SetFact.Decide(v.r.Context(), v.login.conn, client.Absent, r)
	if protocol.CodeOf(err) == protocol.Stale { // what was typed is still good, under another name
		err = protocol.Invalid.Errorf("%w; open that one to change it", err)
	}
	v.fail(err)
	return stored(outcome{to: vaultPage}, added)
}

func factRequest(v *visit, name string) client.SetFactRequest {
	r := client.SetFactRequest{
		Name:        name,
		Value:       v.field("value"),
		Tier:        v.tier("tier"),
		Topic:       v.field("topic"),
		Emergencies: v.r.PostForm["marks"],
		Screen:      v.field("screen"),
	}
	v.require(
		r.Tier != protocol.TierFamily || r.Topic != "",
		"choose a topic, which says who may have a fact of family context",
	)
	return r
}

// changeFact keeps the value unless a new one was typed. A box that looks empty is.
func changeFact(v *visit) outcome {
	r := factRequest(v, v.query("name"))
	if strings.TrimSpace(r.Value) != "" {
		return stored(toFact(r.Name, ""), decide(v, client.SetFact, r))
	}
	change := client.ChangeFactRequest{
		Name:        r.Name,
		Tier:        r.Tier,
		Topic:       r.Topic,
		Emergencies: &r.Emergencies,
		Screen:      r.Screen,
	}
	return stored(toFact(r.Name, ""), decide(v, client.ChangeFact, change))
}

func stored(o outcome, c client.Changed) outcome {
	o.Notice = fmt.Sprintf("“%s” is saved as %s. %s", c.Name, c.Describe(), c.Screening.Explain())
	return o.consequences(c.Withdrawn, c.Told)
}

func showFact(v *visit) outcome {
	f := call(v, client.GetFact, client.FactRequest{Name: v.query("name")})
	o := toFact(f.Name, "")
	o.Secret = f.Value
	return o
}

func removeFact(v *visit) outcome {
	c := decide(v, client.RemoveFact, client.FactRequest{Name: v.query("name")})
	return outcome{to: vaultPage, Notice: fmt.Sprintf("Removed “%s”.", c.Name)}.consequences(c.Withdrawn, c.Told)
}
