package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// NodeID returns the permanent id of the node that has an index in the snapshot.
func (c *Change) NodeID(node int) int { return (*c.catalog.nodeIDs.Load())[node] }

// NewCluster returns the nodes and then some more, with pools that the caller must close.
func (c *Catalog) NewCluster(size int, more ...shards.Node) *shards.Cluster {
	return c.cluster.Extended(size, more...)
}

// SetMoving returns the edit that says whether nodes may hold rows which they do not own. Like the other edits of the
// layout, it may only be applied while all clients are paused.
func SetMoving(moving bool) Edit {
	return Edit(fmt.Sprint("UPDATE shoal.catalog_state SET moving = ", moving))
}

// SetOwners returns the edit that replaces the bucket map.
func (c *Change) SetOwners(owners *[schema.Buckets]int) Edit {
	rows := make([]string, len(owners))
	for bucket, owner := range owners {
		rows[bucket] = fmt.Sprintf("(%d, %d)", bucket, c.NodeID(owner))
	}
	return Edit("REPLACE INTO shoal.catalog_buckets VALUES " + strings.Join(rows, ", "))
}

// AddNode returns the edit that makes a provisioned server the last node.
func AddNode(id int, node StoredNode) Edit {
	return Edit("INSERT INTO shoal.catalog_nodes VALUES " + nodeRow(id, node))
}

// RemoveNode returns the edits that forget a node which owns no bucket. Later nodes get lower indexes.
func RemoveNode(id int) []Edit {
	return []Edit{
		Edit(fmt.Sprint("INSERT INTO shoal.catalog_drained_nodes SELECT node_id, address FROM shoal.catalog_nodes "+
			"WHERE node_id = ", id)),
		Edit(fmt.Sprint("DELETE FROM shoal.catalog_nodes WHERE node_id = ", id)),
		Edit(fmt.Sprint("DELETE FROM shoal.catalog_keys WHERE node_id = ", id)),
	}
}

// FindNode returns the index of the node that this proxy or the catalog knows by an address, or -1. Any of a node's
// servers names it.
func (c *Change) FindNode(ctx context.Context, address string) (int, error) {
	isIt := shards.Node{Address: address}.HasServerOf
	if node := slices.IndexFunc(c.Snapshot().Nodes, isIt); node >= 0 {
		return node, nil
	}
	rows, err := c.db.Query(ctx, "SELECT address FROM shoal.catalog_nodes ORDER BY node_id")
	return slices.IndexFunc(rows, func(r shards.Row) bool { return isIt(r.Text(0)) }), err
}
