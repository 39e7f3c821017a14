package session

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/write"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
)

// change runs an UPDATE or DELETE that names a sharded or broadcast table.
func (s *Session) change(ctx context.Context, p *plan, text *lex.Text, out *wire.Client) error {
	nodes, relay, err := s.changedNodes(p, text)
	if err != nil {
		return err
	}
	table := p.bound.Write.Tables[0]
	if relay {
		return s.relay(ctx, nodes[0], text.SQL, out)
	}
	statements := map[int]string{}
	for _, node := range nodes {
		if statements[node] = string(text.SQL); p.snapshot.Moving && table.Placement == schema.Sharded {
			statements[node] = s.onOwnedRows(text, p.snapshot, table, node)
		}
	}
	ok, err := write.Everywhere(ctx, s.conns, table, statements)
	if err != nil {
		return err
	}
	return s.replyOK(out, ok)
}

// changedNodes returns the nodes that must run the statement, and whether it can simply be relayed.
func (s *Session) changedNodes(p *plan, text *lex.Text) (nodes []int, relay bool, err error) {
	w, param := p.bound.Write, s.parameters(text)
	copied := slices.ContainsFunc(w.Tables, func(t *schema.Table) bool { return t.Placement == schema.Broadcast })
	node, single := s.onlyNode(p, param)
	switch {
	case len(w.Tables) == 0:
		return nil, false, sqlerr.New(mysql.ER_NON_UPDATABLE_TABLE, "The target table of the statement is not updatable")
	case w.MovesRows:
		return nil, false, sqlerr.Unsupported("UPDATE of a shard key")
	case single && !copied:
		return []int{node}, true, nil
	case !w.Plain:
		return nil, false, sqlerr.Unsupported("UPDATE or DELETE on several nodes with a join, a subquery or LIMIT")
	case p.traits.Personal:
		return nil, false, sqlerr.Unsupported("LAST_INSERT_ID(expr) or BENCHMARK() in an UPDATE or DELETE on several nodes")
	case copied:
		for node := range p.snapshot.Nodes {
			nodes = append(nodes, node)
		}
		return nodes, false, nil
	}
	nodes, _ = p.targets[0].Nodes(nil, p.snapshot, s.evaluator(param))
	return nodes, false, nil
}

// onOwnedRows adds to a statement's WHERE that a row must belong to the node.
func (s *Session) onOwnedRows(text *lex.Text, snapshot *schema.Snapshot, table *schema.Table, node int) string {
	var key []string
	for _, ordinal := range table.ShardKey {
		name := types.Transcode([]byte(table.Columns[ordinal].Name), types.Utf8mb4Default, s.state.charsets.Client)
		key = append(key, lex.QuoteName(string(name)))
	}
	owned, end := " WHERE "+snapshot.OwnedSQL(table, key, node), len(text.Tokens)
	if order := text.Find(0, "ORDER", "BY"); order >= 0 {
		end = order
	}
	piece := func(from, to int) string { return string(text.Append(nil, from, to)) }
	where := text.Find(0, "WHERE")
	if where < 0 {
		return piece(0, end) + owned + " " + piece(end, len(text.Tokens))
	}
	return piece(0, where) + owned + " AND (" + piece(where+1, end) + ") " + piece(end, len(text.Tokens))
}
