package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
)

func init() {
	reports["nodes"] = report{[]string{
		"address" + shortText, "state" + shortText, "is_home TINYINT", "buckets INT", "version" + shortText,
		"ping_ms DECIMAL(12,3)", "connections INT", "in_use INT", "since DATETIME", "error" + longText,
	}, (*Engine).nodeRows}
	reports["proxies"] = report{[]string{
		"id INT", "address" + shortText, "state" + shortText, "is_this TINYINT", "is_leader TINYINT", "clients INT",
		"calls BIGINT UNSIGNED", "http" + shortText, "gossip" + shortText, "version" + shortText, "started_at DATETIME",
	}, (*Engine).proxyRows}
}

// NodeStates returns how each node looks from this proxy, the home node first.
func (e *Engine) NodeStates() []shards.NodeState { return e.Nodes.States() }

func (e *Engine) nodeRows(context.Context, func(sqlerr.Warning)) (rows [][]any) {
	buckets := map[int]int{}
	for _, owner := range e.Catalog.Snapshot().Owners {
		buckets[owner]++
	}
	for i, node := range e.NodeStates() {
		var version, ping, failure any
		state := "up"
		if node.Server.Version != 0 {
			version = node.Server.String()
		}
		if node.Failure != nil {
			state, failure = "down", node.Failure.Error()
		} else {
			ping = inMilliseconds(node.RoundTrip)
		}
		rows = append(rows, []any{
			node.Address, state, i == shards.MetadataStore.Node(), buckets[i], version, ping, node.Open, node.InUse,
			inUTC(node.Since), failure,
		})
	}
	return rows
}

// Vitals is a proxy's state and counts.
type Vitals struct {
	// InTouch says that the proxy has its lease, and Draining that it is about to stop.
	InTouch, Draining, Leads bool
	Clients                  int64
	// Peers counts the other proxies that gossip takes to be alive.
	Peers                                     int
	Calls, Arrivals, FailedLogins, TurnedAway uint64
	txn.Counts
}

// Vitals returns this proxy's state and counts.
func (e *Engine) Vitals() Vitals {
	v := Vitals{
		InTouch: e.Member.InTouch(), Draining: e.Draining(), Leads: e.Peers.IsLeader(), Clients: e.connected.Load(),
		Calls: e.counts.all.Load(), Arrivals: e.arrivals.Load(), FailedLogins: e.failedLogins.Load(),
		TurnedAway: e.turnedAway.Load(),
		Counts:     e.Transactions.Counts(),
	}
	v.Peers = e.Peers.Reachable()
	return v
}

func (e *Engine) proxyRows(ctx context.Context, _ func(sqlerr.Warning)) (rows [][]any) {
	self := e.Peers.Self()
	if self.ID == 0 {
		return nil
	}
	replies := append(e.topics.vitals.AskOthers(ctx, struct{}{}), cluster.Reply[Vitals]{From: self, Answer: e.Vitals()})
	slices.SortFunc(replies, func(a, b cluster.Reply[Vitals]) int { return cmp.Compare(a.From.ID, b.From.ID) })
	for _, r := range replies {
		var state string
		var leads, clients, calls any
		switch p, v := r.From, r.Answer; {
		case r.Err != nil && p.HasLease:
			state = "unreachable"
		case r.Err != nil:
			state = "lost"
		case v.Draining:
			state = "draining"
		case !v.InTouch:
			state = "out of touch"
		default:
			state = "serving"
		}
		if r.Err == nil {
			leads, clients, calls = r.Answer.Leads, r.Answer.Clients, r.Answer.Calls
		}
		p := r.From
		rows = append(rows, []any{
			p.ID, p.Clients, state, p.Name == self.Name, leads, clients, calls, orNull(p.HTTP), p.Gossip, p.Version,
			inUTC(p.Started),
		})
	}
	return rows
}
