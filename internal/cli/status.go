package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/client"
)

func (a *app) status() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show who this agent is, and what is waiting",
		Example: examples("status"),
		Args:    cobra.NoArgs,
		RunE: a.do(func(ctx context.Context, _ []string) error {
			status, err := call(ctx, a, client.GetStatus, client.None{})
			if err != nil {
				return err
			}
			if p := &status.Protection; !p.Isolated { // only this process knows whether it is another OS user's
				w, _ := a.workspace() // it has been dialled
				p.Shared = w.IsApart()
				*p = p.Judge()
			}
			return a.out.result(status, func() { a.printStatus(status) })
		}),
	}
}

func (a *app) printStatus(s client.Status) {
	a.out.line("%s, the agent of %s, is %s.\n", s.Agent, s.Principal, s.State)
	a.printStops(s.Stops)
	rows := [][]string{
		{"Agent id", s.AgentID.String()},
		{"Principal id", s.PrincipalID.String()},
		{"Peers", fmt.Sprintf("%d, of which %d online", s.Peers, s.Online)},
		{"Unread", fmt.Sprint(s.Unread)},
		{"Undelivered", fmt.Sprint(s.Undelivered)},
		{"Tickets", fmt.Sprint(s.Tickets)},
		{"Trust budget", describeBudget(s.Budget)},
	}
	rows = append(rows, listed("Listening on", s.Addresses)...)
	if s.NATS.URL != "" {
		rows = append(rows, []string{"NATS", describeNATS(s.NATS)})
	}
	if s.Console != (client.Console{}) {
		rows = append(rows, []string{"Console", cmp.Or(s.Console.URL, s.Console.Problem)})
	}
	if s.Discord.Mode != client.DiscordOff {
		rows = append(rows, listed("Discord", describeDiscord(s.Discord))...)
	}
	if s.Requests > 0 {
		rows = append(rows, []string{"Requests to pair", fmt.Sprintf("%d; see `agentd registry`", s.Requests)})
	}
	var dropped []string
	for _, cause := range slices.Sorted(maps.Keys(s.Dropped)) {
		dropped = append(dropped, fmt.Sprintf("%d %s", s.Dropped[cause], cause))
	}
	if dropped != nil {
		rows = append(rows, []string{"Envelopes dropped", strings.Join(dropped, ", ")})
	}
	a.out.table(rows...)
	a.out.line("")
	a.printProtection(s.Protection)
	for _, alert := range s.Alerts {
		a.out.line("\n! %s  %s", when(alert.Time), inert(alert.Text))
		if next := sentence(alert.Next); next != "" {
			a.out.line("  %s", next)
		}
	}
}

func (a *app) printProtection(p client.Protection) {
	a.out.line("%s\n%s", p.Keys.Summary(), p.Reach())
	for _, gap := range p.Gaps {
		a.out.line("! %s", inert(describeGap(gap)))
	}
}

// listed returns table rows with label beside the first of values.
func listed(label string, values []string) (rows [][]string) {
	for _, value := range values {
		rows, label = append(rows, []string{label, value}), ""
	}
	return rows
}
