package catalog

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// The purposes for which the catalog's values are sealed. They are part of the stored format.
const (
	// ShadowPurpose is that of a shadow's password.
	ShadowPurpose = "shadow"
	gossipPurpose = "gossip"
)

// nodePurpose names the server, so that a changed address does not send the password elsewhere.
func nodePurpose(node StoredNode) string { return "node " + node.User + "@" + node.Address }

// Key returns the cluster's key.
func (c *Change) Key() secrets.Key { return c.catalog.key }

// StoredNode is a node whose password is as the catalog stores it.
type StoredNode shards.Node

// SealNode returns a node as it is to be stored.
func (c *Change) SealNode(node shards.Node) StoredNode { return sealNode(c.Key(), node) }

func sealNode(key secrets.Key, node shards.Node) StoredNode {
	stored := StoredNode(node)
	stored.Password = key.Seal(nodePurpose(stored), node.Password)
	return stored
}

// nodeRow returns a row of shoal.catalog_nodes. It leaves out the home node's password, which every proxy is given.
func nodeRow(id int, node StoredNode) string {
	if id == storeNode {
		node.Password = ""
	}
	return fmt.Sprintf("(%d, %s, %s, X'%X')", id, types.TextSQL(node.Address), types.TextSQL(node.User), node.Password)
}

// OpenNode returns a stored node with its password. After an error it has none.
func (c *Catalog) OpenNode(stored StoredNode) (node shards.Node, err error) {
	node = shards.Node(stored)
	node.Password, err = c.key.Open(nodePurpose(stored), stored.Password)
	if err != nil {
		return node, Damaged("the password of %s does not open: %v", node.Address, err)
	}
	return node, nil
}

// GossipKey returns the key by which the proxies know each other. The first proxy that asks makes it.
func (c *Catalog) GossipKey(ctx context.Context) (key []byte, err error) {
	const selectKey = "SELECT MAX(secret) FROM shoal.catalog_gossip"
	db := c.NewStore()
	defer db.Close()
	var stored string
	if err := db.QueryRow(ctx, selectKey, &stored); err != nil {
		return nil, err
	}
	if stored == "" {
		fresh := secrets.NewKey()
		insert := "INSERT IGNORE INTO shoal.catalog_gossip VALUES (1, '%s')"
		if err := db.Exec(ctx, fmt.Sprintf(insert, c.key.Seal(gossipPurpose, string(fresh[:])))); err != nil {
			return nil, err
		}
		if err := db.QueryRow(ctx, selectKey, &stored); err != nil {
			return nil, err
		}
	}
	value, err := c.key.Open(gossipPurpose, stored)
	if err != nil || len(value) != len(secrets.Key{}) {
		return nil, Damaged("empty shoal.catalog_gossip to have a new key made")
	}
	return []byte(value), nil
}
