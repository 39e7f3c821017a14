package admin

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
)

// Checksum answers CHECKSUM TABLE. MySQL adds up a CRC-32 for each row, so the nodes' sums add up to its own.
func Checksum(c *stmt.Context) error {
	names, spelled, err := checksummedTables(c)
	if err != nil {
		return err
	}
	snapshot, err := c.Lock(mdl.Read, names...)
	if err != nil {
		return err
	}
	isSharded := func(name schema.Name) bool {
		t := snapshot.Table(name)
		return t != nil && t.Placement == schema.Sharded
	}
	anySharded := slices.ContainsFunc(names, isSharded)
	if anySharded && snapshot.Moving {
		return sqlerr.Unsupported("CHECKSUM TABLE while rows are being moved")
	}
	read := txn.Read{Plain: true}
	for node := range snapshot.Nodes {
		if anySharded || node == schema.SingleOwner {
			read.Nodes = append(read.Nodes, node)
		}
	}
	if err := c.BeforeRead(read); err != nil {
		return err
	}
	shown, err := c.Fetch(shards.SingleTables, string(c.Text.SQL))
	if err != nil {
		return err
	}
	for i, row := range shown.Rows {
		if row[1] != nil && isSharded(names[i]) {
			if err := addOtherShards(c, snapshot, row, names[i], spelled[i]); err != nil {
				return err
			}
		}
	}
	return c.ReplyRows(shown)
}

// checksummedTables returns the statement's tables, and how it spells each.
func checksummedTables(c *stmt.Context) (names []schema.Name, spelled []string, err error) {
	for at := 1; at >= 0; at = c.Text.Find(at+1, ",") {
		name, next, err := c.Input().TableName(at + 1)
		if err == nil && !c.IsTemporary(name) {
			err = c.Catalog.Discover(c.Ctx, name)
		}
		if err != nil {
			return nil, nil, err
		}
		names, spelled = append(names, name), append(spelled, string(c.Text.Append(nil, at+1, next)))
	}
	return names, spelled, nil
}

// addOtherShards adds the checksums of a table's other shards to the row for the first.
func addOtherShards(
	c *stmt.Context, snapshot *schema.Snapshot, row shards.Row, name schema.Name, spelled string,
) error {
	var sum uint64
	for node, address := range snapshot.Nodes {
		shard := row
		if node != schema.SingleOwner {
			result, err := c.Fetch(shards.On(node), "CHECKSUM TABLE "+spelled)
			if err != nil {
				return err
			}
			shard = result.Rows[0]
		}
		var checksum uint64
		if shard[1] == nil || shard.Scan(nil, &checksum) != nil {
			return fmt.Errorf("node %s gave no checksum for %s", address, name)
		}
		sum += checksum
	}
	row[1] = fmt.Append(nil, uint32(sum))
	return nil
}
