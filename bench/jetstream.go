package main

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// JetStream's ways of sending a batch.
const (
	asyncStyle  = "async"  // publish all, then wait for each acknowledgement
	atomicStyle = "atomic" // the server stages all, and acknowledges the commit
)

const subject = "messages"

// listenJetStream starts a broker that syncs each write before it acknowledges it.
func listenJetStream() (address string, err error) {
	s, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT,
		JetStream: true, StoreDir: "store", SyncAlways: true,
		NoLog: true, NoSigs: true,
	})
	if err != nil {
		return "", err
	}
	s.Start()
	if !s.ReadyForConnections(patience) {
		return "", errors.New("the broker did not start")
	}
	return s.ClientURL(), nil
}

// jetStreamInstance publishes to a stream on disk. All callers share one connection.
type jetStreamInstance struct {
	server *server
	style  string
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
}

func startJetStream(ctx context.Context, h *harness, style string) (instance, error) {
	s, err := h.startServer(ctx, jetStreamName)
	if err != nil {
		return nil, err
	}
	j := &jetStreamInstance{server: s, style: style}
	if err := j.connect(ctx); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *jetStreamInstance) connect(ctx context.Context) (err error) {
	if j.conn, err = nats.Connect(j.server.address, nats.NoReconnect()); err != nil {
		return err
	}
	if j.js, err = jetstream.New(j.conn, jetstream.WithPublishAsyncMaxPending(maxBatch*maxBatchCallers)); err != nil {
		return err
	}
	j.stream, err = j.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: subject, Storage: jetstream.FileStorage, AllowAtomicPublish: j.style == atomicStyle,
	})
	return err
}

func (j *jetStreamInstance) send(ctx context.Context, texts []string) error {
	switch j.style {
	case asyncStyle:
		return j.sendAsync(ctx, texts)
	case atomicStyle:
		return j.sendAtomic(ctx, texts)
	}
	_, err := j.js.Publish(ctx, subject, []byte(texts[0]))
	return err
}

func (j *jetStreamInstance) sendAsync(ctx context.Context, texts []string) (err error) {
	futures := make([]jetstream.PubAckFuture, len(texts))
	for i, text := range texts {
		if futures[i], err = j.js.PublishAsync(subject, []byte(text)); err != nil {
			return err
		}
	}
	for _, future := range futures {
		select {
		case <-future.Ok():
		case err := <-future.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// sendAtomic sets the batch headers itself, since nats.go has no call for it.
func (j *jetStreamInstance) sendAtomic(ctx context.Context, texts []string) error {
	id, last := rand.Text(), len(texts)-1
	message := func(i int) *nats.Msg {
		return &nats.Msg{Subject: subject, Data: []byte(texts[i]), Header: nats.Header{
			natsserver.JSBatchId:  {id},
			natsserver.JSBatchSeq: {strconv.Itoa(i + 1)},
		}}
	}
	for i := range last {
		if err := j.conn.PublishMsg(message(i)); err != nil {
			return err
		}
	}
	commit := message(last)
	commit.Header.Set(natsserver.JSBatchCommit, "1")
	_, err := j.js.PublishMsg(ctx, commit)
	return err
}

func (j *jetStreamInstance) received(ctx context.Context) (int, error) {
	info, err := j.stream.Info(ctx)
	if err != nil {
		return 0, err
	}
	return int(info.State.Msgs), nil
}

func (j *jetStreamInstance) close() {
	if j.conn != nil {
		j.conn.Close()
	}
	j.server.close()
}
