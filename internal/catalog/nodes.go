package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// storeNode is the index of the node that has the catalog.
var storeNode = shards.MetadataStore.Node()

// identity is what a node says about itself. It is zero for a server that is in no cluster.
type identity struct {
	cluster string
	node    int
	home    string
}

func (db Store) identify(ctx context.Context) (identity, error) {
	rows, err := db.Query(ctx, "SELECT cluster_id, node_id, home_address FROM shoal.node_identity")
	if isMissing(err) {
		return identity{}, nil
	}
	if err != nil || len(rows) == 0 {
		return identity{}, err
	}
	var id identity
	err = rows[0].Scan(&id.cluster, &id.node, &id.home)
	return id, err
}

// openNodes replaces the nodes that were given in flags with the catalog's list, and opens the cluster's key with their
// passwords. Where a flag names one of the catalog's nodes, its account is used, and usually its address.
func (c *Catalog) openNodes(ctx context.Context, options Options) error {
	db := c.NewStore()
	defer db.Close()
	home, err := db.identify(ctx)
	if err != nil {
		return err
	}
	given, err := db.matchNodes(ctx, home, c.cluster.Nodes())
	if err != nil {
		return err
	}
	db.Close()
	ring := newKeyring(home.cluster, given, options.OldPassword)
	ring.flags = c.cluster.Nodes()
	if err := c.openKey(ctx, ring); err != nil {
		return err
	}
	ids, stored, err := db.storedNodes(ctx)
	if err != nil {
		return err
	}
	return c.setNodes(ids, stored, given)
}

// selectServersOfJobs lists the addresses of the servers that unfinished jobs are adding or have removed.
const selectServersOfJobs = `SELECT JSON_UNQUOTE(COALESCE(JSON_EXTRACT(text, '$.Joining.Node.Address'),
		JSON_EXTRACT(text, '$.Rebalancing.Left.Address')))
	FROM (SELECT CONVERT(plan USING utf8mb4) text FROM shoal.catalog_jobs WHERE plan IS NOT NULL) plans
	WHERE JSON_VALID(text)`

// matchNodes returns the nodes that were given in flags by their ids. A node is recognised by its stored identity, or
// by its address while it is down.
func (db Store) matchNodes(ctx context.Context, home identity, flags []shards.Node) (map[int]shards.Node, error) {
	ids, stored, err := db.storedNodes(ctx)
	if err != nil {
		return nil, err
	}
	drained, err := db.Query(ctx, "SELECT address FROM shoal.catalog_drained_nodes")
	if err != nil {
		return nil, err
	}
	inJobs, err := db.Query(ctx, selectServersOfJobs)
	if err != nil {
		return nil, err
	}
	altered, err := db.Query(ctx, "SELECT node_id FROM shoal.catalog_altered_nodes")
	if err != nil {
		return nil, err
	}
	matched := map[int]shards.Node{}
	for n, given := range flags {
		i := slices.IndexFunc(stored, func(n StoredNode) bool { return given.HasServerOf(n.Address) })
		listed := i >= 0
		isGiven := func(r shards.Row) bool { return given.HasServerOf(r.Text(0)) }
		if id, err := db.On(n).identify(ctx); err == nil {
			i = slices.Index(ids, id.node)
			if id.cluster == "" || id.cluster != home.cluster {
				i = -1
			}
		}
		switch {
		case i >= 0:
			isIt := func(r shards.Row) bool { return r.Text(0) == fmt.Sprint(ids[i]) }
			matched[ids[i]] = withStoredServers(given, stored[i], slices.ContainsFunc(altered, isIt))
		case listed:
			return nil, fmt.Errorf("the server at %s is not the node that the cluster had there: "+
				"restore that node's data", given.Address)
		case slices.ContainsFunc(inJobs, isGiven):
		case slices.ContainsFunc(drained, isGiven):
			slog.Warn("--node names a node that was drained", "node", given.Address)
		default:
			return nil, fmt.Errorf("%s is not a node of the cluster whose home node is %s: "+
				"leave it out of --node; a running cluster gains nodes through CALL shoal.add_node('mysql://...')",
				given.Address, flags[storeNode].Address)
		}
	}
	return matched, nil
}

// withStoredServers gives a node from the flags the servers that the catalog lists, if the flags may be older than
// shoal.alter_node or lack part of a replica set. Other flags may reach the same servers by other names.
func withStoredServers(given shards.Node, stored StoredNode, wasAltered bool) shards.Node {
	switch shares := given.HasServerOf(stored.Address); {
	case given.Address == stored.Address:
	case wasAltered || shares && len(shards.Node(stored).Servers()) > 1:
		slog.Warn("following the catalog, which lists other servers than --node", "node", stored.Address)
		given.Address = stored.Address
	case shares:
		slog.Warn("only this proxy knows a node's other servers until CALL shoal.alter_node", "node", given.Address)
	}
	return given
}

func (db Store) storedNodes(ctx context.Context) (ids []int, nodes []StoredNode, err error) {
	rows, err := db.Query(ctx, "SELECT node_id, address, user, password FROM shoal.catalog_nodes ORDER BY node_id")
	ids, nodes = make([]int, len(rows)), make([]StoredNode, len(rows))
	for i, r := range rows {
		if err := r.Scan(&ids[i], &nodes[i].Address, &nodes[i].User, &nodes[i].Password); err != nil {
			return nil, nil, err
		}
	}
	return ids, nodes, err
}

// setNodes gives the cluster the stored nodes, except that it reaches those in known as that says.
func (c *Catalog) setNodes(ids []int, stored []StoredNode, known map[int]shards.Node) (err error) {
	nodes := make([]shards.Node, len(ids))
	for i, id := range ids {
		var ok bool
		nodes[i], ok = known[id]
		if ok {
			continue
		}
		nodes[i], err = c.OpenNode(stored[i])
		if err != nil {
			return err
		}
	}
	c.clients.SetNodes(nodes) // its reserves follow
	c.nodeIDs.Store(&ids)
	c.storedNodes = stored
	return nil
}

// loadNodes applies the nodes that were added, altered or removed. The others keep the address and account that this
// proxy uses.
func (c *Catalog) loadNodes(ctx context.Context, db Store) error {
	ids, stored, err := db.storedNodes(ctx)
	before := *c.nodeIDs.Load()
	if err != nil || slices.Equal(ids, before) && slices.Equal(stored, c.storedNodes) {
		return err
	}
	known := map[int]shards.Node{}
	for i, node := range c.cluster.Nodes() {
		// The home node's row loses its password when the cluster's key is replaced.
		at := slices.Index(ids, before[i])
		if at >= 0 && (stored[at] == c.storedNodes[i] || stored[at].Password == "") {
			known[before[i]] = node
		}
	}
	return c.setNodes(ids, stored, known)
}

// identitySQL stores only the home node's first server, since that is just a hint for messages.
func identitySQL(cluster string, id int, home string) string {
	home = shards.Node{Address: home}.Servers()[0]
	return fmt.Sprintf("REPLACE INTO shoal.node_identity VALUES (1, %s, %d, %s)", types.TextSQL(cluster), id,
		types.TextSQL(home))
}
