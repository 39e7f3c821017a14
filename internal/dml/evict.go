package dml

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// While buckets move, a node has copies of rows that it does not own, and holds them to its keys like any
// others. A copy that is in a client's way is deleted. The move sees that in the binary log, and copies
// the row again if it is still there.

// hasCopies reports whether a row can collide with a copy. Any key but a global one can only collide
// within the row's own bucket.
func (l *layout) hasCopies() bool { return l.Snapshot.Moving && len(l.indexes) > 0 }

// evict deletes the copies on a node that meet a condition, and reports whether there were any.
func (l *layout) evict(ctx context.Context, node int, condition string) (bool, error) {
	result, err := l.Conns.Fetch(ctx, shards.On(node), "DELETE"+l.hint("foreign_key_checks=0")+" FROM "+
		l.tableName()+" WHERE ("+
		condition+") AND NOT "+l.owned(node))
	return err == nil && result.OK.AffectedRows > 0, err
}

// evictDuplicates deletes the copies on a node that have a global key of one of some rows.
func (l *layout) evictDuplicates(ctx context.Context, node int, rows ...image) (evicted bool, err error) {
	for i := 0; i < len(l.indexes) && l.hasCopies() && err == nil; i++ {
		index := l.indexes[i]
		keyed := slices.DeleteFunc(slices.Clone(rows), func(row image) bool { return index.entry(row) == nil })
		for some := range slices.Chunk(keyed, updateRows) {
			var found bool
			found, err = l.evict(ctx, node, joined(some, " OR ", func(row image) string {
				return l.hasKey(row, schema.UniqueKey{Parts: index.Parts})
			}))
			if err != nil {
				break
			}
			evicted = evicted || found
		}
	}
	return evicted, err
}

// spreadRows is like spread for statements that store rows. One that meets a copy is run again without it.
func (l *layout) spreadRows(
	ctx context.Context, p pace, sql func(node int) string, stored func(node int) []image,
) ([]reply, error) {
	if !l.hasCopies() {
		return l.spread(ctx, l.table, p, sql)
	}
	return l.onNodes(p, func(node int) (wire.OK, error) {
		for text := sql(node); text != ""; {
			result, err := l.Conns.Fetch(ctx, shards.On(node), text)
			if err == nil {
				return result.OK, nil
			} else if !sqlerr.Is(err, mysql.ER_DUP_ENTRY) && !isSprung(err) {
				return wire.OK{}, err
			}
			if evicted, failure := l.evictDuplicates(ctx, node, stored(node)...); failure != nil {
				return wire.OK{}, failure
			} else if !evicted {
				return wire.OK{}, err
			}
		}
		return wire.OK{}, nil
	})
}

func isSprung(err error) bool {
	return sqlerr.Is(err, mysql.ER_DATA_OUT_OF_RANGE) && strings.Contains(err.Error(), sprungTrap)
}

// hasCopiedChildren reports whether a stale copy could keep a row of a table from being changed. The
// children of a sharded row are in its own bucket.
func hasCopiedChildren(snapshot *schema.Snapshot, table *schema.Table) bool {
	return snapshot.Moving && table.Placement == schema.Broadcast && len(table.Children) > 0
}

// evictChildren deletes the copies that refer to what some changes take from a table, or from those below it.
func (l *layout) evictChildren(ctx context.Context, changes []rowChange, depth int) error {
	if !hasCopiedChildren(l.Snapshot, l.table) || depth > maxCascade {
		return nil
	}
	for _, key := range l.children() {
		table := l.Snapshot.Table(key.Child)
		if table == nil || table.Placement == schema.Single {
			continue
		}
		for _, c := range changes {
			if err := l.evictChildrenOf(ctx, key, l.layout(l.text, table), c, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layout) evictChildrenOf(
	ctx context.Context, key schema.ForeignKey, child *layout, c rowChange, depth int,
) error {
	referred := c.before.pick(key.ParentColumns)
	if c.after != nil && !c.before.differsAt(c.after, key.ParentColumns) || slices.ContainsFunc(referred,
		func(field []byte) bool {
			return field == nil
		}) {
		return nil
	}
	if child.table.Placement == schema.Broadcast {
		if c.after == nil && key.OnDelete == schema.Restrict || c.after != nil && key.OnUpdate == schema.Restrict {
			return nil
		}
		effects, err := l.effects(ctx, key, child, c)
		if err != nil {
			return err
		}
		return child.evictChildren(ctx, effects, depth+1)
	}
	for node := range l.Snapshot.Nodes {
		if _, err := child.evict(ctx, node, child.equals(key.Columns, referred)); err != nil {
			return err
		}
	}
	return nil
}
