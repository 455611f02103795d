package mirror

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"agentd/client"
	"agentd/internal/core/api"
	"agentd/internal/edge/store"
	"agentd/internal/state/journal"
	"agentd/internal/state/peers"
	"agentd/protocol"
	"agentd/transcripts"
)

const (
	// burst is the most entries that are told one by one. More are only counted.
	burst = 40
	// maxPosts is how many posts have their states kept up to date.
	maxPosts = 50
	// patience is how long something waits for an offline peer before its principal is told.
	patience = 10 * time.Minute
)

// A post is a message in the channel in which a state may yet change. It keeps
// no text, so that what is erased from the log is not left here.
type post struct {
	ID    string        `json:"id"`
	Marks []client.Mark `json:"marks"`
}

func (m *Mirror) feed(ctx context.Context, _ *api.Caller, r client.FeedRequest) (client.Feed, error) {
	return poll(ctx, m.db, r.Wait, func(tx *store.Tx) (client.Feed, bool) {
		p := m.project(tx)
		feed := client.Feed{Lines: p.lines(), Edits: p.edits(), Reminders: p.reminders()}
		return feed, len(feed.Lines)+len(feed.Edits)+len(feed.Reminders) > 0
	})
}

// A strand is what a burst is counted by.
type strand struct {
	peer   protocol.ID
	event  transcripts.Event
	action client.Action
}

// lines returns what follows the cursor.
func (p *projection) lines() (lines []client.Line) {
	from := cursor(p.tx, channelCursor)
	next, strands := from, map[strand]client.Mark{}
	var marks []client.Mark
	for row := range journal.From(p.tx, from) {
		if next = row.Index + 1; next > from+scanPage {
			next--
			break
		}
		entry, _ := row.Entry() // a damaged one has no event
		if s := (strand{entry.Peer, entry.Event, p.action(row.Index, entry)}); s.action != "" {
			strands[s] = client.Mark{Index: row.Index, Count: strands[s].Count + 1}
			if len(marks) <= burst {
				marks = append(marks, client.Mark{Index: row.Index, Count: 1})
			}
		}
	}
	if len(marks) == 0 {
		p.skip(channelCursor, from, next)
		return nil
	}
	collapsed := len(marks) > burst
	if collapsed {
		marks = slices.SortedFunc(
			maps.Values(strands),
			func(a, b client.Mark) int { return cmp.Compare(a.Index, b.Index) },
		)
	}
	for _, mark := range marks {
		l, _ := p.line(mark.Index, mark.Count)
		if l.Next = mark.Index + 1; collapsed {
			l.Next = from // the strands are interleaved, so none is done until all are
		}
		lines = append(lines, l)
	}
	lines[len(lines)-1].Next = next
	return lines
}

func unsettled(mark client.Mark) bool {
	return mark.State == protocol.Queued || mark.State == protocol.Delivered
}

func (p *projection) moved(mark client.Mark) bool {
	if !unsettled(mark) {
		return false
	}
	entry, err := journal.At(p.tx, mark.Index).Entry()
	return err == nil && p.state(entry.Message) != mark.State
}

// edits leaves a post as it is if one of its lines may no longer be shown.
func (p *projection) edits() (edits []client.Post) {
	posts, _ := p.posts.Get(p.tx, own)
	for _, post := range posts {
		if !slices.ContainsFunc(post.Marks, p.moved) {
			continue
		}
		edit := client.Post{ID: post.ID}
		for _, mark := range post.Marks {
			if l, shown := p.line(mark.Index, mark.Count); shown {
				edit.Lines = append(edit.Lines, l)
			}
		}
		if len(edit.Lines) == len(post.Marks) {
			edits = append(edits, edit)
		}
	}
	return edits
}

func (p *projection) reminders() (due []client.Reminder) {
	for _, id := range p.settings.Peers {
		peer, paired := p.peers.Get(p.tx, id)
		if online, _ := p.links.Presence(id); paired && !online && p.overdue(peer) {
			due = append(
				due,
				client.Reminder{
					Peer:    id,
					From:    party(p.self.Card),
					To:      party(peer.Card),
					Account: peer.Capability.Discord,
					Index:   end(p.tx),
				},
			)
		}
	}
	return due
}

// overdue reports whether something that may be spoken of has waited long for
// peer, and nothing is waiting that did at the last reminder.
func (p *projection) overdue(peer peers.Peer) (overdue bool) {
	const oldest = 16
	reminded := cursor(p.tx, peer.Card.Agent[:])
	for _, ref := range p.courier.Queued(p.tx, peer.ID(), oldest) {
		index := ref.Index(p.tx)
		if index < reminded {
			return false
		}
		// A request has not been declined by a daemon that has yet to see it.
		entry, _ := journal.At(p.tx, index).Entry()
		overdue = overdue ||
			(time.Since(entry.Time.Local()) >= patience && (entry.Kind == "ask" || entry.Kind == "claim" || !p.hidden(index, entry)))
	}
	return overdue
}

func (m *Mirror) posted(_ context.Context, _ *api.Caller, r client.Posted) (client.None, error) {
	return client.None{}, m.db.Update(func(tx *store.Tx) error {
		if r.Reminder != nil {
			setCursor(tx, r.Reminder.Peer[:], r.Reminder.Index)
			return nil
		}
		setCursor(tx, channelCursor, r.Next)
		posts, _ := m.posts.Get(tx, own)
		posts = slices.DeleteFunc(slices.Clone(posts), func(p post) bool { return p.ID == r.Post })
		if r.Post != "" && slices.ContainsFunc(r.Marks, unsettled) {
			posts = append(posts, post{r.Post, r.Marks})
		}
		m.posts.Put(tx, own, posts[max(0, len(posts)-maxPosts):])
		return nil
	})
}

// forgetPosts is for when whoever posts next may be unable to edit them.
func (m *Mirror) forgetPosts(tx *store.Tx) {
	m.posts.Delete(tx, own)
	forgetNotices(tx)
}
