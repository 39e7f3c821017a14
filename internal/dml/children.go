package dml

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// childSearch does to the children of one foreign key what some changes of their parents ask for.
type childSearch struct {
	*cascade
	key     schema.ForeignKey
	child   *tableWriter
	action  schema.Action
	parents []rowChange
	// onChild is the effect of the action, unless that is to refuse.
	onChild effect
}

// concernsChildren reports whether the change takes away a key that children can refer to.
func (c rowChange) concernsChildren(key schema.ForeignKey) bool {
	keepsKey := c.after != nil && !c.before.differsAt(c.after, key.ParentColumns)
	return !keepsKey && !hasNull(c.before.pick(key.ParentColumns))
}

// follow carries out one key's action for rows that have been written.
func (c *cascade) follow(ctx context.Context, key schema.ForeignKey) error {
	table := c.Snapshot.Table(key.Child)
	parents := slices.DeleteFunc(slices.Clone(c.changes), func(p rowChange) bool { return !p.concernsChildren(key) })
	if table == nil || len(parents) == 0 {
		return nil
	}
	e := effect{table: c.table, deletes: parents[0].after == nil}
	s := childSearch{
		cascade: c, key: key, child: c.relative(table), action: e.action(key), onChild: e.onChild(key, table),
	}
	size := batchRows
	if s.passesValues() {
		size = updateRows
	}
	for _, s.parents = range batches(parents, size, func(p rowChange) image {
		return p.before.pick(key.ParentColumns)
	}) {
		err := s.run(ctx, s.child.byIndexOn(key.Columns))
		if sqlerr.Is(err, mysql.ER_KEY_DOES_NOT_EXITS) {
			err = s.run(ctx, s.child.tableName()) // an index that is being added has replaced the generated one
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// passesValues reports whether each child gets its own parent's new key.
func (s *childSearch) passesValues() bool { return s.action == schema.Cascade && !s.onChild.deletes }

// refusal returns the error that InnoDB gives if there is any child, or nil.
func (s *childSearch) refusal() error {
	if s.action == schema.Restrict {
		return errHasChildren(s.key, s.child.table)
	}
	for c := s.cascade; c != nil && !s.onChild.deletes; c = c.above {
		if c.table == s.child.table && c.changes[0].after != nil {
			return errHasChildren(s.key, s.child.table) // an update may not come back to its table
		}
	}
	if s.depth+1 >= maxCascade {
		return sqlerr.New(tooDeep, "Foreign key cascade delete/update exceeds max depth of %d.", maxCascade)
	}
	return nil
}

// run finds the children in from, which is their table with any hint.
func (s *childSearch) run(ctx context.Context, from string) error {
	refusal := s.refusal()
	hidden, isChild := s.unfinishedChildren()
	if isChild && refusal != nil {
		return refusal
	}
	lists := make([][]image, len(s.Snapshot.Nodes))
	for _, parent := range s.parents {
		values := parent.before.pick(s.key.ParentColumns)
		nodes, err := s.child.holders(ctx, s.key.Columns, values)
		if err != nil {
			return err
		}
		for _, node := range nodes {
			lists[node] = append(lists[node], values)
		}
	}
	outputs, limit, lock := s.outputs(), batchRows, " FOR UPDATE"
	if refusal != nil {
		outputs, limit, lock = "1", 1, " FOR SHARE"
	}
	r, unlimited := s.newRound(), map[int]string{}
	step := r.step(s.child.operator(lockChildren), inOrder)
	for node := range lists {
		if len(lists[node]) > 0 {
			sql := "SELECT" + s.child.hint() + " " + outputs + " FROM " + from + " WHERE " +
				s.child.hasAnyOf(node, s.key.Columns, lists[node]) + hidden
			step.add(node, fmt.Sprint(sql, " LIMIT ", limit, lock))
			unlimited[node] = sql + lock
		}
	}
	if err := r.run(ctx); err != nil {
		return err
	}
	for _, q := range step.requests {
		s.Conns.OrderAfter(shards.On(q.node)) // the children may be gone because of an earlier transaction there
	}
	if !slices.ContainsFunc(step.requests, func(q *request) bool { return len(q.reply.Rows) > 0 }) {
		return nil
	}
	if refusal != nil {
		return refusal
	}
	return s.changeAll(ctx, step.requests, unlimited)
}

// unfinishedChildren is for the rows of unfinished cascades, which InnoDB may not have changed in the key's index yet.
// It returns a condition that hides them, and reports whether one was a child by its old ones.
func (s *childSearch) unfinishedChildren() (hidden string, isChild bool) {
	columns := s.key.Columns
	for _, other := range s.unfinished(s.child.table) {
		change, at := other.changes[0], other.table.IndexPosition(columns)
		isOutdated := !other.written && change.before.differsAt(change.after, columns)
		if row := other.stored(); row != nil && (at >= other.position || isOutdated) {
			hidden += " AND NOT (" + s.child.matching(row) + ")"
		}
		isChild = isChild || at > other.position && slices.ContainsFunc(s.parents, func(parent rowChange) bool {
			return s.child.sameValues(columns, change.before.pick(columns), parent.before.pick(s.key.ParentColumns))
		})
	}
	return hidden, isChild
}

// outputs returns the select list for a child's image and then the place of its parent, where that matters.
func (s *childSearch) outputs() string {
	place := "0"
	if s.passesValues() && len(s.parents) > 1 {
		place = "CASE" + joined(consecutive(0, len(s.parents)), "", func(i int) string {
			condition := s.child.equals(s.key.Columns, s.parents[i].before.pick(s.key.ParentColumns))
			return fmt.Sprint(" WHEN ", condition, " THEN ", i)
		}) + " END"
	}
	return s.child.outputs() + ", CAST(" + place + " AS BINARY)"
}

// changeAll changes the children that the requests have found. A node that has more is asked again without a limit.
func (s *childSearch) changeAll(ctx context.Context, requests []*request, unlimited map[int]string) (err error) {
	queue := newRowQueue(s.Conns)
	defer queue.Close()
	for _, q := range requests {
		if len(q.reply.Rows) == batchRows {
			err = queue.AddResult(ctx, s.Conns, q.node, unlimited[q.node])
		}
		for i := 0; i < len(q.reply.Rows) && len(q.reply.Rows) < batchRows && err == nil; i++ {
			err = queue.Add(q.reply.Rows[i])
		}
		if err != nil {
			return err
		}
	}
	inTurn := s.onChild.dependsOnOrder(s.Snapshot, s.key.Name, s.depth+1)
	for queue.Len() > 0 && err == nil {
		var found [][][]byte
		found, err = queue.Take(batchRows, batchBytes)
		if err == nil {
			err = s.change(ctx, images(found, func(fields [][]byte) image { return fields }), inTurn)
		}
	}
	return err
}

// change changes some children, each of which is followed by its parent's place.
func (s *childSearch) change(ctx context.Context, found []image, inTurn bool) error {
	if inTurn {
		s.sortAsInIndex(found)
	}
	rows := images(found, func(row image) image { return row[:s.child.width] })
	var changes []rowChange
	add := func(at int, row image) error {
		place, _ := strconv.Atoi(string(found[at][s.child.width]))
		after, err := s.acted(row, s.parents[place])
		changes = append(changes, rowChange{row, after})
		return err
	}
	run := func() error {
		next := &cascade{tableWriter: s.child, changes: changes, above: s.cascade, via: s.key.Name, depth: s.depth + 1}
		changes = nil
		_, err := next.withNewIDs(ctx, next.changes, func() (uint64, error) { return next.run(ctx) })
		return err
	}
	if inTurn {
		return s.child.inTurn(ctx, rows, func(at int, row image) error {
			if row.differsAt(rows[at], s.key.Columns) {
				return nil // it is no longer a child
			}
			if err := add(at, row); err != nil {
				return err
			}
			return run()
		})
	}
	for at, row := range rows {
		if err := add(at, row); err != nil {
			return err
		}
	}
	return run()
}

// sortAsInIndex puts children in the order in which InnoDB meets them.
func (s *childSearch) sortAsInIndex(rows []image) {
	columns := s.child.identity
	if at := s.child.table.IndexPosition(s.key.Columns); at < len(s.child.table.IndexOrder) {
		columns = slices.DeleteFunc(slices.Clone(s.child.table.IndexOrder[at].Columns), func(c int) bool {
			return c < 0
		})
	}
	slices.SortStableFunc(rows, func(a, b image) int {
		first, _ := s.child.encoded(columns, a.pick(columns), types.OrderKey)
		second, _ := s.child.encoded(columns, b.pick(columns), types.OrderKey)
		return strings.Compare(first, second)
	})
}

// acted returns a child's row after the key's action, or nil if it is deleted.
func (s *childSearch) acted(row image, parent rowChange) (image, error) {
	if s.onChild.deletes {
		return nil, nil
	}
	after := slices.Clone(row)
	for n, column := range s.key.Columns {
		switch from := s.key.ParentColumns[n]; {
		case s.action == schema.SetNull:
			after[column] = nil
		case sameField(parent.before[from], parent.after[from]):
		case !fits(&s.child.table.Columns[column], parent.after[from]):
			return nil, errHasChildren(s.key, s.child.table)
		default:
			after[column] = parent.after[from]
		}
	}
	return after, nil
}

// fits reports whether a child's column can take its parent's new value.
func fits(column *schema.Column, field []byte) bool {
	t := column.Type
	switch {
	case field == nil:
		return !column.NotNull
	case t.Kind != types.String:
		return true
	case t.Collation.MaxBytes() == 1:
		return len(field) <= int(t.Length)
	}
	return utf8.RuneCount(types.Transcode(field, t.Collation, types.Utf8mb4Default)) <= int(t.Length)
}
