package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/ddl"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/wire"
)

func init() {
	background(func(ctx context.Context, e *Engine) { ddl.Resume(ctx, e.catalog) })
}

func (s *Session) ddl(ctx context.Context, text *lex.Text, out *wire.Client) error {
	// Only the query of a CREATE TABLE runs now; elsewhere CURRENT_USER and the like are part of a definition.
	if st := s.statement(text); text.Is(0, "CREATE", "TABLE") && st.HasQuery(st.From(2)) {
		if replaced, err := s.withClientValues(text); err != nil || replaced != text {
			return s.refuse(ctx, text, "user variables or the connection's own values in CREATE TABLE ... SELECT")
		}
	}
	result, err := ddl.Run(ctx, s.engine.catalog, ddl.Request{
		Statement: s.statement(text), Conns: s.conns, Settings: s.state.relay,
		ShardsByDefault: s.variable("shoal_default_placement") == "sharded",
	})
	if err != nil {
		return err
	}
	fold := s.engine.catalog.Snapshot().Fold
	if fold(schema.Name{Database: result.DroppedDatabase}) == fold(schema.Name{Database: s.database}) {
		s.database = ""
	}
	return s.replyResult(out, result.Result)
}

// showCreateTable adds the placement clause to the home node's answer.
func (s *Session) showCreateTable(ctx context.Context, text *lex.Text, out *wire.Client) error {
	name, _, err := s.statement(text).TableName(3)
	if err != nil {
		return err
	}
	if err := s.engine.catalog.Discover(ctx, name); err != nil {
		return err
	}
	table := s.engine.catalog.Snapshot().Table(name)
	if table == nil || table.Placement == schema.Single {
		return s.relay(ctx, schema.Home, text.SQL, out)
	}
	shown, err := s.conns.Fetch(ctx, schema.Home, string(text.SQL))
	if err != nil {
		return err
	}
	for _, row := range shown.Rows {
		if ddl.HasCounter(table) {
			next, err := s.engine.catalog.NextID(ctx, table)
			if err != nil {
				return err
			}
			row[1] = ddl.WithCounter(row[1], next)
		}
		row[1] = append(row[1], s.inResultCharset(ddl.Clause(table))...)
		shown.Columns[1].Length = max(shown.Columns[1].Length, uint32(len(row[1])))
	}
	return s.replyFetched(out, shown)
}

// replyFetched passes on rows that were fetched from a node under the client's settings.
func (s *Session) replyFetched(out *wire.Client, result *shards.Result) error {
	if err := out.WriteColumns(result.Columns); err != nil {
		return err
	}
	for _, fields := range result.Rows {
		var row []byte
		for _, field := range fields {
			if field == nil {
				row = wire.AppendNull(row)
			} else {
				row = wire.AppendField(row, field)
			}
		}
		if err := out.WriteRow(row); err != nil {
			return err
		}
	}
	return s.endRows(out, uint64(len(result.Rows)))
}
