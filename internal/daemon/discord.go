package daemon

import (
	"context"
	"log/slog"
	"net"
	"sync"

	"agentd/client"
	"agentd/identity"
	"agentd/internal/core/api"
	"agentd/internal/face/discord"
)

// discordFace joins the mirror to its face, by the only connection that has the delegate's role.
type discordFace struct {
	table *api.Table
	dial  discord.Dial
	log   *slog.Logger
}

func (f discordFace) Check(access client.DiscordAccess) error { return discord.Check(access) }

func (f discordFace) Greet(ctx context.Context, access client.DiscordAccess, self client.Party, account string) error {
	return discord.Greet(ctx, access, f.dial, self, account)
}

func (f discordFace) Run(ctx context.Context, access client.DiscordAccess, by identity.Authority) {
	ours, theirs := net.Pipe()
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() { f.table.ServeDelegate(ctx, ours, by) })
	conn := client.NewConn(theirs)
	defer conn.Close()
	discord.Run(ctx, conn, access, f.dial, f.log)
}
