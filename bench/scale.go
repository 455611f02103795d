package main

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// baseline is the size of the small store that the large one is set beside.
const baseline = 1000

// A column is one daemon's figures, each with the label of its row.
type column struct{ labels, values []string }

func (c *column) add(label, value string) {
	c.labels, c.values = append(c.labels, label), append(c.values, value)
}

func scaleSuite(ctx context.Context, h *harness) error {
	var columns []*column
	for _, n := range []int{baseline, h.messages} {
		ends, err := measureScale(ctx, h, n)
		if err != nil {
			return fmt.Errorf("with %s messages: %w", grouped(n), err)
		}
		columns = append(columns, ends...)
	}
	var rows [][]string
	for i, label := range columns[0].labels {
		row := []string{label}
		for _, c := range columns {
			row = append(row, c.values[i])
		}
		rows = append(rows, row)
	}
	printTable(rows...)
	fmt.Printf(
		"\nTimes are medians of %d rounds with a warm page cache, and a command's is that of its whole process.\n",
		h.rounds,
	)
	return nil
}

// measureScale fills a new pair with n messages, and returns a column for each end.
func measureScale(ctx context.Context, h *harness, n int) ([]*column, error) {
	p, err := h.startPair(ctx)
	if err != nil {
		return nil, err
	}
	defer p.close()
	if err := fill(ctx, h, p, n); err != nil {
		return nil, err
	}
	// Both ends are weighed before the commands add messages to either.
	columns := []*column{{}, {}}
	for i, d := range p.daemons() {
		if err := columns[i].weigh(d, n); err != nil {
			return nil, err
		}
	}
	for i, d := range p.daemons() {
		progress("timing the %s", d.name)
		if err := columns[i].timeRestart(ctx, h, p, d); err != nil {
			return nil, err
		}
		if err := columns[i].timeCommands(ctx, h, d, p.daemons()[1-i]); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (c *column) weigh(d *daemon, messages int) error {
	used, err := diskUsage(d.home)
	c.add("messages", grouped(messages))
	c.add("end", d.name)
	c.add("bytes on disk per message", grouped(used/int64(messages)))
	c.add("anonymous memory, just filled", megabytes(d.process.memory().anonymous))
	return err
}

func (c *column) timeRestart(ctx context.Context, h *harness, p *pair, d *daemon) error {
	took, err := h.medianTime(func() (time.Duration, error) {
		d.stop()
		return timed(func() error { return d.start(ctx) })
	})
	if err != nil {
		return err
	}
	err = p.awaitConnected(ctx)
	c.add("ready after a restart", milliseconds(took))
	c.add("anonymous memory, restarted", megabytes(d.process.memory().anonymous))
	return err
}

func (c *column) timeCommands(ctx context.Context, h *harness, d, peer *daemon) error {
	for _, command := range []struct{ words, operands []string }{
		{words: []string{"status"}},
		{words: []string{"inbox"}},
		{words: []string{"send"}, operands: []string{peer.name, h.texts.take(1)[0]}},
		{words: []string{"log"}},
		{words: []string{"log", "--grep", absentWord}},
		{words: []string{"audit", "verify"}},
	} {
		took, err := h.medianTime(func() (time.Duration, error) {
			return timeCommand(d.command(ctx, slices.Concat(command.words, command.operands)...))
		})
		if err != nil {
			return err
		}
		c.add("agentd "+strings.Join(command.words, " "), milliseconds(took))
	}
	c.add("anonymous memory, after those", megabytes(d.process.memory().anonymous))
	return nil
}

// diskUsage counts allocated blocks, since a store grows its file ahead of need.
func diskUsage(dir string) (bytes int64, err error) {
	const blockSize = 512
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		if err == nil {
			err = syscall.Lstat(path, &stat)
		}
		bytes += stat.Blocks * blockSize
		return err
	})
	return bytes, err
}
