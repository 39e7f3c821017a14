package programs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A replica marks every event that reaches it as disabled on the replica side, whether it was enabled or not. So the
// catalog remembers the state that each event has on the home node's primary, and a proxy gives it that state again on
// the next. That statement replicates too, and so disables the event on an old primary that has become a replica.

// eventStatesLock is a lease that keeps the states from being recorded or restored while an event is being changed. It
// is not the DDL lock, which a long schema change could hold after a failover.
const eventStatesLock = "shoal.events"

const selectEventStates = `SELECT event_schema, event_name, status, definer, character_set_client, collation_connection,
	sql_mode, time_zone FROM information_schema.events`

// eventState is an event that the home node has, or that the catalog remembers.
type eventState struct {
	name schema.Name
	// status and stored are ENABLE, DISABLE or empty. status is empty if the event is gone or is disabled on the
	// replica side.
	status, stored string
	// row is that of selectEventStates, or nil if the event is gone.
	row shards.Row
}

// unsettledEvents returns the events whose states are not those in the catalog.
func unsettledEvents(ctx context.Context, db catalog.Store) (unsettled []eventState, err error) {
	rows, err := db.Query(ctx,
		"SELECT event_schema, event_name, IF(enabled, 'ENABLE', 'DISABLE') FROM shoal.catalog_event_states")
	if err != nil {
		return nil, err
	}
	stored := map[schema.Name]string{}
	for _, row := range rows {
		stored[schema.Name{Database: row.Text(0), Table: row.Text(1)}] = row.Text(2)
	}
	rows, err = db.Query(ctx, selectEventStates)
	for _, row := range rows {
		name := schema.Name{Database: row.Text(0), Table: row.Text(1)}
		status := map[string]string{"ENABLED": "ENABLE", "DISABLED": "DISABLE"}[row.Text(2)]
		if status != stored[name] {
			unsettled = append(unsettled, eventState{name, status, stored[name], row})
		}
		delete(stored, name)
	}
	for name, state := range stored {
		unsettled = append(unsettled, eventState{name: name, stored: state})
	}
	return unsettled, err
}

// SettleEvents restores the states that a failover has taken from events, and records all others.
func (r *Registry) SettleEvents(ctx context.Context) error {
	db := r.catalog.NewStore()
	defer db.Close()
	db.Conns().FailFast()
	if unsettled, err := unsettledEvents(ctx, db); err != nil || len(unsettled) == 0 {
		return err
	}
	lock := lease.Named(db.Conns(), eventStatesLock)
	defer lock.Release(ctx)
	if acquired, err := lock.TryAcquire(ctx); !acquired {
		return err
	}
	return settleEvents(ctx, db, true)
}

// ChangeEvent calls change, which creates or alters an event, and then records the event's state.
func ChangeEvent(ctx context.Context, db catalog.Store, change func() error) error {
	lock := lease.Named(db.Conns(), eventStatesLock)
	defer lock.Release(ctx)
	if err := lock.Acquire(ctx); err != nil {
		return err
	}
	if err := settleEvents(ctx, db, true); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	// Nothing is left to restore, so an event that is disabled on the replica side now is meant to be.
	return settleEvents(context.WithoutCancel(ctx), db, false)
}

// settleEvents needs eventStatesLock. An event that fails does not hold up the others.
func settleEvents(ctx context.Context, db catalog.Store, restores bool) error {
	unsettled, err := unsettledEvents(ctx, db)
	if err != nil {
		return err
	}
	for _, e := range unsettled {
		name := types.TextSQL(e.name.Database) + ", " + types.TextSQL(e.name.Table)
		switch {
		case e.status != "":
			err = cmp.Or(err, db.Exec(ctx,
				fmt.Sprintf("REPLACE INTO shoal.catalog_event_states VALUES (%s, %t)", name, e.status == "ENABLE")))
		case restores && e.row != nil:
			err = cmp.Or(err, e.restore(ctx, db))
		default:
			err = cmp.Or(err, db.Exec(ctx,
				"DELETE FROM shoal.catalog_event_states WHERE (event_schema, event_name) = ("+name+")"))
		}
	}
	return err
}

// restore gives the event its stored state. ALTER EVENT also stores its own definer and settings, so it has the
// event's.
func (e *eventState) restore(ctx context.Context, db catalog.Store) error {
	const definer, charset, collation, mode, zone = 3, 4, 5, 6, 7
	alter := fmt.Sprintf("ALTER %s EVENT %s %s", definerSQL(e.row.Text(definer)), lex.QuoteName(e.name.Table),
		e.stored)
	var isExact bool
	var converted string
	err := db.QueryRow(ctx, fmt.Sprintf("SELECT CAST(CONVERT(t USING %[2]s) AS BINARY), "+
		"HEX(CONVERT(CONVERT(t USING %[2]s) USING utf8mb4)) = HEX(t) FROM (SELECT _utf8mb4 X'%[1]X' t) s",
		alter, lex.QuoteName(e.row.Text(charset))), &converted, &isExact)
	if err == nil {
		// The new primary's threads may have the ids of runs that were claimed on the old one.
		err = db.Exec(ctx, "DELETE FROM shoal.catalog_event_runs WHERE thread_id NOT IN (SELECT id"+sleepingEvents+")")
	}
	if err != nil {
		return err
	}
	quoted := func(column int) string { return "'" + e.row.Text(column) + "'" }
	client := "'utf8mb4'" // the event's own character set may lack a letter of its name or its definer's
	if isExact {
		client, alter = quoted(charset), converted
	}
	db.Conns().Use(shards.ServiceSettings.WithDatabase(e.name.Database).WithVariables(map[string]string{
		"character_set_client": client, "collation_connection": quoted(collation),
		"sql_mode": quoted(mode), "time_zone": quoted(zone),
	}))
	defer db.Conns().Use(shards.ServiceSettings)
	return db.Exec(ctx, alter)
}
