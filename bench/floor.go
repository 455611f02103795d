package main

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"

	"go.etcd.io/bbolt"
)

const (
	floorCalls = 2000
	// floorTarget is how many times the floor a lone message aims to stay within.
	floorTarget = 1.5
)

// floorSuite times a lone message, in turns with the least that its promises could cost.
func floorSuite(ctx context.Context, h *harness) error {
	p, err := h.startPair(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	f, err := openFloor(p.dir)
	if err != nil {
		return err
	}
	defer f.close()
	text := h.texts.take(1)[0]
	medians, err := inTurns(floorCalls,
		func() error { return p.sendOne(ctx, text) },
		bothSides(func(side int) error { return f.commit(side, text) }),
		bothSides(func(int) error { return f.sign(text) }),
		func() error { return f.roundTrip(text) })
	if err != nil {
		return err
	}
	floor := medians[1] + medians[2] + medians[3]
	ratio := medians[0].Seconds() / floor.Seconds()
	printTable(
		[]string{"two synced commits", milliseconds(medians[1])},
		[]string{"two signatures, with their checks", milliseconds(medians[2])},
		[]string{"one round trip", milliseconds(medians[3])},
		[]string{"the floor", milliseconds(floor)},
		[]string{
			"a send on the socket, until its receipt",
			milliseconds(medians[0]),
			fmt.Sprintf("%.2fx", ratio),
			verdict(fmt.Sprintf("target %vx", floorTarget), ratio <= floorTarget),
		},
	)
	fmt.Printf("\nMedians of %d turns.\n", floorCalls)
	return nil
}

// A floor is two bare stores, a key, and an echo on loopback.
type floor struct {
	stores [2]*bbolt.DB
	key    ed25519.PrivateKey
	conn   net.Conn
}

func openFloor(dir string) (f *floor, err error) {
	f = &floor{key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	for i := range f.stores {
		if f.stores[i], err = bbolt.Open(filepath.Join(dir, fmt.Sprint("floor", i)), 0o600, nil); err != nil {
			return nil, err
		}
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer l.Close()
	if f.conn, err = net.Dial("tcp", l.Addr().String()); err != nil {
		return nil, err
	}
	echo, err := l.Accept()
	if err != nil {
		return nil, err
	}
	go func() {
		defer echo.Close()
		_, _ = io.Copy(echo, echo)
	}()
	return f, nil
}

func (f *floor) close() { _ = errors.Join(f.conn.Close(), f.stores[0].Close(), f.stores[1].Close()) }

// commit appends text, and nothing else, to one of the stores.
func (f *floor) commit(store int, text string) error {
	return f.stores[store].Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists([]byte("messages"))
		if err != nil {
			return err
		}
		return b.Put(fmt.Appendf(nil, "%012d", tx.ID()), []byte(text))
	})
}

func (f *floor) sign(text string) error {
	if !ed25519.Verify(f.key.Public().(ed25519.PublicKey), []byte(text), ed25519.Sign(f.key, []byte(text))) {
		return errors.New("a signature failed its check")
	}
	return nil
}

func (f *floor) roundTrip(text string) error {
	if _, err := io.WriteString(f.conn, text); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, f.conn, int64(len(text)))
	return err
}

// bothSides returns a call that does step for the sender, and then for the receiver.
func bothSides(step func(side int) error) func() error {
	return func() error {
		if err := step(0); err != nil {
			return err
		}
		return step(1)
	}
}
