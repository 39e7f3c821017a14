package programs

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Registry keeps a proxy's [Inventory] current. It lists the programs again when the schema changes, when a statement
// calls a name for the first time, and about once a second for those that were made on a node directly. It is safe for
// concurrent use.
type Registry struct {
	nodes   *shards.Cluster
	catalog *catalog.Catalog

	// listing is held while the inventory is read.
	listing   sync.Mutex
	inventory atomic.Pointer[Inventory]
	// strays is nil if there are none.
	strays atomic.Pointer[strays]

	// mu guards called, which has the lower-case names that have been looked for as functions.
	mu     sync.RWMutex
	called map[string]bool
}

// maxCalled bounds the memory that statements with ever new names can take.
const maxCalled = 4096

// NewRegistry returns a registry that reads the programs with Shoal's own privileges, since a caller may lack them.
func NewRegistry(nodes *shards.Cluster, c *catalog.Catalog) *Registry {
	r := &Registry{nodes: nodes.Reserve(1), catalog: c, called: map[string]bool{}}
	r.inventory.Store(newInventory(new(schema.Snapshot)))
	return r
}

// Watch looks for programs that were made on a node directly, until ctx is done. It calls takeOver while a trigger or
// an event lacks a guard that it needs.
func (r *Registry) Watch(ctx context.Context, takeOver func()) {
	// The pause grows with the time that a listing takes, so that thousands of programs do not keep a node busy.
	const leastPause, longestPause, pausePerWork = time.Second, 10 * time.Second, 20
	byNode := map[string]strays{}
	for {
		begun := time.Now()
		_, _ = r.refresh(ctx, nil) // a statement that needs a node which is down fails by itself
		pause := min(max(leastPause, pausePerWork*time.Since(begun)), longestPause)
		byNode = r.findStrays(ctx, byNode)
		if r.NeedsTakeover(ctx) {
			takeOver()
		}
		if poll.Sleep(ctx, pause) != nil {
			return
		}
	}
}

// refresh lists the home node's programs, unless suffices accepts an inventory that another goroutine has just read.
// After an error it returns the inventory that it had.
func (r *Registry) refresh(ctx context.Context, suffices func(*Inventory) bool) (*Inventory, error) {
	r.listing.Lock()
	defer r.listing.Unlock()
	previous := r.inventory.Load()
	if suffices != nil && suffices(previous) {
		return previous, nil
	}
	conns := r.newConns()
	defer conns.Finish()
	inventory, err := readInventory(ctx, conns, shards.SingleTables, r.catalog.Snapshot(), previous)
	if err != nil {
		return previous, err
	}
	r.inventory.Store(inventory)
	return inventory, nil
}

// current returns the inventory under the present schema.
func (r *Registry) current(ctx context.Context) (*Inventory, error) {
	if inv := r.inventory.Load(); r.isCurrent(inv) {
		return inv, nil
	}
	return r.refresh(ctx, r.isCurrent)
}

// NeedsTakeover reports whether a trigger or an event is known to lack a guard that it needs.
func (r *Registry) NeedsTakeover(ctx context.Context) bool {
	inv, err := r.current(ctx)
	if err != nil {
		return false
	}
	conns := r.newConns()
	defer conns.Finish()
	t, err := inv.Unguarded(ctx, conns)
	return err == nil && !t.IsEmpty()
}

// Procedure returns nil if there is no procedure of that name.
func (r *Registry) Procedure(ctx context.Context, name schema.Name) (*Definition, error) {
	inv, err := r.current(ctx)
	if err == nil && inv.programs[inv.key(Procedure, name)] == nil {
		inv, err = r.refresh(ctx, nil)
	}
	p := inv.programs[inv.key(Procedure, name)]
	if p == nil || err != nil {
		return nil, err
	}
	conns := r.newConns()
	defer conns.Finish()
	return p.definition(ctx, conns)
}

