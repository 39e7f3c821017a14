package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// totals holds the cluster's values for some columns of an information_schema view, by the column's
// name and then by the row's key.
type totals map[string]map[string]string

// rowKey spells the fields that identify a row, as rowKeySQL does on a node.
func rowKey(fields ...string) string {
	for i, field := range fields {
		fields[i] = fmt.Sprintf("%X", field)
	}
	return strings.Join(fields, ".")
}

func rowKeySQL(columns []string) string {
	return "CONCAT_WS('.', HEX(CONCAT(" + strings.Join(columns, ")), HEX(CONCAT(") + ")))"
}

func (t totals) set(column, key string, value any) {
	if t[column] == nil {
		t[column] = map[string]string{}
	}
	t[column][key] = fmt.Sprint(value)
}

// amend puts the totals into a row of a SHOW. headings maps its columns to the view's.
func (t totals) amend(columns []wire.Column, row [][]byte, key string, headings map[string]string) {
	for i, column := range columns {
		if value, ok := t[headings[column.Name]][key]; ok {
			row[i] = []byte(value)
		}
	}
}

var uncachedStatistics = shards.ServiceSettings.WithVariables(map[string]string{"information_schema_stats_expiry": "0"})

// fetchEverywhere asks all nodes at once, outside the client's transaction and with Shoal's own rights.
// The client sees the answers only in rows that the home node shows it.
func (s *Session) fetchEverywhere(ctx context.Context, sql string) ([]*shards.Result, error) {
	conns := s.engine.surveys.NewConns()
	defer conns.Finish()
	conns.Use(uncachedStatistics)
	results := make([]*shards.Result, len(s.engine.Catalog.Snapshot().Nodes))
	var group errgroup.Group
	for node := range results {
		group.Go(func() (err error) {
			results[node], err = conns.Fetch(ctx, shards.On(node), sql)
			return err
		})
	}
	return results, group.Wait()
}

