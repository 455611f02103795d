package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/internal/edge/config"
	"agentd/internal/edge/web"
	"agentd/internal/face/mcp"
	"agentd/protocol"
)

func (a *app) mcp() *cobra.Command {
	var address, tokenFile string
	var sets []string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the agent's commands as MCP tools",
		Long: "Offer the agent's commands as MCP tools, on standard input and output unless told.\n" +
			"It lists the everyday tools that the agent's layers can use, and one more that reaches the others.\n" +
			"None of a principal's acts can be reached.",
		Example: examples(
			"mcp",
			"mcp --tools everyday,tasks",
			"mcp --http 127.0.0.1:4651 --token-file mcp.token",
		),
		Args: cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			if a.asPrincipal {
				return protocol.Invalid.Errorf("MCP always acts as the agent")
			}
			server, err := mcp.New(a.home, sets)
			if err != nil {
				return err
			}
			defer server.Close()
			ctx, stop := untilStopped(ctx)
			defer stop()
			if address == "" {
				return server.ServeStdio(ctx)
			}
			return a.serveMCP(ctx, server, address, tokenFile)
		}),
	}
	command.Flags().StringSliceVar(
		&sets,
		"tools",
		[]string{mcp.Everyday},
		"the `sets` of tools to list: "+strings.Join(mcp.Sets, ", "),
	)
	command.Flags().StringVar(&address, "http", "", "serve streamable HTTP on this loopback `address` instead")
	command.Flags().StringVar(
		&tokenFile,
		"token-file",
		"",
		"the `file` with the bearer token for --http; it is made if it is missing",
	)
	command.MarkFlagsRequiredTogether("http", "token-file")
	mandateFlag(command)
	return command
}

func (a *app) serveMCP(ctx context.Context, server *mcp.Server, address, tokenFile string) error {
	l, err := web.Listen(ctx, address)
	if err != nil {
		return err
	}
	defer l.Close()
	if _, err := os.Stat(tokenFile); errors.Is(err, fs.ErrNotExist) {
		if err := config.WriteFile(tokenFile, []byte(rand.Text()+"\n")); err != nil {
			return err
		}
	}
	token, err := secretSource{what: "the token", file: tokenFile}.read("")
	if err != nil {
		return err
	}
	say("Serving MCP at http://%s/mcp, for whoever has the token in %s.", l.Addr(), tokenFile)
	return web.Serve(ctx, l, server.Handler(token))
}
