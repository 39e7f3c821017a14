package sysview

import (
	"cmp"
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/shards/txn"
)

var proxyColumns = []string{
	"id INT", "address" + shortText, "state" + shortText, "is_this TINYINT", "is_leader TINYINT", "clients INT",
	"calls BIGINT UNSIGNED", "http" + shortText, "gossip" + shortText, "version" + shortText, "started_at DATETIME",
}

// Vitals is a proxy's state and counts.
type Vitals struct {
	// InTouch says that the proxy has its lease, and Draining that it is about to stop.
	InTouch, Draining, Leads bool
	// Peers counts the other proxies that gossip takes to be alive.
	Peers int
	registry.Totals
	txn.Counts
}

// Vitals returns this proxy's state and counts.
func (v *Views) Vitals() Vitals {
	s := v.services
	return Vitals{
		InTouch: s.Member.InTouch(), Draining: v.clients.Draining(), Leads: s.Peers.IsLeader(),
		Peers: s.Peers.Reachable(), Totals: v.clients.Totals(), Counts: s.Transactions.Counts(),
	}
}

func (v *Views) proxyRows(ctx context.Context, _ func(sqlerr.Warning)) (rows [][]any) {
	self := v.services.Peers.Self()
	if self.ID == 0 {
		return nil
	}
	replies := append(v.vitalsTopic.AskOthers(ctx, struct{}{}), cluster.Reply[Vitals]{From: self, Answer: v.Vitals()})
	slices.SortFunc(replies, func(a, b cluster.Reply[Vitals]) int { return cmp.Compare(a.From.ID, b.From.ID) })
	for _, r := range replies {
		var leads, clients, calls any
		if r.Err == nil {
			leads, clients, calls = r.Answer.Leads, r.Answer.Clients, r.Answer.Calls
		}
		p := r.From
		rows = append(rows, []any{
			p.ID, p.Clients, proxyState(r), p.Name == self.Name, leads, clients,
			calls, orNull(p.HTTP), p.Gossip, p.Version, inUTC(p.Started),
		})
	}
	return rows
}

func proxyState(r cluster.Reply[Vitals]) string {
	switch {
	case r.Err != nil && r.From.HasLease:
		return "unreachable"
	case r.Err != nil:
		return "lost"
	case r.Answer.Draining:
		return "draining"
	case !r.Answer.InTouch:
		return "out of touch"
	}
	return "serving"
}
