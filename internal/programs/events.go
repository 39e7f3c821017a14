package programs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// The home node's scheduler starts a guarded event, which then sleeps for a few seconds. Any proxy that sees it in the
// process list may claim that run, by inserting the id of its thread into a table. So no run happens twice, and one is
// missed only if no proxy looks in time.

// sleepingEvents leaves out the threads of clients, whose command is never Connect while they run a statement.
var sleepingEvents = " FROM information_schema.processlist WHERE command = 'Connect' AND " +
	syntax.IsEventSignalSQL("info")

// ClaimEvents returns the guarded events that are due and that this proxy must now run.
func (r *Registry) ClaimEvents(ctx context.Context) (due []*Definition, err error) {
	inv, err := r.current(ctx)
	if err != nil || !slices.ContainsFunc(inv.listed, func(p *program) bool { return p.Kind == Event && p.IsGuarded }) {
		return nil, err
	}
	conns := r.newConns()
	defer conns.Finish()
	threads, err := conns.Fetch(ctx, shards.SingleTables, "SELECT id, user, db, info"+sleepingEvents+
		" AND id NOT IN (SELECT thread_id FROM shoal.catalog_event_runs) ORDER BY id")
	for i := 0; err == nil && i < len(threads.Rows); i++ {
		var d *Definition
		d, err = inv.claimEvent(ctx, conns, threads.Rows[i])
		if d != nil {
			due = append(due, d)
		}
	}
	return due, err
}

// claimEvent returns the event that a thread runs, unless another proxy has claimed it.
func (inv *Inventory) claimEvent(ctx context.Context, conns *shards.Conns, thread shards.Row) (*Definition, error) {
	var id uint64
	var user, database, signal string
	if err := thread.Scan(&id, &user, &database, &signal); err != nil {
		return nil, err
	}
	for _, p := range inv.listed {
		if p.Kind != Event || !p.IsGuarded || p.Name.Database != database || !strings.HasPrefix(p.Definer, user+"@") {
			continue
		}
		d, err := p.definition(ctx, conns)
		if err != nil {
			return nil, err
		}
		if d == nil || d.signal != signal {
			continue
		}
		// The thread is looked for again, so a proxy that was paused cannot claim a run whose row has been purged.
		replies := conns.Run(ctx, shards.SingleTables,
			shards.Statement{SQL: "DELETE FROM shoal.catalog_event_runs WHERE claimed_at < UTC_TIMESTAMP() - " +
				"INTERVAL 30 SECOND"},
			shards.Statement{SQL: fmt.Sprintf("INSERT IGNORE INTO shoal.catalog_event_runs (thread_id, claimed_at) "+
				"SELECT id, UTC_TIMESTAMP()%s AND id = %d", sleepingEvents, id)})
		if claim := replies[1]; claim.Err != nil || claim.OK.AffectedRows == 0 {
			return nil, claim.Err
		}
		return d, nil
	}
	return nil, nil
}
