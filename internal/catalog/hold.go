package catalog

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/schema"
)

// Hold returns a snapshot in which the named table stays as it is, as far as this proxy's changes
// go, until release is called. A writer needs that: rows placed by an old definition would be lost.
// If the snapshot has no such table, neither has the home node.
func (c *Catalog) Hold(ctx context.Context, name schema.Name) (snapshot *schema.Snapshot, release func(), err error) {
	name = c.Snapshot().Fold(name)
	if err := c.Discover(ctx, name); err != nil {
		return nil, nil, err
	}
	if release, err = c.gates.enter(ctx, name, 1); err != nil {
		return nil, nil, err
	}
	return c.Snapshot(), release, nil
}

// Discover brings a table that the snapshot lacks into it, if another proxy has created one or it
// was made directly on the home node.
func (c *Catalog) Discover(ctx context.Context, name schema.Name) error {
	if snapshot := c.Snapshot(); snapshot.Table(name) != nil || snapshot.IsSystem(name.Database) {
		return nil
	}
	return c.Change(ctx, func(change *Change) error {
		_, err := change.Find(ctx, name)
		return err
	})
}

// Find returns a table from the snapshot or, failing that, from the home node, or nil.
func (c *Change) Find(ctx context.Context, name schema.Name) (*schema.Table, error) {
	if table := c.Snapshot().Table(name); table != nil {
		return table, nil
	}
	table, err := c.Read(ctx, name)
	if table != nil {
		c.Touch(name)
	}
	return table, err
}

// everyone is the weight that leaves no room at a gate.
const everyone = math.MaxInt32

// gates is a reader-writer lock for each table name, whose waits can be cancelled.
type gates struct {
	mu    sync.Mutex
	inUse map[schema.Name]*gate
}

type gate struct {
	room  *semaphore.Weighted
	users int
}

func (g *gates) enter(ctx context.Context, name schema.Name, weight int64) (leave func(), err error) {
	entered := g.count(name, +1)
	if entered.room.Acquire(ctx, weight) != nil {
		g.count(name, -1)
		return nil, context.Cause(ctx)
	}
	return func() {
		entered.room.Release(weight)
		g.count(name, -1)
	}, nil
}

// count changes the number of a gate's users. A gate exists only while it has some.
func (g *gates) count(name schema.Name, change int) *gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inUse == nil {
		g.inUse = make(map[schema.Name]*gate)
	}
	used := g.inUse[name]
	if used == nil {
		used = &gate{room: semaphore.NewWeighted(everyone)}
		g.inUse[name] = used
	}
	if used.users += change; used.users == 0 {
		delete(g.inUse, name)
	}
	return used
}
