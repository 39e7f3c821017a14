package session

import (
	"bytes"
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func init() {
	handle(commitsFirst((*Session).maintain), "OPTIMIZE", "REPAIR")
	handle(commitsFirst((*Session).flushTables), "FLUSH")
}

func (s *Session) maintain(ctx context.Context, text *lex.Text, out *wire.Client) error {
	report, _, err := s.maintainOnNodes(ctx, text)
	if err != nil {
		return err
	}
	return s.replyFetched(out, report)
}

// afterLogOption returns the place of the word that follows a maintenance statement's verb.
func afterLogOption(text syntax.Input) int {
	return text.Skip(text.Skip(1, "NO_WRITE_TO_BINLOG"), "LOCAL")
}

// maintainOnNodes runs ANALYZE, OPTIMIZE, REPAIR or CHECK TABLE on the nodes that have rows of its
// tables, one after another. The report is the home node's, followed by whatever another says differently.
func (s *Session) maintainOnNodes(
	ctx context.Context, text *lex.Text,
) (report *shards.Result, tables []*schema.Table, err error) {
	st := s.statement(text)
	for _, item := range st.Split(st.From(afterLogOption(st) + 1)) {
		name, next, err := st.TableName(item.From)
		if err == nil {
			err = s.engine.Catalog.Discover(ctx, name)
		}
		if err == nil && name.Database == schema.CatalogDatabase && !text.Is(0, "CHECK") {
			err = s.engine.Catalog.Snapshot().CheckWritable(name.Database)
		}
		if err != nil {
			return nil, nil, err
		}
		if table := s.engine.Catalog.Snapshot().Table(name); table != nil && table.View == "" {
			tables = append(tables, table)
		}
		if next < item.To {
			break // the commas of a histogram clause part columns
		}
	}
	if _, err := s.hold(ctx, mdl.Read); err != nil {
		return nil, nil, err
	}
	report, err = s.conns.Fetch(ctx, shards.MetadataStore, string(text.SQL))
	if err != nil {
		return nil, nil, err
	}
	s.collectWarnings()
	if !slices.ContainsFunc(tables, func(table *schema.Table) bool { return table.Placement != schema.Single }) {
		return report, tables, nil
	}
	defer s.conns.TakeWarnings() // only the home node's are the client's
	homeRows := report.Rows
	for node, address := range s.engine.Catalog.Snapshot().Nodes[1:] {
		other, err := s.conns.Fetch(ctx, shards.On(node+1), string(text.SQL))
		if err != nil {
			return nil, nil, err
		}
		for _, row := range other.Rows {
			if !slices.ContainsFunc(homeRows, func(said shards.Row) bool {
				return slices.EqualFunc(said, row, bytes.Equal)
			}) {
				row[len(row)-1] = append([]byte("Node "+address+": "), row[len(row)-1]...)
				report.Rows = append(report.Rows, row)
			}
		}
	}
	return report, tables, nil
}

// flushTables runs FLUSH TABLES on every node, unless it would leave locks on them.
func (s *Session) flushTables(ctx context.Context, text *lex.Text, out *wire.Client) error {
	st := s.statement(text)
	if subject := afterLogOption(st); !st.IsAny(subject, "TABLE", "TABLES") {
		return s.refuse(ctx, text, upperWords(text, subject+1))
	} else if st.Find(subject, "WITH") >= 0 || st.Find(subject, "FOR") >= 0 {
		return s.refuse(ctx, text,
			"FLUSH TABLES with a lock: use LOCK TABLES, or a transaction WITH CONSISTENT SNAPSHOT")
	}
	for node := range s.engine.Catalog.Snapshot().Nodes {
		if _, err := s.conns.Fetch(ctx, shards.On(node), string(text.SQL)); err != nil {
			return err
		}
	}
	return s.replyOK(out, wire.OK{})
}
