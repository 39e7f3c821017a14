package programs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// strays sums up the programs of nodes other than the home node. Shoal makes none there.
type strays struct {
	triggers []Listing
	// spoiled is the result of [Inventory.spoiledTables], without the single tables, which have no rows there.
	spoiled map[schema.Name]error
}

// strayTimeout keeps a node that hangs from stopping the watch of the others.
const strayTimeout = 3 * time.Second

// findStrays returns each node's strays by its address. A node that does not answer keeps its earlier ones.
func (r *Registry) findStrays(ctx context.Context, earlier map[string]strays) map[string]strays {
	byNode, all := map[string]strays{}, strays{spoiled: map[schema.Name]error{}}
	for i, node := range r.nodes.Nodes() {
		if i == schema.SingleOwner {
			continue
		}
		found, err := r.straysOn(ctx, shards.On(i))
		if err != nil {
			found = earlier[node.Address]
		}
		byNode[node.Address], all.triggers = found, append(all.triggers, found.triggers...)
		maps.Copy(all.spoiled, found.spoiled)
	}
	if len(all.triggers)+len(all.spoiled) == 0 {
		r.strays.Store(nil)
	} else {
		r.strays.Store(&all)
	}
	return byNode
}

func (r *Registry) straysOn(ctx context.Context, on shards.Target) (found strays, err error) {
	ctx, cancel := context.WithTimeout(ctx, strayTimeout)
	defer cancel()
	conns := r.newConns()
	defer conns.Finish()
	listings, err := list(ctx, conns, on, listEvents+" UNION ALL "+listTriggers+" WHERE trigger_schema <> 'sys'")
	hasEvents := slices.ContainsFunc(listings, Listing.isEnabledEvent)
	found.triggers = slices.DeleteFunc(listings, func(l Listing) bool { return l.Kind != Trigger })
	if !hasEvents {
		return found, err
	}
	inv, err := readInventory(ctx, conns, on, r.catalog.Snapshot(), nil)
	if err != nil {
		return found, err
	}
	found.spoiled, err = inv.spoiledTables(ctx, conns)
	maps.DeleteFunc(found.spoiled, func(name schema.Name, _ error) bool {
		return inv.snapshot.Table(name).Placement == schema.Single
	})
	return found, err
}

// spoiledTables returns, by their folded names, the tables that unsafe events change, each with the error for a
// statement that uses it. No statement starts an event, so what is refused is the use of its results.
func (inv *Inventory) spoiledTables(ctx context.Context, conns *shards.Conns) (map[schema.Name]error, error) {
	spoiled := map[schema.Name]error{}
	for _, p := range inv.listed {
		if !p.isEnabledEvent() || inv.allSingle {
			continue
		}
		w, err := inv.summarize(ctx, conns, p)
		if ctx.Err() != nil || shards.IsLost(err) {
			return nil, cmp.Or(err, context.Cause(ctx))
		}
		if err != nil || !w.usesOtherNodes {
			continue
		}
		for _, name := range w.written {
			spoiled[name] = sqlerr.Unsupported("the table %s while the event %s changes it: that event was made on a "+
				"node directly and reaches only that node's rows, so disable it", name.Table, p.Name)
		}
	}
	return spoiled, nil
}

// check refuses a statement that would fire another node's trigger, or that uses a table which another node's event
// changes. It takes the folded names of base tables.
func (s *strays) check(snapshot *schema.Snapshot, read, written []schema.Name) (err error) {
	for _, stray := range s.triggers {
		name := snapshot.Fold(stray.tableName())
		table := snapshot.Table(name)
		if table != nil && table.Placement != schema.Single && slices.Contains(written, name) {
			return sqlerr.Unsupported("the trigger %s, which was made on a node directly, on the %s table %s",
				stray.Name.Table, table.Placement, table.Table)
		}
	}
	for _, name := range slices.Concat(read, written) {
		err = cmp.Or(err, s.spoiled[name])
	}
	return err
}
