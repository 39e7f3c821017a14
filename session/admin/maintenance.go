package admin

import (
	"bytes"
	"slices"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Maintain answers OPTIMIZE TABLE and REPAIR TABLE.
func Maintain(c *stmt.Context) error {
	report, _, err := maintainOnNodes(c)
	if err != nil {
		return err
	}
	return c.ReplyRows(report)
}

// afterLogOption returns the place of the word that follows a maintenance statement's verb.
func afterLogOption(input syntax.Input) int {
	return input.Skip(input.Skip(1, "NO_WRITE_TO_BINLOG"), "LOCAL")
}

// maintainedTables returns the base tables that a maintenance statement names.
func maintainedTables(c *stmt.Context) (tables []*schema.Table, err error) {
	input := c.Input()
	for _, item := range input.Split(input.From(afterLogOption(input) + 1)) {
		name, next, err := input.TableName(item.From)
		if err == nil {
			err = c.Catalog.Discover(c.Ctx, name)
		}
		if err == nil && name.Database == schema.CatalogDatabase && !input.Is(0, "CHECK") {
			err = c.Catalog.Snapshot().CheckWritable(name.Database)
		}
		if err != nil {
			return nil, err
		}
		if table := c.Catalog.Snapshot().Table(name); table != nil && table.View == "" {
			tables = append(tables, table)
		}
		if next < item.To {
			break // further commas belong to the column list of a histogram clause
		}
	}
	return tables, nil
}

// maintainOnNodes runs ANALYZE, OPTIMIZE, REPAIR or CHECK TABLE on the nodes that have rows of its tables, one after
// another. The report is that of the node of the single tables, followed by whatever another node says differently.
func maintainOnNodes(c *stmt.Context) (report *shards.Result, tables []*schema.Table, err error) {
	tables, err = maintainedTables(c)
	if err != nil {
		return nil, nil, err
	}
	snapshot, err := c.Lock(mdl.Read)
	if err != nil {
		return nil, nil, err
	}
	report, err = c.Fetch(shards.SingleTables, string(c.Text.SQL))
	if err != nil {
		return nil, nil, err
	}
	c.CollectWarnings()
	if !slices.ContainsFunc(tables, func(table *schema.Table) bool { return table.Placement != schema.Single }) {
		return report, tables, nil
	}
	defer c.Conns.TakeWarnings() // the other nodes' would repeat them
	first := report.Rows
	for node, address := range snapshot.Nodes {
		if node == schema.SingleOwner {
			continue
		}
		other, err := c.Fetch(shards.On(node), string(c.Text.SQL))
		if err != nil {
			return nil, nil, err
		}
		for _, row := range other.Rows {
			isSame := func(said shards.Row) bool { return slices.EqualFunc(said, row, bytes.Equal) }
			if !slices.ContainsFunc(first, isSame) {
				message := len(row) - 1
				row[message] = append([]byte("Node "+address+": "), row[message]...)
				report.Rows = append(report.Rows, row)
			}
		}
	}
	return report, tables, nil
}

// FlushTables runs FLUSH TABLES on every node, unless it would leave locks on them.
func FlushTables(c *stmt.Context) error {
	text, subject := c.Text, afterLogOption(c.Input())
	if !text.IsAny(subject, "TABLE", "TABLES") {
		return c.Refuse(stmt.UpperWords(text, subject+1))
	}
	if text.Find(subject, "WITH") >= 0 || text.Find(subject, "FOR") >= 0 {
		return c.Refuse("FLUSH TABLES with a lock: use LOCK TABLES, or a transaction WITH CONSISTENT SNAPSHOT")
	}
	for node := range c.Catalog.Snapshot().Nodes {
		if _, err := c.Fetch(shards.On(node), string(text.SQL)); err != nil {
			return err
		}
	}
	return c.ReplyOK(wire.OK{})
}