// askAboutShards selects columns of a view from every node, for those of the tables that are sharded.
func (s *Session) askAboutShards(
	ctx context.Context, tables []*schema.Table, view, columns string,
) ([]*shards.Result, error) {
	var names []string
	for _, t := range tables {
		if t.Placement == schema.Sharded {
			names = append(names, fmt.Sprintf("(_utf8mb3 X'%x', _utf8mb3 X'%x')", t.Database, t.Table))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return s.fetchEverywhere(ctx,
		fmt.Sprintf("SELECT %s FROM information_schema.%s WHERE (TABLE_SCHEMA, TABLE_NAME) IN (%s)",
			columns, view, strings.Join(names, ", ")))
}

var (
	tableKey    = []string{"TABLE_SCHEMA", "TABLE_NAME"}
	summedSizes = []string{"TABLE_ROWS", "DATA_LENGTH", "INDEX_LENGTH", "DATA_FREE"}
	indexKey    = []string{"TABLE_SCHEMA", "TABLE_NAME", "INDEX_NAME", "SEQ_IN_INDEX"}
)

// addSizes adds the columns of information_schema.TABLES that depend on a table's rows.
func (s *Session) addSizes(ctx context.Context, tables []*schema.Table, to totals) error {
	results, err := s.askAboutShards(ctx, tables, "TABLES", rowKeySQL(tableKey)+", UPDATE_TIME, "+
		strings.Join(summedSizes, ", "))
	if err != nil {
		return err
	}
	for _, result := range results {
		for _, row := range result.Rows {
			key := string(row[0])
			total := func(column string) uint64 { return unsigned([]byte(to[column][key])) }
			if updated := string(row[1]); updated > to["UPDATE_TIME"][key] {
				to.set("UPDATE_TIME", key, updated)
			}
			for i, column := range summedSizes {
				to.set(column, key, total(column)+unsigned(row[2+i]))
			}
			to.set("AVG_ROW_LENGTH", key, min(total("TABLE_ROWS"), 1)*total("DATA_LENGTH")/max(total("TABLE_ROWS"), 1))
		}
	}
	return nil
}

func (s *Session) addNextIDs(ctx context.Context, tables []*schema.Table, to totals) error {
	for _, t := range tables {
		if t.Placement != schema.Single && slices.ContainsFunc(t.Columns, func(c schema.Column) bool {
			return c.AutoIncrement
		}) {
			next, err := s.engine.Sequences.For(t.Name).Peek(ctx, t)
			if err != nil {
				return err
			}
			to.set("AUTO_INCREMENT", rowKey(t.Database, t.Table), next)
		}
	}
	return nil
}

// addCardinalities estimates the distinct values of index prefixes. Those that seldom repeat on one
// node are taken to differ from node to node, and the others to be on all nodes alike.
func (s *Session) addCardinalities(ctx context.Context, tables []*schema.Table, to totals) error {
	const seldom = 10
	results, err := s.askAboutShards(ctx, tables, "STATISTICS",
		rowKeySQL(indexKey)+", CARDINALITY, MAX(CARDINALITY) OVER (PARTITION BY TABLE_SCHEMA, TABLE_NAME)")
	if err != nil {
		return err
	}
	for _, result := range results {
		for _, row := range result.Rows {
			key, here := string(row[0]), unsigned(row[1])
			elsewhere := unsigned([]byte(to["CARDINALITY"][key]))
			if here*seldom > unsigned(row[2]) {
				to.set("CARDINALITY", key, elsewhere+here)
			} else {
				to.set("CARDINALITY", key, max(elsewhere, here))
			}
		}
	}
	return nil
}

var tableStatusHeadings = map[string]string{
	"Rows": "TABLE_ROWS", "Avg_row_length": "AVG_ROW_LENGTH", "Data_length": "DATA_LENGTH",
	"Index_length": "INDEX_LENGTH",
	"Data_free":    "DATA_FREE", "Auto_increment": "AUTO_INCREMENT", "Update_time": "UPDATE_TIME",
}

func (s *Session) amendTableStatus(ctx context.Context, text *lex.Text, shown *shards.Result) error {
	snapshot, database := s.engine.Catalog.Snapshot(), s.shownDatabase(text, 3)
	var tables []*schema.Table
	var rows [][][]byte
	for _, row := range shown.Rows {
		if t := snapshot.Table(schema.Name{Database: database, Table: s.fromResults(row[0])}); t != nil {
			tables, rows = append(tables, t), append(rows, row)
		}
	}
	found := totals{}
	if err := s.addSizes(ctx, tables, found); err != nil {
		return err
	} else if err := s.addNextIDs(ctx, tables, found); err != nil {
		return err
	}
	for i, t := range tables {
		found.amend(shown.Columns, rows[i], rowKey(t.Database, t.Table), tableStatusHeadings)
	}
	return nil
}

func (s *Session) amendIndexes(ctx context.Context, text *lex.Text, shown *shards.Result) error {
	const nameField, sequenceField = 2, 3
	if len(shown.Rows) == 0 {
		return nil
	}
	at := 3
	if text.Is(1, "EXTENDED") {
		at++
	}
	name := schema.Name{Database: s.shownDatabase(text, at+1), Table: s.fromResults(shown.Rows[0][0])}
	if text.Is(at+1, ".") && !text.IsAny(at+3, "FROM", "IN") {
		name.Database = s.inUTF8([]byte(text.Name(at)))
	} else if text.Is(at+1, ".") {
		name.Database = s.shownDatabase(text, at+3)
	}
	t, found := s.withTemporary(s.engine.Catalog.Snapshot()).Table(name), totals{}
	if t == nil {
		return nil
	} else if err := s.addCardinalities(ctx, []*schema.Table{t}, found); err != nil {
		return err
	}
	for _, row := range shown.Rows {
		key := rowKey(t.Database, t.Table, s.fromResults(row[nameField]), string(row[sequenceField]))
		found.amend(shown.Columns, row, key, map[string]string{"Cardinality": "CARDINALITY"})
	}
	return nil
}
