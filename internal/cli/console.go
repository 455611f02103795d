package cli

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"agentd/client"
	"agentd/protocol"
)

func (a *app) console() *cobra.Command {
	return &cobra.Command{
		Use:     "console",
		Short:   "Open the web console, to watch and decide in a browser",
		Example: examples("console"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			status, err := call(ctx, a, client.GetStatus, client.None{})
			if err != nil {
				return err
			}
			c := status.Console
			if c.URL == "" {
				return protocol.Failed.Errorf(
					"there is no console: %s",
					cmp.Or(c.Problem, "it is turned off in agentd.toml"),
				)
			}
			return a.out.result(c, func() {
				a.out.line("%s", c.URL)
				if isTerminal(os.Stdout) {
					browse(c.URL)
				}
			})
		}),
	}
}

// browse asks the desktop to open url. With no desktop, the printed address has to do.
func browse(url string) {
	opener := exec.Command("xdg-open", url)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", url)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	if opener.Start() == nil {
		_ = opener.Process.Release()
	}
}
