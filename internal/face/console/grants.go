package console

import (
	"fmt"
	"strings"
	"time"

	"agentd/client"
	"agentd/protocol"
	"agentd/tiers"
)

func grantFact(v *visit) outcome {
	r := client.GrantFactRequest{Name: v.query("name"), Peer: v.field("peer")}
	v.require(r.Peer != "", "choose who may have it")
	if lastDay := v.field("last-day"); lastDay != "" {
		day, err := time.ParseInLocation(time.DateOnly, lastDay, time.Local)
		v.require(err == nil, "write the last day like 2027-03-01, or leave it empty")
		r.Until = protocol.At(day.AddDate(0, 0, 1))
	}
	c := decide(v, client.GrantFact, r)
	return toFact(r.Name, fmt.Sprintf("“%s” is granted to %s.", c.Fact, c.Peer)).remark(c.Remark)
}

func revokeFact(v *visit) outcome {
	c := decide(v, client.RevokeFact, client.RevokeFactRequest{Name: v.query("name"), Peer: v.field("peer")})
	o := toFact(v.query("name"), fmt.Sprintf("“%s” is no longer granted to %s.", c.Fact, c.Peer))
	return o.consequences(c.Withdrawn, c.Told).remark(c.Remark)
}

// remark adds r to what o says, with a link to its next step.
func (o outcome) remark(r client.Remark) outcome {
	if r.Text != "" {
		o.Notice, o.Next = o.Notice+" "+r.Text, linkFor(r.Next)
	}
	return o
}

// unclaimable warns of marks for emergencies in which a fact would reach nobody, or returns "".
func unclaimable(conditions []tiers.Condition) string {
	if len(conditions) == 0 {
		return ""
	}
	names := make([]string, len(conditions))
	for i, c := range conditions {
		names[i] = label(c)
	}
	return fmt.Sprintf("Nobody can claim it in this emergency, since no peer is your contact for it: %s.",
		strings.Join(names, ", "))
}
