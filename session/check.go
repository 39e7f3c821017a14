package session

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() { handle(commitsFirst((*Session).checkTables), "CHECK") }

// checkTables runs CHECK TABLE on the nodes, and adds what none of them can see alone.
func (s *Session) checkTables(ctx context.Context, text *lex.Text, out *wire.Client) error {
	report, tables, err := s.maintainOnNodes(ctx, text)
	if err != nil {
		return err
	}
	for _, table := range tables {
		faults, err := s.faultsOf(ctx, table.Name)
		if err != nil {
			return err
		} else if len(faults) == 0 {
			continue
		}
		name := s.inResultCharset(table.String())
		report.Rows = slices.DeleteFunc(report.Rows, func(row shards.Row) bool {
			return slices.Equal(row[0], name) && string(row[2]) == "status"
		})
		for _, fault := range append(faults, "Corrupt") {
			report.Rows = append(report.Rows, [][]byte{
				name, s.inResultCharset("check"), s.inResultCharset("error"), s.inResultCharset(fault),
			})
		}
	}
	return s.replyFetched(out, report)
}

func (s *Session) faultsOf(ctx context.Context, name schema.Name) ([]string, error) {
	if s.isTemporary(name) {
		return nil, nil
	}
	snapshot, err := s.hold(ctx, mdl.Read, name)
	if err != nil || snapshot.Table(name) == nil {
		return nil, err
	}
	read := txn.Read{Plain: true, Mode: txn.DefaultSnapshots, Options: txn.Options{Isolation: txn.RepeatableRead}}
	for node := range snapshot.Nodes {
		read.Nodes = append(read.Nodes, node)
	}
	s.conns.Use(rowcopy.Settings) // for the rest of the statement, as some cannot change within its transaction
	if err := s.tx.BeforeRead(ctx, read); err != nil {
		return nil, err
	}
	return rowcopy.Check(ctx, s.conns, snapshot, snapshot.Table(name))
}
