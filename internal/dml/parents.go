package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// reference is a row's need for a parent.
type reference struct {
	key    schema.ForeignKey
	values image
	// row is the child's place in its batch, and node the node that it is written to.
	row, node int
	found     bool
}

func isOrphan(r *reference) bool { return !r.found }

// referenceOf returns the need of a row, or nil if a part of its key is NULL.
func (tw *tableWriter) referenceOf(ctx context.Context, key schema.ForeignKey, row image, at int) (*reference, error) {
	values := row.pick(key.Columns)
	if hasNull(values) {
		return nil, nil
	}
	r := &reference{key: key, values: values, row: at, node: schema.BroadcastReader}
	var err error
	if parent := tw.Snapshot.Table(key.Parent); parent != nil && parent.Placement == schema.Broadcast {
		r.node, err = tw.owner(ctx, row)
	}
	return r, err
}

// parentLookup finds the parents of one foreign key, in their table or in a global index on the key's columns.
type parentLookup struct {
	*tableWriter
	columns []int
	// order gives for each column the place of its value in a reference.
	order []int
	// wanted has the references that may share a request, by their equality keys, and lists their values by node.
	wanted map[string][]*reference
	lists  [][]image
	shared []*request
	// alone has the others, each with its own requests.
	alone map[*request]*reference
}

// newParentLookup returns nil if the key has no parent table.
func (w *Writer) newParentLookup(key schema.ForeignKey) *parentLookup {
	table := w.Snapshot.Table(key.Parent)
	if table == nil || key.ParentColumns == nil {
		return nil
	}
	l := &parentLookup{
		tableWriter: w.relative(table), columns: key.ParentColumns, order: consecutive(0, len(key.Columns)),
		wanted: map[string][]*reference{}, lists: make([][]image, len(w.Snapshot.Nodes)),
		alone: map[*request]*reference{},
	}
	for _, index := range l.indexes {
		var order []int
		for _, column := range index.fields[:len(index.Parts)] {
			order = append(order, slices.Index(key.ParentColumns, column))
		}
		if !l.isPlacedBy(l.columns) && len(order) == len(l.columns) && !slices.Contains(order, -1) {
			l.layout, l.columns, l.order = index.entries, index.entries.identity, order
			break
		}
	}
	return l
}

func (l *parentLookup) add(ctx context.Context, s *step, r *reference) error {
	values := r.values.pick(l.order)
	text, comparable := l.encoded(l.columns, values, types.EqualityKey)
	// One row is enough of a key that is not unique.
	shares := comparable && isUnique(l.table, l.columns)
	if shares {
		l.wanted[text] = append(l.wanted[text], r)
		if len(l.wanted[text]) > 1 {
			return nil
		}
	}
	nodes, err := l.holders(ctx, l.columns, values)
	if l.table.Placement == schema.Broadcast {
		nodes[0] = r.node // a writer of the parent needs all copies
	}
	for _, node := range nodes {
		if shares {
			l.lists[node] = append(l.lists[node], values)
		} else {
			l.alone[s.add(node, l.sql(node, values)+" LIMIT 1 FOR SHARE")] = r
		}
	}
	return err
}

func (l *parentLookup) sql(node int, lists ...image) string {
	return "SELECT" + l.hint() + " " + l.exact(l.columns) + " FROM " + l.byIndexOn(l.columns) + " WHERE " +
		l.hasAnyOf(node, l.columns, lists)
}

func (l *parentLookup) addShared(s *step) {
	for node := range l.lists {
		for _, lists := range batches(l.lists[node], batchRows, itself) {
			l.shared = append(l.shared, s.add(node, l.sql(node, lists...)+" FOR SHARE"))
		}
	}
}

func (l *parentLookup) markFound() {
	for q, r := range l.alone {
		r.found = r.found || len(q.reply.Rows) > 0
	}
	for _, q := range l.shared {
		for _, values := range q.rows() {
			text, _ := l.encoded(l.columns, values, types.EqualityKey)
			for _, r := range l.wanted[text] {
				r.found = true
			}
		}
	}
}

// lockParents finds the parents of those references that have none yet, and takes a shared lock on each. It returns the
// nodes that hold the locks.
func (tw *tableWriter) lockParents(ctx context.Context, references []*reference) (nodes []int, err error) {
	r := tw.newRound()
	s := r.step(tw.operator(lockParents), inOrder)
	var names []string
	var lookups []*parentLookup
	for _, ref := range references {
		if !slices.Contains(names, ref.key.Name) {
			names, lookups = append(names, ref.key.Name), append(lookups, tw.newParentLookup(ref.key))
		}
		if l := lookups[slices.Index(names, ref.key.Name)]; l != nil && !ref.found {
			if err := l.add(ctx, s, ref); err != nil {
				return nil, err
			}
		}
	}
	lookups = slices.DeleteFunc(lookups, func(l *parentLookup) bool { return l == nil })
	for _, l := range lookups {
		l.addShared(s)
	}
	if err := r.run(ctx); err != nil {
		return nil, err
	}
	for _, l := range lookups {
		l.markFound()
	}
	for _, q := range s.requests {
		if len(q.reply.Rows) > 0 && !slices.Contains(nodes, q.node) {
			nodes = append(nodes, q.node)
			tw.Conns.OrderAfter(shards.On(q.node))
		}
	}
	return nodes, nil
}

// confirmLocks makes sure that some nodes still held the locks on the parents when the children had been written. A
// commit does not notice the loss of a node that it has not changed.
func (tw *tableWriter) confirmLocks(ctx context.Context, nodes []int) error {
	r := tw.newRound()
	s := r.step(tw.operator(lockParents), inParallel)
	for _, node := range nodes {
		if !tw.Conns.HasWritten(shards.On(node)) {
			s.add(node, "DO 0")
		}
	}
	return r.run(ctx)
}
