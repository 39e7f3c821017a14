package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

const selectDistributions = "SELECT table_schema, table_name, column_name, distribution FROM " +
	"shoal.catalog_column_distributions"

func addDistributions(t *schema.Table, rows []shards.Row) error {
	for _, r := range rows {
		var found schema.Distribution
		// One that cannot be read costs only a worse estimate.
		if column := t.Column(r.Text(2)); column >= 0 && json.Unmarshal(r[3], &found) == nil {
			t.Columns[column].Stats.Distribution = found
		}
	}
	return nil
}

func distributionEdits(in Scope, table *schema.Table) []Edit {
	edits := []Edit{Edit("DELETE FROM shoal.catalog_column_distributions WHERE " + in.Where())}
	var rows []string
	for i := 0; table != nil && i < len(table.Columns); i++ {
		column := &table.Columns[i]
		if text, err := json.Marshal(column.Stats.Distribution); err == nil && string(text) != "{}" {
			rows = append(rows, fmt.Sprintf("(%s, %s, %s, '%s')", types.TextSQL(in.Database), types.TextSQL(in.Table),
				types.TextSQL(column.Name), text))
		}
	}
	if len(rows) == 0 {
		return edits
	}
	return append(edits, Edit("INSERT INTO shoal.catalog_column_distributions VALUES "+strings.Join(rows, ", ")))
}

const selectStatistics = `SELECT table_schema, table_name, row_count, column_name,
		distinct_count, null_count, min_position, max_position
	FROM shoal.catalog_table_statistics JOIN shoal.catalog_column_statistics USING (table_schema, table_name)`

func addStatistics(t *schema.Table, rows []shards.Row) error {
	for _, r := range rows {
		var name string
		var s schema.ColumnStats
		if err := r.Scan(nil, nil, &t.Rows, &name, &s.Distinct, &s.Nulls, &s.Min, &s.Max); err != nil {
			return err
		}
		if column := t.Column(name); column >= 0 {
			t.Columns[column].Stats = s
		}
	}
	return nil
}

// SetStatistics stores the row count and column statistics of table under name.
func (c *Change) SetStatistics(ctx context.Context, name schema.Name, table *schema.Table) error {
	c.Touch(name)
	return c.Apply(ctx, statisticsEdits(c.Scope(name), table))
}

func statisticsEdits(in Scope, table *schema.Table) []Edit {
	edits := []Edit{
		Edit("DELETE FROM shoal.catalog_table_statistics WHERE " + in.Where()),
		Edit("DELETE FROM shoal.catalog_column_statistics WHERE " + in.Where()),
	}
	edits = append(edits, distributionEdits(in, table)...)
	if table == nil || table.Rows < 0 {
		return edits
	}
	key := types.TextSQL(in.Database) + ", " + types.TextSQL(in.Table)
	rows := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		s := column.Stats
		rows[i] = fmt.Sprintf("(%s, %s, %d, %d, %g, %g)", key, types.TextSQL(column.Name), s.Distinct, s.Nulls,
			s.Min, s.Max)
	}
	return append(edits,
		Edit(fmt.Sprintf(
			"INSERT INTO shoal.catalog_table_statistics (table_schema, table_name, row_count, analyzed_at) "+
				"VALUES (%s, %d, UTC_TIMESTAMP())", key, table.Rows)),
		Edit("INSERT INTO shoal.catalog_column_statistics "+
			"(table_schema, table_name, column_name, distinct_count, null_count, min_position, "+
			"max_position) VALUES "+strings.Join(rows, ", ")))
}

// onlyStatisticsDiffer reports whether reloading some scopes has brought new statistics and nothing else.
func onlyStatisticsDiffer(before, after *schema.Snapshot, reloaded []Scope) bool {
	if before.Owners != after.Owners || before.Moving != after.Moving || !slices.Equal(before.Nodes, after.Nodes) {
		return false
	}
	differ := false
	for _, in := range reloaded {
		// A scope that is not one table finds none.
		old, fresh := before.Tables[schema.Name(in)], after.Tables[schema.Name(in)]
		if old == nil || fresh == nil || !reflect.DeepEqual(withoutStatistics(old), withoutStatistics(fresh)) {
			return false
		}
		differ = differ || !reflect.DeepEqual(old, fresh)
	}
	return differ
}

func withoutStatistics(table *schema.Table) schema.Table {
	bare := *table
	bare.Rows, bare.Columns = 0, slices.Clone(table.Columns)
	for i := range bare.Columns {
		bare.Columns[i].Stats = schema.ColumnStats{}
	}
	return bare
}
