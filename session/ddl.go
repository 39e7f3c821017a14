package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	background(func(ctx context.Context, e *Engine) { ddl.Resume(ctx, e.Services) })
}

func (s *Session) ddl(ctx context.Context, text *lex.Text, out *wire.Client) error {
	st := s.statement(text)
	if text.Is(0, "ALTER", "TABLE") {
		// These change nothing, and answer with a report.
		if name, next, err := st.TableName(2); err == nil && name.Database != schema.CatalogDatabase &&
			st.IsAny(next, "ANALYZE", "CHECK", "OPTIMIZE", "REPAIR") && st.Is(next+1, "PARTITION") {
			return s.relay(ctx, shards.MetadataStore, text.SQL, out)
		}
	}
	text, err := s.withQueryValues(ctx, text)
	if err != nil {
		return err
	}
	result, err := ddl.Run(ctx, s.engine.Services, ddl.Request{
		Input: s.statement(text), Conns: s.conns, Settings: s.state.relay,
		ShardsByDefault: s.variable("shoal_default_placement") == "sharded",
		HasLocks:        s.holder.HasLockedTables(),
		MayChange: func(name schema.Name) error {
			return s.checkLocked(s.engine.Catalog.Snapshot(), name, mdl.Write)
		},
		Insert: func(ctx context.Context, text *lex.Text) (dml.Result, error) {
			defer s.holder.Release() // another change may be waiting for them, and this statement's next must wait for that
			return s.runInsert(ctx, text)
		},
	})
	if err != nil {
		return err
	}
	fold := s.engine.Catalog.Snapshot().Fold
	if fold(schema.Name{Database: result.DroppedDatabase}) == fold(schema.Name{Database: s.database}) {
		s.database = ""
	}
	return s.replyResult(out, result.Result)
}

// withQueryValues puts the client's own values into a CREATE TABLE ... SELECT. Only that query runs now;
// elsewhere CURRENT_USER and the like are part of a definition.
func (s *Session) withQueryValues(ctx context.Context, text *lex.Text) (*lex.Text, error) {
	if ddl.QueryOf(s.statement(text)) == "" {
		return text, nil
	}
	replaced, err := s.withClientValues(text)
	if err != nil || replaced == text {
		return text, err
	}
	want, err := s.conns.Describe(ctx, []byte(ddl.QueryOf(s.statement(text))))
	if err != nil {
		return nil, err
	}
	got, err := s.conns.Describe(ctx, []byte(ddl.QueryOf(s.statement(replaced))))
	if err == nil && !slices.EqualFunc(got, want, func(a, b wire.Column) bool { return a.Name == b.Name }) {
		err = sqlerr.Unsupported("a column without an alias that holds a user variable or the connection's own " +
			"value, in CREATE TABLE ... SELECT")
	}
	return replaced, err
}

// showCreateTable adds the placement and the cluster's AUTO_INCREMENT value to the home node's answer.
func (s *Session) showCreateTable(ctx context.Context, text *lex.Text, out *wire.Client) error {
	name, _, err := s.statement(text).TableName(3)
	if err != nil {
		return err
	}
	if err := s.engine.Catalog.Discover(ctx, name); err != nil {
		return err
	}
	table := s.engine.Catalog.Snapshot().Table(name)
	if table == nil || table.Placement == schema.Single {
		return s.relay(ctx, shards.MetadataStore, text.SQL, out)
	}
	shown, err := s.conns.Fetch(ctx, shards.MetadataStore, string(text.SQL))
	if err != nil {
		return err
	}
	for _, row := range shown.Rows {
		row[1], err = ddl.Show(ctx, s.engine.Services, s.conns, table, row[1], s.inResultCharset)
		if err != nil {
			return err
		}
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
