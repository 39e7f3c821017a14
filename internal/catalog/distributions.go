package catalog

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
)

func init() {
	homeTables = append(homeTables, `CREATE TABLE IF NOT EXISTS shoal.catalog_column_distributions (
		table_schema VARBINARY(256) NOT NULL,
		table_name VARBINARY(256) NOT NULL,
		column_name VARBINARY(256) NOT NULL,
		distribution BLOB NOT NULL,
		PRIMARY KEY (table_schema, table_name, column_name)
	) ENGINE = InnoDB`)
}

const selectDistributions = "SELECT table_schema, table_name, column_name, distribution FROM " +
	"shoal.catalog_column_distributions"

func addDistributions(t *schema.Table, rows []row) error {
	for _, r := range rows {
		var found schema.Distribution
		// One that cannot be read costs only a worse estimate.
		if column := t.Column(r.text(2)); column >= 0 && json.Unmarshal(r[3], &found) == nil {
			t.Columns[column].Stats.Distribution = found
		}
	}
	return nil
}

func distributionEdits(in scope, table *schema.Table) []Edit {
	edits := []Edit{Edit("DELETE FROM shoal.catalog_column_distributions WHERE " + in.where())}
	var rows []string
	for i := 0; table != nil && i < len(table.Columns); i++ {
		column := &table.Columns[i]
		if text, err := json.Marshal(column.Stats.Distribution); err == nil && string(text) != "{}" {
			rows = append(rows, fmt.Sprintf("(%s, %s, %s, '%s')", literal(in.Database), literal(in.Table),
				literal(column.Name), text))
		}
	}
	if len(rows) == 0 {
		return edits
	}
	return append(edits, Edit("INSERT INTO shoal.catalog_column_distributions VALUES "+strings.Join(rows, ", ")))
}
