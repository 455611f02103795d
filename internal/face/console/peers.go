package console

import (
	"fmt"
	"net/url"
	"strings"

	"agentd/client"
	"agentd/tiers"
)

var (
	peersPage = &page{name: "peers", title: "Peers", load: loadPeers}
	peerPage  = &page{name: "peer", title: "Peer", section: "peers", still: true, load: loadPeer}
)

type peersData struct {
	Peers     []client.Peer
	Invites   []client.OpenInvite
	Templates []string
}

func loadPeers(v *visit) any {
	return peersData{
		Peers:     call(v, client.Peers, client.None{}),
		Invites:   call(v, client.Invites, client.None{}),
		Templates: tiers.Names(call(v, client.GetPreferences, client.None{}).Templates),
	}
}

type peerData struct {
	client.Peer
	Questions []question
	Templates []string
}

func loadPeer(v *visit) any {
	p := call(v, client.ShowPeer, client.PeerRequest{Peer: v.query("id")})
	preferences := call(v, client.GetPreferences, client.None{})
	return peerData{p, questions(p.Settings, preferences.Topics), tiers.Names(preferences.Templates)}
}

func invite(v *visit) outcome {
	i := call(v, client.Invite, client.InviteRequest{Template: v.field("invite-as")})
	notice := fmt.Sprintf("Your invite is ready. It works once, until %s.", when(i.Expires))
	if i.LocalOnly {
		notice += " The other computer must be on the same network as this one."
	}
	return outcome{to: peersPage, Notice: notice, Secret: i.Code}
}

func cancelInvite(v *visit) outcome {
	call(v, client.CancelInvite, client.CancelInviteRequest{ID: v.query("id")})
	return outcome{to: peersPage, Notice: "The invite is cancelled, and its code no longer works."}
}

func join(v *visit) outcome {
	p := call(v, client.Join, client.JoinRequest{Code: v.field("code"), Template: v.field("join-as")})
	return toPeer(p, fmt.Sprintf("You are paired with %s. Now compare the safety number with %s.", p.Name, p.Principal))
}

func toPeer(p client.Peer, notice string) outcome {
	return outcome{to: peerPage, about: url.Values{"id": {p.AgentID.String()}}, Notice: notice}
}

// setPeer changes only the settings that the form names, since a list with
// nothing ticked sends nothing of its own.
func setPeer(v *visit) outcome {
	var settings []string
	for _, key := range v.r.PostForm["setting"] {
		settings = append(settings, key+"="+strings.Join(v.r.PostForm[key], ","))
	}
	return changePeer(v, settings...)
}

func resetPeer(v *visit) outcome { return changePeer(v, "template="+v.field("template")) }

func changePeer(v *visit, settings ...string) outcome {
	n := decide(v, client.SetPeer, client.SetPeerRequest{Peer: v.query("id"), Settings: settings})
	return toPeer(n.Peer, "The settings are saved.").consequences(n.Withdrawn, n.Told).remark(n.Remark)
}

func removePeer(v *visit) outcome {
	n := decide(v, client.RemovePeer, client.PeerRequest{Peer: v.query("id")})
	return outcome{to: peersPage, Notice: fmt.Sprintf("Removed %s.", n.Name)}.consequences(n.Withdrawn, n.Told)
}
