package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agentd/client"
)

// A household is the cast of the scripts. Alice has the store that is measured,
// and a worker. Bob is her peer, and Carol a stranger at first.
type household struct {
	player
	h              *harness
	stored         int
	toBob, toAlice *pair
	hub            *hubProcess
}

func (home *household) setUp(ctx context.Context) error {
	if err := home.cast(ctx); err != nil {
		return err
	}
	alice, bob := home.actors["alice"].daemon, home.actors["bob"].daemon
	home.toBob, home.toAlice = &pair{sender: alice, receiver: bob}, &pair{sender: bob, receiver: alice}
	if err := home.h.introduce(ctx, alice, bob); err != nil {
		return err
	}
	if err := home.startHub(ctx); err != nil {
		return err
	}
	if err := fill(ctx, home.h, home.toBob, home.stored/2); err != nil {
		return err
	}
	return fill(ctx, home.h, home.toAlice, home.stored-home.stored/2)
}

// cast starts the actors, in a directory with the files that the scripts name.
func (home *household) cast(ctx context.Context) error {
	dir, err := os.MkdirTemp(home.h.dir, "")
	if err != nil {
		return err
	}
	home.actors = map[string]*actor{}
	home.variables = map[string]string{
		"absent": absentWord, "middle": fmt.Sprint(home.stored / 2), "passphrase": home.h.passphraseFile(),
		"today": time.Now().Format(time.RFC3339), "next_week": time.Now().AddDate(0, 0, 7).Format(time.RFC3339),
	}
	for _, name := range []string{"alice", "bob", "carol"} {
		d, err := home.h.startDaemon(ctx, dir, name, false)
		if err != nil {
			return err
		}
		a := &actor{daemon: d, h: home.h, dir: dir}
		home.actors[name] = a
		if a.tap, err = startTap(ctx, d); err != nil {
			return err
		}
	}
	worker := *home.actors["alice"]
	worker.worker = true
	home.actors["worker"] = &worker
	if err := os.WriteFile(filepath.Join(dir, "decade.ics"), decade(), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "aunt.toml"), []byte("name = 'aunt'\nfrom = 'friend'\n"), 0o600)
}

// startHub leaves a code to join it with in $alice_hub and $carol_hub.
func (home *household) startHub(ctx context.Context) (err error) {
	if home.hub, err = home.h.startHub(ctx); err != nil {
		return err
	}
	for _, name := range []string{"alice_hub", "carol_hub"} {
		invitation, err := home.hub.invite(ctx)
		if err != nil {
			return err
		}
		home.variables[name] = invitation.Code
	}
	return nil
}

func (home *household) close() {
	for _, a := range home.actors {
		a.hangUp()
		a.close()
	}
	if home.hub != nil {
		home.hub.close()
	}
}

func (home *household) playScene(ctx context.Context, s scene) error {
	home.texts = newCorpus(s.size)
	if s.prepare != nil {
		if err := s.prepare(home, ctx); err != nil {
			return err
		}
	}
	for round := 0; round < home.h.rounds && (round == 0 || !s.once); round++ {
		if err := home.play(ctx, s.script); err != nil {
			return err
		}
		home.actors["worker"].hangUp() // each round grants it a new mandate
	}
	return nil
}

// fillPage leaves Alice's inbox, and the end of her log, with one page of the scene's texts.
func (home *household) fillPage(ctx context.Context) error {
	if err := home.emptyInbox(ctx); err != nil {
		return err
	}
	return home.toAlice.deliver(ctx, home.texts, client.DefaultLimit)
}

func (home *household) emptyInbox(ctx context.Context) error {
	unread, err := home.toAlice.received(ctx)
	if err != nil {
		return err
	}
	return acknowledge(ctx, home.toAlice.receiver, unread)
}

func (home *household) leaveUnread(ctx context.Context) error {
	if err := home.emptyInbox(ctx); err != nil {
		return err
	}
	return home.toAlice.deliver(ctx, home.texts, home.stored/10)
}

func (home *household) leaveUndelivered(ctx context.Context) error {
	home.toBob.receiver.stop()
	return home.toBob.queue(ctx, home.texts, home.stored/10)
}
