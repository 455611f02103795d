package link

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"agentd/handshake"
	"agentd/identity"
	"agentd/internal/edge/store"
	"agentd/internal/state/peers"
	"agentd/protocol"
)

// An OpenInvite is a code that can still be used.
type OpenInvite struct {
	ID, Template string
	Expires      protocol.Time

	name protocol.Bytes
}

// InviteID returns what people call the invite with that secret. It is of no use for pairing.
func InviteID(secret handshake.Secret) string { return hex.EncodeToString(secret.Name()[:4]) }

// OpenInvites returns the codes that can still be used, the first to expire first.
func (l *Links) OpenInvites(tx *store.Tx) (open []OpenInvite) {
	for _, i := range l.invites.All(tx) {
		if !i.Spent && i.Principal.IsZero() && protocol.At(time.Now()) <= i.Expires {
			open = append(open, OpenInvite{InviteID(i.Secret), i.Template.Name, i.Expires, i.Secret.Name()})
		}
	}
	slices.SortStableFunc(open, func(a, b OpenInvite) int { return cmp.Compare(a.Expires, b.Expires) })
	return open
}

// CancelInvite makes a code useless, also for a handshake that has begun with it.
func (l *Links) CancelInvite(tx *store.Tx, i OpenInvite) { l.invites.Delete(tx, i.name) }

// errBarred reads like any used invite to the other side, who need not learn that they were removed.
var errBarred = fmt.Errorf("an invite from before a removal: %w", handshake.UsedInvite)

// bar keeps a peer that is being removed from coming back by an invite that exists already.
func (l *Links) bar(tx *store.Tx, id protocol.ID) {
	peer, _ := l.peers.Get(tx, id)
	var unspent []invite
	for _, i := range l.invites.All(tx) {
		if !i.Spent && i.Principal.IsZero() {
			unspent = append(unspent, i)
		}
	}
	for _, i := range unspent { // also the expired ones, since a clock can go back
		i.Barred = append(slices.Clone(i.Barred), id, peer.Card.Principal)
		l.invites.Put(tx, i.Secret.Name(), i)
	}
}

// bars reports whether the agent on card may not use i. Removed says whether it is a former peer.
func (i invite) bars(card identity.Card, removed bool) bool {
	if i.Principal.IsZero() && i.Made == 0 && removed {
		return true // nothing says which came first
	}
	return slices.Contains(i.Barred, card.Agent) || slices.Contains(i.Barred, card.Principal)
}

// alertBarred tells the principal that somebody whom they removed holds one of their codes.
func (l *Links) alertBarred(card identity.Card) error {
	return l.db.Update(func(tx *store.Tx) error {
		for _, former := range l.peers.ListEver(tx) {
			// The alert goes by our record, because the card's holder can make up any number of agents.
			if former.Removed && (former.ID() == card.Agent || former.Card.Principal == card.Principal) {
				l.alerts.RaiseAbout(tx, former.ID(), "handshake", "barred",
					"%s, whom you removed, tried to pair again with an earlier invite, and was refused. "+
						"That invite still works for others until you cancel it.", former.Card.PrincipalName)
				break
			}
		}
		return nil
	})
}

// alertKnown tells the principal that one of their invites was used by a present or former peer.
func (l *Links) alertKnown(tx *store.Tx, before peers.Peer, offered string) {
	if before.Removed {
		l.alerts.RaiseAbout(tx, before.ID(), "handshake", "returned",
			"%s, which you had removed, is paired again as %s, by an invite that you made since.",
			before.Whose(), offered)
		return
	}
	l.alerts.RaiseAbout(tx, before.ID(), "handshake", "spare",
		"%s used an invite of yours, as %s, though it was paired already. Its settings stay as they were.",
		before.Whose(), offered)
}
