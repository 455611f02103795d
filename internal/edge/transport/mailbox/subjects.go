package mailbox

import (
	"context"
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/protocol"
)

// Every subject has its sender last, so that a server can hold each client to its own name.
var laneTokens = [...]string{protocol.Ordinary: "inbox", protocol.Emergency: "emergency", protocol.Stop: "stop"}

func mailSubject(to string, lane protocol.Lane, from string) string {
	return "agents." + to + "." + laneTokens[lane] + "." + from
}

func presenceSubject(to, from string) string { return "agentd.here." + to + "." + from }
func cardSubject(agent string) string        { return "agentd.cards." + agent }
func replyPrefix(agent string) string        { return "agentd.reply." + agent }

// sender returns who a subject says that its message is from.
func sender(subject string) (from protocol.ID, ok bool) {
	ok = from.UnmarshalText([]byte(subject[strings.LastIndexByte(subject, '.')+1:])) == nil
	return from, ok
}

const cardStream, consumerName = "AGENTD_CARDS", "agentd"

func streamName(agent protocol.ID, lane protocol.Lane) string {
	return "AGENTD_" + strings.ToUpper(laneTokens[lane]) + "_" + agent.String()
}

// Permissions returns the subjects that an agent needs once it has been provisioned.
func Permissions(agent protocol.ID) (publish, subscribe []string) {
	id := agent.String()
	publish = []string{
		presenceSubject("*", id),
		cardSubject(id),
		"$JS.API.STREAM.INFO." + cardStream,
		"$JS.API.STREAM.MSG.GET." + cardStream,
	}
	subscribe = []string{presenceSubject(id, "*"), replyPrefix(id) + ".>"}
	for _, lane := range protocol.Lanes {
		consumer := streamName(agent, lane) + "." + consumerName
		publish = append(
			publish,
			mailSubject("*", lane, id),
			"$JS.API.CONSUMER.INFO."+consumer,
			"$JS.API.CONSUMER.MSG.NEXT."+consumer,
			"$JS.API.CONSUMER.RESET."+consumer,
			"$JS.ACK."+consumer+".>",
			"$JS.ACK.*.*."+consumer+".>",
		)
		subscribe = append(subscribe, mailSubject(id, lane, "*"))
	}
	return publish, subscribe
}

// Quota is the bytes that an agent's mailbox holds on each lane. Past it new
// mail is dropped, so that nobody can push out a halt. That loses nothing: a sender keeps a message until its receipt.
var Quota = [...]int64{protocol.Ordinary: 64 << 20, protocol.Emergency: 8 << 20, protocol.Stop: 8 << 20}

// Provision makes an agent's mailbox and the registry, where they are missing.
// Each lane has a stream, so that no backlog can push out a stop.
func Provision(ctx context.Context, js jetstream.JetStream, agent protocol.ID) error {
	for _, lane := range protocol.Lanes {
		stream, err := ensure(ctx, js, jetstream.StreamConfig{
			Name:      streamName(agent, lane),
			Subjects:  []string{mailSubject(agent.String(), lane, "*")},
			Retention: jetstream.WorkQueuePolicy,
			Discard:   jetstream.DiscardNew,
			MaxBytes:  Quota[lane],
			MaxAge:    protocol.MaxAge,
		})
		if err == nil {
			_, err = stream.CreateOrUpdateConsumer(
				ctx,
				jetstream.ConsumerConfig{Durable: consumerName, AckWait: ackWait},
			)
		}
		if err != nil {
			return err
		}
	}
	_, err := ensure(ctx, js, jetstream.StreamConfig{
		Name:              cardStream,
		Subjects:          []string{cardSubject("*")},
		MaxMsgsPerSubject: 1,
		MaxMsgSize:        protocol.MaxHandshake,
		MaxBytes:          32 << 20,
	})
	return err
}

// ensure keeps three copies on a cluster that has the servers for it.
func ensure(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := js.Stream(ctx, config.Name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	if js.Conn().ConnectedClusterName() != "" {
		// Only the cluster knows its size: a server may name the others to its clients late, or never.
		replicated := config
		replicated.Replicas = 3
		stream, err := js.CreateStream(ctx, replicated)
		if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
			return stream, err
		}
	}
	return js.CreateStream(ctx, config)
}

// Remove deletes an agent's mailbox and its card.
func Remove(ctx context.Context, js jetstream.JetStream, agent protocol.ID) error {
	cards, err := js.Stream(ctx, cardStream)
	if err == nil {
		err = cards.Purge(ctx, jetstream.WithPurgeSubject(cardSubject(agent.String())))
	}
	for _, lane := range protocol.Lanes {
		err = errors.Join(err, js.DeleteStream(ctx, streamName(agent, lane)))
	}
	return err
}

// Waiting returns the bytes in an agent's mailbox.
func Waiting(ctx context.Context, js jetstream.JetStream, agent protocol.ID) (size uint64) {
	for _, lane := range protocol.Lanes {
		if stream, err := js.Stream(ctx, streamName(agent, lane)); err == nil {
			size += stream.CachedInfo().State.Bytes
		}
	}
	return size
}
