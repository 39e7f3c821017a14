package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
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

// lookUpKeys returns the lookups that found an entry for every key. alone says that the client has no
// transaction, whose snapshot and locks the lookups would otherwise disturb.
func (s *Session) lookUpKeys(
	ctx context.Context, p *plan, param func(*rel.Param) types.Value, alone bool,
) (lookups []lookup, err error) {
	if !slices.ContainsFunc(p.targets, func(t physical.Target) bool { return t.Via != nil }) {
		return nil, nil
	}
	conns := s.conns
	if !alone {
		conns = s.engine.trials.NewConns()
		defer conns.Finish()
		conns.Use(s.state.engine)
	}
	for _, target := range p.targets {
		if target.Via == nil {
			continue
		}
		l, keys := lookup{p.snapshot, target.Table, target.Via, map[int][][]string{}}, s.keysOf(target, param)
		complete := len(keys) > 0
		for i := 0; complete && i < len(keys); i++ {
			var asked int
			asked, complete, err = s.lookUp(ctx, conns, p.snapshot, l, keys[i])
			if err != nil {
				return nil, err
			} else if !complete && alone && len(keys) == 1 && len(p.targets) == 1 {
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
func (s *Session) keysOf(target physical.Target, param func(*rel.Param) types.Value) [][]types.Value {
	keys := [][]types.Value{nil}
	for i, part := range target.Via.Index.Parts {
		var longer [][]types.Value
		for _, e := range target.Via.Keys[i] {
			value, ok := s.evaluator(param)(e)
			if !ok || value.Null {
				return nil
			} else if _, sure := schema.LookupKey(target.Table.Columns[part.Column].Type, value); !sure {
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

// lookUp reads one key's entry and notes the node of its row. It returns the node that it asked.
func (s *Session) lookUp(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, l lookup, key []types.Value,
) (asked int, found bool, err error) {
	entries := physical.Target{Table: l.via.Index.Entries}
	var literals, shardKey []string
	for _, value := range key {
		entries.Route = append(entries.Route, []rel.Expr{&rel.Const{Value: value}})
		literals = append(literals, string(value.AppendSQLIn(nil, s.state.functions.Collation)))
	}
	for i := range l.table.ShardKey {
		shardKey = append(shardKey, fmt.Sprint("s", i))
	}
	owners, _ := entries.Nodes(nil, snapshot, s.evaluator(nil))
	query := selectByKey(l.table.BucketSQL(shardKey), entries.Table, func(i int) string { return fmt.Sprint("k", i) },
		literals)
	for _, asked = range owners {
		result, err := conns.Fetch(ctx, shards.On(asked), query)
		if err != nil {
			return 0, false, err
		} else if len(result.Rows) > 0 {
			bucket, err := strconv.Atoi(string(result.Rows[0][0]))
			node := snapshot.Owners[bucket]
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

// andOwned keeps a copy that a move has made from passing for the row.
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
