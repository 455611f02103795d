package alerts

import (
	"time"

	"agentd/internal/edge/store"
	"agentd/protocol"
)

// shownPrivately is longer than [shown], since the principal sees such an alert only when they have logged in.
const shownPrivately = 31 * 24 * time.Hour

// RaisePrivate stores an alert that the agent must not learn of. It is kept out of the log, which the agent can read.
func (a *Alerts) RaisePrivate(tx *store.Tx, kind, subject, text string) {
	a.private.Put(tx, []byte(kind+subject), Alert{Time: protocol.At(time.Now()), Kind: kind, Text: text})
}

// Private returns the alerts of the last month that only the principal may see.
func (a *Alerts) Private(tx *store.Tx) (recent []Alert) {
	for _, alert := range a.private.All(tx) {
		if alert.Time.Add(shownPrivately) > protocol.At(time.Now()) {
			recent = append(recent, alert)
		}
	}
	return recent
}
