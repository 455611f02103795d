package negotiation

import (
	"fmt"
	"strings"
	"time"

	"agentd/client"
	"agentd/internal/core/courier"
	"agentd/internal/edge/store"
	"agentd/protocol"
)

// Matter returns how the case with that id stands, for a message that concerns it.
func (d *Table) Matter(tx *store.Tx, id protocol.CaseID) client.Matter {
	c, _ := d.records.Read(tx, id[:]) // a damaged case must not hide the message
	return c.matter()
}

func (c Case) matter() client.Matter {
	unanswered := c.State == client.CaseOpen && !c.Ours && c.Seats[0].Commitment == nil
	return client.Matter{ID: c.about(), State: string(c.State), AwaitsAnswer: unanswered}
}

// explain adds to the two moves that come to the inbox what they do not carry: the
// deadline to an opening, and to an end the subject, the result and our own record of it.
func (g *Rounds[S, V, R]) explain(tx *store.Tx, m move[S, V, R]) courier.Explanation {
	if m.Subject == nil && m.End == "" {
		return courier.Explanation{}
	}
	c, err := g.records.Read(tx, m.Case[:])
	if err != nil {
		return courier.Explanation{}
	}
	lines := []string{m.Describe()}
	if m.End != "" {
		about, result := g.words(c)
		lines = append(lines, strings.TrimSpace(about+"\n"+result))
	}
	if c.State.Final() {
		lines = append(lines, fmt.Sprintf("Outcome: %s. %s", c.State, c.Outcome))
	} else {
		lines = append(lines, "It is open until "+c.Deadline.Local().Format(time.DateTime)+".")
	}
	return courier.Explanation{Text: strings.Join(lines, "\n"), About: c.matter()}
}
