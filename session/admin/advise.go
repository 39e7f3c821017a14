package admin

import (
	"encoding/json"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/shards"
)

// advise answers CALL shoal.advise.
func advise(c *stmt.Context, views *sysview.Views, database string) error {
	rows, err := views.Advise(c.Ctx, database, c.Diagnostics.Add)
	if err != nil {
		return err
	}
	report := new(shards.Result)
	for _, name := range sysview.AdviceColumns {
		column := c.TextColumn(name, 1024)
		switch column.Flags = 0; name {
		case "estimated_rows", "calls":
			column = numberColumn(name, mysql.MYSQL_TYPE_LONGLONG, 20, mysql.UNSIGNED_FLAG)
		case "one_node_now", "one_node_after":
			column = numberColumn(name, mysql.MYSQL_TYPE_NEWDECIMAL, 6, 0)
			column.Decimals = 1
		}
		report.Columns = append(report.Columns, column)
	}
	for _, values := range rows {
		row := make(shards.Row, len(values))
		for i, value := range values {
			switch value := value.(type) {
			case string:
				row[i] = textField(c, value)
			case uint64, json.Number:
				row[i] = fmt.Append(nil, value)
			}
		}
		report.Rows = append(report.Rows, row)
	}
	return c.ReplyRows(report)
}