// Triggers returns the guarded triggers of a table, in the order in which they fire. The table must be locked.
func (r *Registry) Triggers(ctx context.Context, table schema.Name) (triggers []*Definition, err error) {
	inv, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	conns := r.newConns()
	defer conns.Finish()
	for _, p := range inv.triggers[inv.snapshot.Fold(table)] {
		d, err := p.definition(ctx, conns)
		if err != nil {
			return nil, err
		}
		if d != nil && d.IsGuarded {
			triggers = append(triggers, d)
		}
	}
	return triggers, nil
}

func (r *Registry) newConns() *shards.Conns {
	conns := r.nodes.NewConns()
	conns.Use(jobs.OwnSettings)
	return conns
}

func (r *Registry) isCurrent(inv *Inventory) bool {
	return inv.snapshot.Nodes != nil && inv.snapshot.SchemaVersion >= r.catalog.Snapshot().SchemaVersion
}

// Reach returns what the programs that a statement may start can do, or nil if it starts none and names no view that
// needs care. It allocates nothing unless the statement names a view, a stored function or a table with a trigger.
func (r *Registry) Reach(ctx context.Context, in syntax.Input, caller Caller) (*Reach, error) {
	inv, err := r.current(ctx)
	writes := in.IsAny(0, "INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "WITH")
	mentions, callsNewName := r.scan(inv, in, writes)
	callsNewName = callsNewName && r.nodes.HomeAnswers() // the watch catches up when that node is back
	if in.Is(0, "CALL") {
		name, _, _ := in.TableName(1)
		mentions, callsNewName = true, callsNewName || inv.programs[inv.key(Procedure, name)] == nil
	}
	if callsNewName && err == nil {
		inv, err = r.refresh(ctx, nil)
		found, _ := r.scan(inv, in, writes)
		mentions = mentions || found
	}
	strays := r.strays.Load()
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, context.Cause(ctx)
	case err != nil && !sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE):
		// A home node that is down runs no programs, so the other nodes may go on without it.
		return nil, err
	case !mentions && (strays == nil || !writes && len(strays.spoiled) == 0):
		return nil, nil
	}
	conns := r.newConns()
	defer conns.Finish()
	return inv.reach(ctx, conns, in, caller, strays)
}

// beforeParenthesis has the keywords that most often look like a call.
var beforeParenthesis = []string{
	"IN", "VALUES", "VALUE", "AND", "OR", "NOT", "WHERE", "FROM", "JOIN", "ON", "AS", "EXISTS", "SELECT",
	"USING", "ROW",
	"OVER", "COUNT", "SUM", "MIN", "MAX", "AVG", "CAST",
}

// scan reports whether a statement has a name that may lead to a program, and whether it calls a name that no
// statement has called before.
func (r *Registry) scan(inv *Inventory, in syntax.Input, writes bool) (mentions, callsNewName bool) {
	var buffer [64]byte
	for i := range in.Tokens {
		isCall := in.Is(i+1, "(")
		if !in.IsName(i) || !isCall && len(inv.entryPoints) == 0 {
			continue
		}
		name, ways := appendLowerName(buffer[:0], in, i), whenNamed
		if writes {
			ways |= whenWritten
		}
		if isCall && !in.Is(i-1, "INTO") {
			ways |= whenCalled
			callsNewName = r.noteCall(name, in, i) || callsNewName
		}
		mentions = mentions || inv.entryPoints[string(name)]&ways != 0
	}
	return mentions, callsNewName
}

// noteCall reports whether the name at token i is called for the first time, and may be that of a stored function.
func (r *Registry) noteCall(name []byte, in syntax.Input, i int) bool {
	r.mu.RLock()
	known := r.called[string(name)]
	r.mu.RUnlock()
	if known {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.called) >= maxCalled {
		clear(r.called)
	}
	const longestName = 4 * 64
	if len(name) > longestName {
		return false
	}
	r.called[string(name)] = true
	return !in.IsAny(i, beforeParenthesis...) && !functions.HasKernels(strings.ToUpper(string(name)))
}
