package main

import "context"

// The names of the systems.
const (
	agentdName    = "agentd"
	a2aName       = "a2a-go"
	jetStreamName = "jetstream"
)

// A system is something whose throughput is measured.
type system struct {
	name string
	// batchStyles names its ways of sending many messages in one call.
	batchStyles []string
	// start returns a new, empty instance. Style is empty for one call per message.
	start func(ctx context.Context, h *harness, style string) (instance, error)
}

var systems = []system{
	{agentdName, []string{"batch"}, startAgentd},
	{a2aName, nil, startA2A},
	{jetStreamName, []string{asyncStyle, atomicStyle}, startJetStream},
}

// An instance is a running system and a client of it.
type instance interface {
	// send returns once the system has confirmed every text. It is called concurrently.
	send(ctx context.Context, texts []string) error
	// received asks the receiving end how many messages it has had.
	received(ctx context.Context) (int, error)
	close()
}

// agentdInstance is two daemons. All callers share one connection to the sender.
type agentdInstance struct {
	*pair
	batched bool
}

func startAgentd(ctx context.Context, h *harness, style string) (instance, error) {
	p, err := h.startPair(ctx)
	if err != nil {
		return nil, err
	}
	return agentdInstance{p, style != ""}, nil
}

func (a agentdInstance) send(ctx context.Context, texts []string) error {
	if a.batched {
		return a.sendBatch(ctx, texts)
	}
	return a.sendOne(ctx, texts[0])
}
