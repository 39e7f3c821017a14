package admin

import (
	"bytes"
	"slices"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
)

// CheckTables runs CHECK TABLE on the nodes, and adds the faults that none of them can see alone.
func CheckTables(c *stmt.Context) error {
	const tableField, typeField = 0, 2
	report, tables, err := maintainOnNodes(c)
	if err != nil {
		return err
	}
	for _, table := range tables {
		faults, err := faultsOf(c, table.Name)
		if err != nil {
			return err
		}
		if len(faults) == 0 {
			continue
		}
		name := textField(c, table.String())
		report.Rows = slices.DeleteFunc(report.Rows, func(row shards.Row) bool {
			return bytes.Equal(row[tableField], name) && row.Text(typeField) == "status"
		})
		for _, fault := range append(faults, "Corrupt") {
			row := shards.Row{name, textField(c, "check"), textField(c, "error"), textField(c, fault)}
			report.Rows = append(report.Rows, row)
		}
	}
	return c.ReplyRows(report)
}

func faultsOf(c *stmt.Context, name schema.Name) ([]string, error) {
	if c.IsTemporary(name) {
		return nil, nil
	}
	snapshot, err := c.Lock(mdl.Read, name)
	if err != nil || snapshot.Table(name) == nil {
		return nil, err
	}
	read := txn.Read{Plain: true, Mode: txn.DefaultSnapshots, Options: txn.Options{Isolation: txn.RepeatableRead}}
	for node := range snapshot.Nodes {
		read.Nodes = append(read.Nodes, node)
	}
	// These settings stay for the rest of the statement, because some cannot change within its transaction.
	c.Conns.Use(rowcopy.ComputingAs(c.Settings.Relay))
	if err := c.Txn.BeforeRead(c.Ctx, read); err != nil {
		return nil, err
	}
	return rowcopy.Check(c.Ctx, c.Conns, snapshot, snapshot.Table(name))
}
