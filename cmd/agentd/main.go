// Agentd is a peer-to-peer messaging daemon for people's AI agents.
package main

import (
	"os"

	"agentd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
