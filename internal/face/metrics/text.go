package metrics

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"agentd/internal/edge/config"
	"agentd/protocol"
	"agentd/safetystop"
)

// String returns r in Prometheus's text format. Every label is one of the
// program's own words, so none can carry a name or content.
func (r reading) String() string {
	var p page
	p.family("agentd_build_info", "gauge", "The version of agentd, as a label.")
	p.labelled("version", config.Version(), 1)
	p.gauge("agentd_start_time_seconds", "When the daemon started.", seconds(r.Started))
	p.family("agentd_state", "gauge", "1 for the state that the agent is in.")
	for _, state := range safetystop.States {
		p.labelled("state", string(state), one(state == r.State))
	}
	p.gauge("agentd_unread_messages", "Items in the inbox that the agent has not acknowledged.", r.Unread)
	p.gauge("agentd_undelivered_messages", "Messages that await a receipt.", r.Undelivered)
	p.gauge("agentd_open_tickets", "Decisions that await the principal.", r.Tickets)
	p.gauge("agentd_recent_alerts", "Alerts of the last day.", len(r.Alerts))
	p.gauge("agentd_peers", "Paired agents.", r.Peers)
	p.gauge("agentd_online_peers", "Paired agents whose daemon is online.", r.Online)
	if r.Budget.Mode != safetystop.Off {
		p.gauge("agentd_budget_credits", "What is left of the trust budget.", r.Budget.Credits)
	}
	if r.NATS.URL != "" {
		p.gauge("agentd_nats_connected", "1 while the hub or NATS server is connected.", one(r.NATS.Connected))
	}
	p.gauge("agentd_last_backup_time_seconds", "When the last backup was made, or 0.", seconds(r.backups.Last))
	p.family("agentd_dropped_envelopes_total", "counter", "Envelopes dropped since the daemon started.")
	for _, cause := range slices.Sorted(maps.Keys(r.Dropped)) {
		p.labelled("cause", cause, int(r.Dropped[cause]))
	}
	p.gauge("go_goroutines", "Number of goroutines that currently exist.", runtime.NumGoroutine())
	return p.String()
}

type page struct {
	strings.Builder
	name string // of the latest family
}

func (p *page) family(name, kind, help string) {
	p.name = name
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (p *page) gauge(name, help string, value int) {
	p.family(name, "gauge", help)
	fmt.Fprintf(p, "%s %d\n", name, value)
}

// labelled quotes as Go does, which for printable ASCII is as Prometheus does.
func (p *page) labelled(label, word string, value int) {
	fmt.Fprintf(p, "%s{%s=%q} %d\n", p.name, label, word, value)
}

func seconds(t protocol.Time) int { return int(t.Local().Unix()) }

func one(set bool) int {
	if set {
		return 1
	}
	return 0
}
