package vexec

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
)

// nodeScan sends a fragment to the nodes, and has a lane for each.
type nodeScan struct {
	*instance
	op        *physical.NodeScan
	statement physical.SQL
	columns   []*rel.Column
	meter     *meter
	holes     []evaluator
	route     map[rel.Expr]evaluator
	lookup    *keyRequest

	// These are set for each run.
	values    []types.Value
	ambiguous []int
	nodes     []int
	keys      map[int][]types.Value
	lanes     []*reader
	binding   *wire.Binding
	sql       []byte
	// limit is the most rows that a paged scan asks each node for, or 0 for all.
	limit int
}

func (b *builder) nodeScan(n *physical.Node, op *physical.NodeScan) openPipeline {
	statement := op.SQL
	if !b.Frequent || !op.Preparable { // otherwise the padding lets one prepared statement serve many lengths
		statement = statement.WithoutPadding(b.isPadding)
	}
	s := &nodeScan{
		instance: b.instance, op: op, statement: statement, columns: n.Cols, meter: b.meter(n),
		holes: b.compileValues(statement.Values()), route: map[rel.Expr]evaluator{}, lookup: b.lookups[op.Lookup],
	}
	// Only what rel.Evaluate cannot do is compiled: an IN list may be long.
	for _, e := range slices.Concat(op.Target.Route...) {
		if _, isParam := e.(*rel.Param); !isParam {
			s.route[e] = b.compileColumn(e, e.Type(), nil)
		}
	}
	var scan source = s
	paged := op.Paging != nil && b.Repeatable
	if paged {
		scan = b.pagedScan(b.merge(s))
	} else if len(op.Merge) > 0 {
		scan = b.merge(s)
	}
	if b.bundling {
		scan = b.bundle(scan, s)
	}
	f := b.from(n, scan, n.Cols)
	switch {
	case !b.Describe:
	case paged:
		f.origin.name = "PagedMerge of " + b.laneCount(op.Target) + " NodeScan"
	case len(op.Merge) > 0:
		f.origin.name = "OrderedMerge of " + b.laneCount(op.Target) + " NodeScan"
	default:
		f.lanes = b.laneCount(op.Target)
	}
	return f
}

func (s *nodeScan) rowSource() RowSource {
	if s.op.Target.Table.IsSystem() {
		return s.SystemSource
	}
	return s.Source
}

func (s *nodeScan) newLane(columns []types.Type) *reader {
	const firstBatch = 32
	return &reader{
		decoder: decoder{vectors: vectorsOf(columns)}, meter: s.meter, of: s.instance,
		size: min(firstBatch, s.BatchSize), limit: s.BatchSize,
	}
}

func (s *nodeScan) open(ctx context.Context) (int, error) {
	s.values, s.ambiguous = s.values[:0], s.ambiguous[:0]
	for i, hole := range s.holes {
		switch v, err := hole(noInput, noInput.Rows); {
		case sqlerr.Is(err, mysql.ER_SUBQUERY_NO_1_ROW):
			s.values = append(s.values, types.Value{})
			s.ambiguous = append(s.ambiguous, i)
		case err != nil:
			return 0, err
		default:
			s.values = append(s.values, v.Value(0))
		}
	}
	s.binding = s.bind()
	if located, ok := s.Located.Of(s.op.Target); ok {
		s.nodes = append(s.nodes[:0], located...)
	} else {
		s.nodes, _ = s.op.Target.Nodes(s.nodes[:0], s.Snapshot, s.routeValue)
	}
	// Without an index, each further statement would cost the node another scan.
	s.keys = nil
	if s.lookup != nil && !s.lookup.all && (s.op.Seeks || len(s.lookup.values) <= physical.MaxKeys) {
		s.shareKeys()
	}
	// In ascending order, so that two scans cannot each hold a connection that the other waits for.
	for _, node := range s.nodes {
		if err := s.rowSource().Pin(ctx, node); err != nil {
			return 0, err
		}
	}
	lanes := len(s.nodes)
	if s.goesInTurn() || s.Small {
		lanes = min(lanes, 1)
	}
	s.addLanes(lanes)
	return lanes, nil
}

func (s *nodeScan) addLanes(n int) {
	for len(s.lanes) < n {
		columns, whole := typesOf(s.columns), 0
		if s.Verbatim && s.op == s.plan.Root.Op {
			columns, whole = wholeRow, len(columns)
		}
		lane := s.newLane(columns)
		lane.wholeFields = whole
		s.lanes = append(s.lanes, lane)
	}
}

