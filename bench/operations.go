package main

import (
	"context"
	"fmt"
	"time"
)

const shortText, longText = 100, 200 << 10

// A scene is a script, and the state in which it is played.
type scene struct {
	title, script string
	size          int  // of $text
	once          bool // it cannot be repeated, or takes too long to
	prepare       func(*household, context.Context) error
}

// scenes are played in order, and each finds the state that the last has left.
var scenes = []scene{
	{"everyday", "everyday", shortText, false, nil},
	{"100 bytes", "texts", shortText, false, (*household).fillPage},
	{"200 KiB", "texts", longText, false, (*household).fillPage},
	{"seldom", "seldom", shortText, true, nil},
	{"a tenth unread", "backlog", shortText, false, (*household).leaveUnread},
	{"and a tenth undelivered", "backlog", shortText, false, (*household).leaveUndelivered},
	{"clearing up", "last", shortText, true, nil},
}

// operationsSuite plays every scene on a small store and on a large one.
func operationsSuite(ctx context.Context, h *harness) error {
	var t timetable
	for store, n := range []int{baseline, h.messages} {
		if err := playScenes(ctx, h, n, &t, store); err != nil {
			return fmt.Errorf("with %s messages: %w", grouped(n), err)
		}
	}
	fmt.Printf(
		"Milliseconds with %s messages stored, and then with %s: medians of %d rounds, unless a scene is played once.\n",
		grouped(baseline),
		grouped(h.messages),
		h.rounds,
	)
	fmt.Println("A command is its whole process, less the check of the passphrase, which is the row unlock.")
	fmt.Println(
		"The socket is from request to reply, without the caller's decoding. A form includes the page that it leads to.",
	)
	t.print()
	return nil
}

func playScenes(ctx context.Context, h *harness, n int, t *timetable, store int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	home := &household{h: h, stored: n}
	defer home.close()
	if err := home.setUp(ctx); err != nil {
		return err
	}
	for _, s := range scenes {
		progress("playing %q", s.title)
		home.note = func(row, face string, took time.Duration) { t.add(place{s.title, row}, face, store, took) }
		if err := home.playScene(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
