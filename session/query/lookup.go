package query

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/session/planner"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The entries of a global index are only a hint at where rows are, so they are read outside the
// statement's snapshot and without locks. What makes the hint safe is that the key is unique: once
// each key's row has been seen on its node, inside the snapshot or under a lock, no other node has one.

// lookup is where the entries of a global index say that a scan's rows are.
type lookup struct {
	snapshot *schema.Snapshot
	table    *schema.Table
	via      *rel.IndexRoute
	// keys has, for each node, the keys whose rows it should hold, as lists of literals.
	keys map[int][][]string
}

func (l lookup) nodes() []int { return slices.Sorted(maps.Keys(l.keys)) }

// lookUpKeys returns the lookups that found an entry for every key. alone says that the query takes no locks and is
// outside a transaction. Otherwise the entries are read on separate connections, to leave the client's snapshot and
// locks as they are.
func lookUpKeys(c *stmt.Context, p *planner.Plan, alone bool) (lookups []lookup, err error) {
	if !slices.ContainsFunc(p.Targets, func(t physical.Target) bool { return t.Via != nil }) {
		return nil, nil
	}
	conns := c.AsEngine()
	if !alone {
		conns = c.Aside.NewConns()
		defer conns.Finish()
		conns.Use(c.Settings.Engine)
	}
	for _, target := range p.Targets {
		if target.Via == nil {
			continue
		}
		l := lookup{snapshot: p.Snapshot, table: target.Table, via: target.Via, keys: map[int][][]string{}}
		keys := keysOf(c, target)
		complete := len(keys) > 0
		for i := 0; complete && i < len(keys); i++ {
			var asked int
			asked, complete, err = l.add(c, conns, keys[i])
			if err != nil {
				return nil, err
			}
			if !complete && alone && len(keys) == 1 && len(p.Targets) == 1 {
				// There was no such row a moment ago, and the statement reads nothing else.
				l.keys[asked], complete = nil, true
			}
		}
		if complete {
			lookups = append(lookups, l)
		}
	}
	return lookups, nil
}

// keysOf returns every key that a target's index route allows, or nil unless each matches one row at most.
func keysOf(c *stmt.Context, target physical.Target) [][]types.Value {
	keys := [][]types.Value{nil}
	for i, part := range target.Via.Index.Parts {
		var longer [][]types.Value
		for _, e := range target.Via.Keys[i] {
			value, ok := planner.Evaluator(c)(e)
			if !ok || value.Null {
				return nil
			}
			if _, sure := schema.LookupKey(target.Table.Columns[part.Column].Type, value); !sure {
				return nil
			}
			for _, key := range keys {
				longer = append(longer, append(slices.Clip(key), value))
			}
		}
		keys = longer
	}
	return keys
}

// add reads one key's entry and notes the node of its row. It returns the node that it asked last.
func (l lookup) add(c *stmt.Context, conns *shards.Conns, key []types.Value) (asked int, found bool, err error) {
	entries := physical.Target{Table: l.via.Index.Entries}
	var literals, shardKey []string
	for _, value := range key {
		entries.Route = append(entries.Route, []rel.Expr{&rel.Const{Value: value}})
		literals = append(literals, string(value.AppendSQLIn(nil, c.Settings.Functions.Collation)))
	}
	for i := range l.table.ShardKey {
		shardKey = append(shardKey, fmt.Sprint("s", i))
	}
	owners, _ := entries.Nodes(nil, l.snapshot, planner.Evaluator(c))
	entryColumn := func(i int) string { return fmt.Sprint("k", i) }
	query := selectByKey(l.table.BucketSQL(shardKey), entries.Table, entryColumn, literals)
	for _, asked = range owners {
		result, err := conns.Fetch(c.Ctx, shards.On(asked), query)
		if err != nil {
			return 0, false, err
		}
		if len(result.Rows) > 0 {
			var bucket int
			err := result.Rows[0].Scan(&bucket)
			node := l.snapshot.Owners[bucket]
			l.keys[node] = append(l.keys[node], literals)
			return asked, true, err
		}
	}
	return asked, false, nil
}

// confirm reports whether every row is where its entry said, as the statement sees it.
func (l lookup) confirm(ctx context.Context, conns *shards.Conns) (bool, error) {
	column := func(i int) string { return lex.QuoteName(l.table.Columns[l.via.Index.Parts[i].Column].Name) }
	for _, node := range l.nodes() {
		var queries []string
		for _, key := range l.keys[node] {
			queries = append(queries, "("+selectByKey("1", l.table, column, key)+l.andOwned(node)+" "+l.via.Lock+")")
		}
		if len(queries) == 0 {
			continue
		}
		result, err := conns.Fetch(ctx, shards.On(node), strings.Join(queries, " UNION ALL "))
		if err != nil || len(result.Rows) != len(queries) {
			return false, err
		}
	}
	return true, nil
}

// andOwned returns the condition that keeps a move's copy of a row from being taken for the row.
func (l lookup) andOwned(node int) string {
	if !l.snapshot.Moving {
		return ""
	}
	var key []string
	for _, column := range l.table.ShardKey {
		key = append(key, lex.QuoteName(l.table.Columns[column].Name))
	}
	return " AND " + l.snapshot.OwnedSQL(l.table, key, node)
}

func selectByKey(selected string, table *schema.Table, column func(part int) string, key []string) string {
	conds := make([]string, len(key))
	for i, literal := range key {
		conds[i] = column(i) + " = " + literal
	}
	return fmt.Sprintf("SELECT %s FROM %s.%s WHERE %s", selected, lex.QuoteName(table.Database),
		lex.QuoteName(table.Table), strings.Join(conds, " AND "))
}
