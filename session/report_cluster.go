package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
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
func (e *Engine) NodeStates() []shards.NodeState { return e.cluster.States() }

func (e *Engine) nodeRows(context.Context, func(sqlerr.Warning)) (rows [][]any) {
	buckets := map[int]int{}
	for _, owner := range e.catalog.Snapshot().Owners {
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
			node.Address, state, i == schema.Home, buckets[i], version, ping, node.Open, node.InUse,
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

var vitalsTopic = newTopic("vitals", func(e *Engine, _ context.Context, _ struct{}) Vitals { return e.Vitals() })

// Vitals returns this proxy's state and counts.
func (e *Engine) Vitals() Vitals {
	v := Vitals{
		InTouch: e.catalog.InTouch(), Draining: e.Draining(), Leads: e.Leads(), Clients: e.connected.Load(),
		Calls: e.counts.all.Load(), Arrivals: e.arrivals.Load(), FailedLogins: e.failedLogins.Load(),
		TurnedAway: e.turnedAway.Load(),
		Counts:     e.transactions.Counts(),
	}
	if ring := e.peers.ring.Load(); ring != nil {
		v.Peers = len(ring.Others())
	}
	return v
}

func (e *Engine) proxyRows(ctx context.Context, _ func(sqlerr.Warning)) (rows [][]any) {
	self := e.peers.self.Load()
	if self == nil {
		return nil
	}
	replies := append(vitalsTopic.askOthers(ctx, e, struct{}{}), reply[Vitals]{from: *self, answer: e.Vitals()})
	slices.SortFunc(replies, func(a, b reply[Vitals]) int { return cmp.Compare(a.from.Seat, b.from.Seat) })
	for _, r := range replies {
		var state string
		var leads, clients, calls any
		switch p, v := r.from, r.answer; {
		case r.err != nil && p.Leased:
			state = "unreachable"
		case r.err != nil:
			state = "lost"
		case v.Draining:
			state = "draining"
		case !v.InTouch:
			state = "out of touch"
		default:
			state = "serving"
		}
		if r.err == nil {
			leads, clients, calls = r.answer.Leads, r.answer.Clients, r.answer.Calls
		}
		p := r.from
		rows = append(rows, []any{
			p.Seat, p.Clients, state, p.Name == self.Name, leads, clients, calls, orNull(p.HTTP), p.Gossip, p.Version,
			inUTC(p.Started),
		})
	}
	return rows
}
