package admin

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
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

// maintainedTables returns the base tables that a maintenance statement names. forShards is the statement for just
// those that are on all nodes, or "" if none is.
func maintainedTables(c *stmt.Context) (tables []*schema.Table, forShards string, err error) {
	input := c.Input()
	list := input.From(afterLogOption(input) + 1)
	var distributed [][]byte
	options := list.To
	for _, item := range input.Split(list) {
		name, next, err := input.TableName(item.From)
		if err == nil {
			err = c.Catalog.Discover(c.Ctx, name)
		}
		if err == nil && name.Database == schema.CatalogDatabase && !input.Is(0, "CHECK") {
			err = c.Catalog.Snapshot().CheckWritable(name.Database)
		}
		if err != nil {
			return nil, "", err
		}
		if table := c.Catalog.Snapshot().Table(name); table != nil && table.View == "" {
			tables = append(tables, table)
			if table.Placement != schema.Single {
				distributed = append(distributed, input.Append(nil, item.From, next))
			}
		}
		if next < item.To {
			options = next
			break // further commas belong to the column list of a histogram clause
		}
	}
	if len(distributed) == 0 {
		return tables, "", nil
	}
	return tables, fmt.Sprintf("%s %s %s", input.Append(nil, 0, list.From), bytes.Join(distributed, []byte(", ")),
		input.Append(nil, options, list.To)), nil
}

// maintainOnNodes runs ANALYZE, OPTIMIZE, REPAIR or CHECK TABLE on the nodes that have rows of its tables, one after
// another. The report is that of the node of the single tables, followed by whatever another node says differently.
func maintainOnNodes(c *stmt.Context) (report *shards.Result, tables []*schema.Table, err error) {
	tables, forShards, err := maintainedTables(c)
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
	if forShards == "" {
		return report, tables, nil
	}
	defer c.Conns.TakeWarnings() // the other nodes' would repeat them
	first := report.Rows
	for node, address := range snapshot.Nodes {
		if node == schema.SingleOwner {
			continue
		}
		other, err := c.Fetch(shards.On(node), forShards)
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
