package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentd/client"
)

const (
	importedFacts = 5000
	targetImport  = 3 * time.Second
)

// An importRound is what one new daemon took.
type importRound struct{ importing, exporting, slowestWrite time.Duration }

// importSuite times the whole commands, with their passphrase, on Tier 4 facts, which cost the most.
func importSuite(ctx context.Context, h *harness) error {
	var facts []client.FactRow
	for _, fact := range newFacts(importedFacts) {
		facts = append(facts, client.FactRow{Name: fact.Name, Value: fact.Value})
	}
	rows := [][]string{{"file", "import", "slowest", "export", "longest wait of another write", ""}}
	for _, name := range []string{"facts.csv", "facts.xlsx"} {
		var imports, exports, writes []time.Duration
		for range h.rounds {
			round, err := measureImport(ctx, h, name, facts)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			imports, exports = append(imports, round.importing), append(exports, round.exporting)
			writes = append(writes, round.slowestWrite)
		}
		rows = append(rows, []string{
			name, milliseconds(median(imports)), milliseconds(slices.Max(imports)), milliseconds(median(exports)),
			milliseconds(median(writes)), verdict(fmt.Sprint("target ", targetImport), median(imports) < targetImport),
		})
	}
	printTable(rows...)
	fmt.Printf("\nMedians of %d rounds, with %s facts at Tier 4.\n", h.rounds, grouped(importedFacts))
	return nil
}

func measureImport(ctx context.Context, h *harness, name string, facts []client.FactRow) (r importRound, err error) {
	d, err := h.startDaemon(ctx, h.dir, "importer", false)
	if err != nil {
		return r, err
	}
	defer d.close()
	path := filepath.Join(d.home, name)
	if err := writeFacts(path, facts); err != nil {
		return r, err
	}
	vault := func(args ...string) (time.Duration, error) {
		began := time.Now()
		_, err := output(d.command(ctx, append(args, "--passphrase-file", h.passphraseFile())...))
		return time.Since(began), err
	}
	conn, err := h.dialAsPrincipal(ctx, d)
	if err != nil {
		return r, err
	}
	defer conn.Close()
	probing, stop := context.WithCancel(ctx)
	slowest := make(chan time.Duration, 1)
	go func() { slowest <- slowestWrite(probing, conn) }()
	r.importing, err = vault("vault", "import", path, "--yes")
	stop()
	r.slowestWrite = <-slowest
	if err != nil {
		return r, err
	}
	r.exporting, err = vault("vault", "export", filepath.Join(d.home, "exported-"+name))
	return r, err
}

func writeFacts(path string, facts []client.FactRow) error {
	var file bytes.Buffer
	if err := client.WriteFacts(&file, path, facts); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o600)
}

// slowestWrite makes a small write every few milliseconds until ctx ends, and returns the longest that one took.
func slowestWrite(ctx context.Context, principal *client.Conn) (slowest time.Duration) {
	for ctx.Err() == nil {
		began := time.Now()
		_, _ = client.SetClearance.Call(ctx, principal, client.ClearanceRequest{Tier: 2}) // the last is cancelled
		slowest = max(slowest, time.Since(began))
		time.Sleep(10 * time.Millisecond)
	}
	return slowest
}
