package sysview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// totals holds the cluster's values for some columns of an information_schema view, by the column's
// name and then by the row's key. A value is a count or a time as text.
type totals map[string]map[string]any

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
		t[column] = map[string]any{}
	}
	t[column][key] = value
}

func (t totals) count(column, key string) uint64 {
	n, _ := t[column][key].(uint64)
	return n
}

var uncachedStatistics = shards.ServiceSettings.WithVariables(map[string]string{"information_schema_stats_expiry": "0"})

// FetchEverywhere returns the rows of a query on all nodes. It runs outside the client's transaction and with Shoal's
// own privileges, so the client may see them only as part of rows that the home node shows it.
func (v *Views) FetchEverywhere(ctx context.Context, sql string) ([]shards.Row, error) {
	byNode, failures := v.survey(ctx, v.services.Catalog.Snapshot(), sql)
	return slices.Concat(byNode...), cmp.Or(failures...)
}

// survey runs a query on all nodes at once, and returns the rows or the error of each.
func (v *Views) survey(ctx context.Context, snapshot *schema.Snapshot, sql string) ([][]shards.Row, []error) {
	conns := v.surveys.NewConns()
	defer conns.Finish()
	conns.Use(uncachedStatistics)
	rows, failures := make([][]shards.Row, len(snapshot.Nodes)), make([]error, len(snapshot.Nodes))
	var asking sync.WaitGroup
	for node := range rows {
		asking.Go(func() {
			result, err := conns.Fetch(ctx, shards.On(node), sql)
			if err == nil {
				rows[node] = result.Rows
			}
			failures[node] = err
		})
	}
	asking.Wait()
	return rows, failures
}

// fetchForShards selects columns of a view from every node, for those of the tables that are sharded.
func (v *Views) fetchForShards(
	ctx context.Context, tables []*schema.Table, view, columns string,
) ([]shards.Row, error) {
	var names []string
	for _, t := range tables {
		if t.Placement == schema.Sharded {
			names = append(names, fmt.Sprintf("(_utf8mb3 X'%x', _utf8mb3 X'%x')", t.Database, t.Table))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	const query = "SELECT %s FROM information_schema.%s WHERE (TABLE_SCHEMA, TABLE_NAME) IN (%s)"
	return v.FetchEverywhere(ctx, fmt.Sprintf(query, columns, view, strings.Join(names, ", ")))
}

var (
	tableKey    = []string{"TABLE_SCHEMA", "TABLE_NAME"}
	summedSizes = []string{"TABLE_ROWS", "DATA_LENGTH", "INDEX_LENGTH", "DATA_FREE"}
	indexKey    = []string{"TABLE_SCHEMA", "TABLE_NAME", "INDEX_NAME", "SEQ_IN_INDEX"}
)

// addSizes adds the columns of information_schema.TABLES that depend on a table's rows.
func (v *Views) addSizes(ctx context.Context, tables []*schema.Table, to totals) error {
	columns := rowKeySQL(tableKey) + ", UPDATE_TIME, " + strings.Join(summedSizes, ", ")
	rows, err := v.fetchForShards(ctx, tables, "TABLES", columns)
	if err != nil {
		return err
	}
	for _, row := range rows {
		key, updated := row.Text(0), row.Text(1)
		if latest, _ := to["UPDATE_TIME"][key].(string); updated > latest {
			to.set("UPDATE_TIME", key, updated)
		}
		for i, column := range summedSizes {
			var size uint64
			if err := row[2+i:].Scan(&size); err != nil {
				return err
			}
			to.set(column, key, to.count(column, key)+size)
		}
		var average uint64
		if count := to.count("TABLE_ROWS", key); count > 0 {
			average = to.count("DATA_LENGTH", key) / count
		}
		to.set("AVG_ROW_LENGTH", key, average)
	}
	return nil
}

func (v *Views) addNextIDs(ctx context.Context, tables []*schema.Table, to totals) error {
	isGenerated := func(c schema.Column) bool { return c.AutoIncrement }
	for _, t := range tables {
		if t.Placement == schema.Single || !slices.ContainsFunc(t.Columns, isGenerated) {
			continue
		}
		next, err := v.services.Sequences.For(t.Name).Peek(ctx, t)
		if err != nil {
			return err
		}
		to.set("AUTO_INCREMENT", rowKey(t.Database, t.Table), next)
	}
	return nil
}

// addCardinalities estimates the distinct values of index prefixes. Values that seldom repeat on one node are assumed
// to differ from node to node, and the others to be the same on all.
func (v *Views) addCardinalities(ctx context.Context, tables []*schema.Table, to totals) error {
	const seldom = 10
	rows, err := v.fetchForShards(ctx, tables, "STATISTICS",
		rowKeySQL(indexKey)+", CARDINALITY, MAX(CARDINALITY) OVER (PARTITION BY TABLE_SCHEMA, TABLE_NAME)")
	if err != nil {
		return err
	}
	for _, row := range rows {
		var key string
		var distinct, tableRows uint64
		if err := row.Scan(&key, &distinct, &tableRows); err != nil {
			return err
		}
		soFar := to.count("CARDINALITY", key)
		if distinct*seldom > tableRows {
			to.set("CARDINALITY", key, soFar+distinct)
		} else {
			to.set("CARDINALITY", key, max(soFar, distinct))
		}
	}
	return nil
}
