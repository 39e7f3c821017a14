package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards/txn"
)

// beforeRelayedRead is called before a plan is relayed to a node.
func (s *Session) beforeRelayedRead(ctx context.Context, p *plan, node int) error {
	if p.traits.Writes || len(p.tables) == 0 || !s.tx.Open() {
		return nil
	}
	return s.announceRead(ctx, p, txn.Read{Nodes: []int{node}, Relayed: true})
}

// located has the nodes that hold the rows for the keys of global indexes.
type located = map[*rel.IndexRoute][]int

// beforeRead gives the engine's run of a plan its snapshot, and says where global indexes lead in it.
func (s *Session) beforeRead(ctx context.Context, p *plan, param func(*rel.Param) types.Value) (located, error) {
	if len(p.targets) == 0 {
		return nil, nil
	}
	announce := func(narrowed located) error {
		var nodes []int
		for _, target := range p.targets {
			routed, ok := narrowed[target.Via]
			if !ok {
				routed, _ = target.Nodes(nil, p.snapshot, s.evaluator(param))
			}
			nodes = append(nodes, routed...)
		}
		slices.Sort(nodes)
		return s.announceRead(ctx, p, txn.Read{Nodes: slices.Compact(nodes)})
	}
	// Only a snapshot that is for this read alone can be of fewer nodes, and be taken again.
	alone := !s.tx.Open() && !p.traits.Locks && !rel.Locks(p.logical.Plan)
	lookups, err := s.lookUpKeys(ctx, p, param, alone)
	if err != nil {
		return nil, err
	}
	expected, confirmed := located{}, located{}
	for _, l := range lookups {
		if alone {
			expected[l.via] = l.nodes()
		}
	}
	if err := announce(expected); err != nil {
		return nil, err
	}
	for _, l := range lookups {
		if there, err := l.confirm(ctx, s.conns); err != nil {
			return nil, err
		} else if there {
			confirmed[l.via] = l.nodes()
		} else if alone {
			return nil, announce(nil)
		}
	}
	return confirmed, nil
}

func (s *Session) announceRead(ctx context.Context, p *plan, read txn.Read) error {
	read.Locking, read.Plain = p.traits.Locks, !p.traits.Locks || p.bound == nil
	if !read.Plain {
		rel.Walk(p.logical.Plan, func(n rel.Node) {
			scan, ok := n.(*rel.Scan)
			read.Plain = read.Plain || ok && scan.Lock == ""
		})
	}
	if !s.mayWrite {
		s.conns.MarkReadOnly()
	}
	read.Mode, read.Options = s.snapshotMode(), txn.OptionsOf(s.state.relay)
	return s.tx.BeforeRead(ctx, read)
}