// goesInTurn reports whether the nodes must be read one after another, so that all readers lock them in one order.
func (s *nodeScan) goesInTurn() bool { return s.op.Locks && !s.LocksAtOnce }

// each runs a function for n nodes: at once or in turn.
func (s *nodeScan) each(ctx context.Context, n int, run func(ctx context.Context, i int) error) (err error) {
	if !s.goesInTurn() {
		return inLanes(ctx, n, run)
	}
	for i := 0; i < n && err == nil; i++ {
		err = run(ctx, i)
	}
	return err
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
	for _, key := range s.lookup.values {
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
	switch r := s.lanes[lane]; {
	case s.goesInTurn():
		return s.each(ctx, len(s.nodes), func(ctx context.Context, i int) error {
			return s.read(ctx, r, i, s.keys[s.nodes[i]], emit)
		})
	case s.Small:
		return s.readAll(ctx, r, emit)
	default:
		return s.read(ctx, r, lane, s.keys[s.nodes[lane]], emit)
	}
}

// read emits the rows of the ith node, in as many statements as the keys need.
func (s *nodeScan) read(ctx context.Context, r *reader, i int, keys []types.Value, emit emit) error {
	for first := true; first || len(keys) > 0; first = false {
		n := fitting(keys)
		if err := r.run(ctx, s.rowSource(), s.nodes[i], s.fill(nil, i, keys[:n]), emit); err != nil {
			return err
		}
		keys = keys[n:]
	}
	return nil
}

// fitting returns the number of keys that go into the next statement.
func fitting(keys []types.Value) (n int) {
	for size := 0; n < min(len(keys), physical.MaxKeys) && size < maxStatement; n++ {
		size += len(keys[n].Bytes)
	}
	return n
}

// readAll sets all nodes to work, and then reads one after another.
func (s *nodeScan) readAll(ctx context.Context, r *reader, emit emit) error {
	streams := make([]Rows, 0, len(s.nodes))
	defer func() {
		for _, stream := range streams {
			stream.Close()
		}
	}()
	for i, node := range s.nodes {
		if err := s.start(ctx, r, i, s.keys[node][:fitting(s.keys[node])]); err != nil {
			return err
		}
		streams = append(streams, r.stream)
	}
	for i, node := range s.nodes {
		r.stream, r.ended = streams[i], false
		err := r.drain(emit)
		rest := s.keys[node][fitting(s.keys[node]):]
		if err == nil && len(rest) > 0 {
			err = s.read(ctx, r, i, rest, emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start sends the ith node its statement. Only one goroutine may use it.
func (s *nodeScan) start(ctx context.Context, r *reader, i int, keys []types.Value) error {
	return r.start(func() (Rows, error) {
		if s.binding != nil {
			marked := physical.Filling{Marked: true, Node: s.nodes[i], Snapshot: s.Snapshot}
			s.sql = s.statement.Append(s.sql[:0], marked)
			stream, ok, err := s.rowSource().StartPrepared(ctx, s.nodes[i], s.sql, s.binding)
			if ok || err != nil {
				return asBinary(stream), err
			}
		}
		s.sql = s.fill(s.sql[:0], i, keys)
		return s.rowSource().Start(ctx, s.nodes[i], s.sql)
	})
}

// bind returns the values as parameters, or nil if the fragment is to go as text.
func (s *nodeScan) bind() *wire.Binding {
	if !s.Frequent || !s.op.Preparable {
		return nil
	}
	integers := make([]int64, 0, 8)
	for _, v := range s.values {
		// MySQL takes a marker beside an unsigned column to be unsigned.
		if v.Null || v.Type.Kind != types.Int || v.Int < 0 {
			return nil
		}
		integers = append(integers, v.Int)
	}
	return wire.BindIntegers(integers)
}

// fill appends a lane's statement.
func (s *nodeScan) fill(dst []byte, lane int, keys []types.Value) []byte {
	const usualSize = 256
	return s.statement.Append(slices.Grow(dst, usualSize), physical.Filling{
		Values: s.values, Ambiguous: s.ambiguous, Keys: keys, Limit: s.limit,
		Node: s.nodes[lane], Snapshot: s.Snapshot, Connection: s.Settings.Collation,
	})
}
