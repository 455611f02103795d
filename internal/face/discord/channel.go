package discord

import (
	"context"
	"strings"
	"time"

	"agentd/client"
)

// growth is the most that an edit can add to a line: a date and a longer state.
const growth = 32

// mirror keeps the channel up with the log until ctx ends. Each turn makes one
// edit at most, so that what is new does not wait behind them.
func (f *face) mirror(ctx context.Context) {
	c := &caller{site: f.site, pace: pace}
	for ; ctx.Err() == nil; c.rest(ctx) {
		feed := call(ctx, f, client.PartChannel, client.MirrorFeed, longPoll)
		for lines := feed.Lines; len(lines) > 0 && ctx.Err() == nil; {
			n := fitting(lines)
			f.publish(ctx, c, lines[:n])
			lines = lines[n:]
		}
		for _, r := range feed.Reminders {
			f.send(ctx, c, client.PartChannel, c.Channel, reminder(r).once(r.Index))
			call(ctx, f, client.PartChannel, client.MirrorPosted, client.Posted{Reminder: &r})
		}
		if len(feed.Edits) > 0 {
			f.update(ctx, c, feed.Edits[0])
		}
	}
}

// fitting returns how many of lines make one post, with room left for its edits.
func fitting(lines []client.Line) int {
	length := 0
	for i, l := range lines {
		if length += units(sentence(l, false)) + growth; length > maxContent && i > 0 {
			return i
		}
	}
	return len(lines)
}

func compose(lines []client.Line) (m message, marks []client.Mark) {
	sentences := make([]string, len(lines))
	for i, l := range lines {
		sentences[i], marks = sentence(l, time.Since(l.Time.Local()) > late), append(marks, l.Mark)
	}
	return newMessage(strings.Join(sentences, "\n")), marks
}

// publish moves the cursor only once Discord has the post, so an outage or a crash loses nothing.
func (f *face) publish(ctx context.Context, c *caller, lines []client.Line) {
	m, marks := compose(lines)
	id := f.send(ctx, c, client.PartChannel, c.Channel, m.once(marks))
	call(
		ctx,
		f,
		client.PartChannel,
		client.MirrorPosted,
		client.Posted{Post: id, Marks: marks, Next: lines[len(lines)-1].Next},
	)
}

// send posts m until it is taken or ctx ends. If Discord will never take it, as
// when a server's filter objects to a word, a note goes in its place.
func (f *face) send(ctx context.Context, c *caller, part client.Part, channel string, m message) (id string) {
	var replaced bool
	f.persist(ctx, part, func() (err error) {
		if id, err = c.post(ctx, channel, m); hopeless(err) && !replaced {
			const note = "Discord would not take a message here. " +
				"What it was about is in the console, and in `agentd log`."
			m, replaced = newMessage(note).once(m.Nonce), true
			id, err = c.post(ctx, channel, m)
		}
		return err
	})
	if replaced && part == client.PartChannel {
		return "" // an edit would be refused as well
	}
	return id
}

func (f *face) update(ctx context.Context, c *caller, post client.Post) {
	m, marks := compose(post.Lines)
	if !f.amend(ctx, c, client.PartChannel, c.Channel, post.ID, m) {
		marks = nil
	}
	call(ctx, f, client.PartChannel, client.MirrorPosted, client.Posted{Post: post.ID, Marks: marks})
}

// amend edits a message, and reports false if it never can be, as when somebody has deleted it.
func (f *face) amend(ctx context.Context, c *caller, part client.Part, channel, id string, m message) (done bool) {
	f.persist(ctx, part, func() error {
		err := c.edit(ctx, channel, id, m)
		done = err == nil
		if hopeless(err) {
			return nil
		}
		return err
	})
	return done
}
