package vexec

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/physical"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// nodeScan sends a fragment to the nodes, and has a lane for each.
type nodeScan struct {
	*Execution
	op      *physical.NodeScan
	columns []*rel.Column
	meter   *meter
	holes   []evaluator
	route   map[rel.Expr]evaluator
	lookup  *[]types.Value

	// These are set for each run.
	values []types.Value
	nodes  []int
	keys   map[int][]types.Value
	lanes  []*scanLane
}

type scanLane struct {
	reader
	sql []byte
}

func (b *builder) nodeScan(n *physical.Node, op *physical.NodeScan) flow {
	s := &nodeScan{
		Execution: b.Execution, op: op, columns: n.Cols, meter: b.meter(n),
		holes: b.compileValues(op.SQL.Values()), route: map[rel.Expr]evaluator{}, lookup: b.lookups[op.Lookup],
	}
	// Only what rel.Evaluate cannot do is compiled: an IN list may be long.
	for _, e := range slices.Concat(op.Target.Route...) {
		if _, isParam := e.(*rel.Param); !isParam {
			s.route[e] = b.compileColumn(e, e.Type(), nil)
		}
	}
	lanes := ""
	if b.Describe {
		lanes = b.laneCount(op.Target)
	}
	if len(op.Merge) > 0 {
		f := b.from(n, b.merge(s), n.Cols)
		f.origin.name = "OrderedMerge of " + lanes + " NodeScan"
		return f
	}
	f := b.from(n, s, n.Cols)
	f.lanes = lanes
	return f
}

func (s *nodeScan) open(ctx context.Context) (_ int, err error) {
	if s.values, err = values(s.values[:0], s.holes); err != nil {
		return 0, err
	}
	s.nodes, _ = s.op.Target.Nodes(s.nodes[:0], s.Snapshot, s.routeValue)
	if s.lookup != nil {
		s.shareKeys()
	}
	for len(s.lanes) < len(s.nodes) {
		const firstBatch = 16
		r := reader{decoder: decoder{vectors: newVectors(s.columns)}, meter: s.meter, size: min(firstBatch, s.BatchSize), limit: s.BatchSize}
		s.lanes = append(s.lanes, &scanLane{reader: r})
	}
	// In ascending order, so that two scans cannot each hold a connection that the other waits for.
	for _, node := range s.nodes {
		if err := s.Conns.Pin(ctx, node); err != nil {
			return 0, err
		}
	}
	return len(s.nodes), nil
}

func (s *nodeScan) routeValue(e rel.Expr) (types.Value, bool) {
	eval := s.route[e]
	if eval == nil {
		return s.Known(e)
	}
	v, err := eval(noInput, noInput.Rows)
	if err != nil {
		return types.Value{}, false
	}
	return v.Value(0), true
}

// shareKeys gives each node the lookup keys that it may have rows for, and drops a node without any.
func (s *nodeScan) shareKeys() {
	s.keys = map[int][]types.Value{}
	for _, key := range *s.lookup {
		owner, known := 0, false
		if s.op.Target.ByLookup {
			owner, known = s.op.Target.Owner(s.Snapshot, key)
		}
		for _, node := range s.nodes {
			if !known || node == owner {
				s.keys[node] = append(s.keys[node], key)
			}
		}
	}
	s.nodes = slices.DeleteFunc(s.nodes, func(node int) bool { return len(s.keys[node]) == 0 })
}

func (s *nodeScan) produce(ctx context.Context, lane int, emit emit) error {
	keys := s.keys[s.nodes[lane]]
	for first := true; first || len(keys) > 0; first = false {
		n := 0
		for size := 0; n < len(keys) && size < maxStatement; n++ {
			size += len(keys[n].Bytes)
		}
		if err := s.meter.wait(func() error { return s.send(ctx, lane, keys[:n]) }); err != nil {
			return err
		}
		if err := s.lanes[lane].drain(emit); err != nil {
			return err
		}
		keys = keys[n:]
	}
	return nil
}

func (s *nodeScan) send(ctx context.Context, lane int, keys []types.Value) (err error) {
	l, node := s.lanes[lane], s.nodes[lane]
	l.sql = s.op.SQL.Append(l.sql[:0], physical.Filling{Values: s.values, Keys: keys, Node: node, Snapshot: s.Snapshot, Connection: s.Settings.Collation})
	l.ended = false
	s.meter.sent()
	l.stream, err = s.Conns.Query(ctx, node, l.sql)
	return err
}

func (l *scanLane) drain(emit emit) error {
	defer l.stream.Close()
	for {
		if err := l.next(); err != nil || len(l.batch.Rows) == 0 {
			return err
		}
		if err := emit(&l.batch); err != nil {
			return err
		}
	}
}
