package dml

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// rowChange is a locked row before and after a statement. after is nil if the row is deleted.
type rowChange struct{ before, after image }

func beforeOf(c rowChange) image { return c.before }

func afterOf(c rowChange) image { return c.after }

func (c rowChange) changes() bool { return !slices.EqualFunc(c.before, c.after, sameField) }

// changeBatch is a batch of changes to one table, on its way through its stages.
type changeBatch struct {
	*tableWriter
	changes []rowChange
	// stay has the changed rows that keep their node, move those that go to another, and gone the deleted ones.
	stay, move, gone []rowChange
	moved            []*move
	// round has the requests that have not been sent yet, and updating and deleting are two of its steps.
	round              *round
	updating, deleting *step
}

// stages are run in order. Each adds its requests to the batch's round, and sends that only if it needs the outcome.
func (m *changeBatch) stages() []func(context.Context) error {
	return []func(context.Context) error{m.route, m.groupMoves, m.storeRows, m.deleteRows, m.send}
}

// apply makes a statement's own changes, with all that follows from them, and returns the number of rows that it
// deleted from the table. Every row that a client updates or deletes passes here, but none that a foreign key changes.
func (tw *tableWriter) apply(ctx context.Context, changes []rowChange) (deleted uint64, err error) {
	if len(changes) == 0 {
		return 0, nil
	}
	run := func() (uint64, error) { return tw.enforcing(false).write(ctx, changes) }
	if len(tw.table.Parents)+len(tw.table.Children) > 0 && tw.checksKeys() {
		switch e := effectOf(tw.table, changes...); {
		case len(changes) > 1 && e.dependsOnOrder(tw.Snapshot, "", 0):
			return 0, tooManyRows(1)
		case e.needsShoal(tw.Snapshot):
			run = func() (uint64, error) {
				return (&cascade{tableWriter: tw.enforcing(true), changes: changes}).run(ctx)
			}
		}
	}
	return tw.withNewIDs(ctx, changes, run)
}

// write makes changes in the table and in its global indexes, and returns the number of rows that it deleted, or that
// it updated if the node fires triggers. Several changes fail with a duplicate if a key passes from one row to another,
// since their order then matters.
func (tw *tableWriter) write(ctx context.Context, changes []rowChange) (deleted uint64, err error) {
	m := &changeBatch{tableWriter: tw, changes: changes, round: tw.newRound()}
	for _, stage := range m.stages() {
		if err := stage(ctx); err != nil {
			return 0, err
		}
	}
	if !tw.table.HasTriggers {
		return m.deleting.affected(), nil
	}
	// Only the node knows whether a row has changed after its triggers.
	for _, q := range m.updating.requests {
		deleted += infoCounts(q.reply.OK.Info)[1]
	}
	return deleted + m.deleting.affected(), nil
}

func (m *changeBatch) route(ctx context.Context) error {
	for _, c := range m.changes {
		switch moves, err := m.moves(ctx, c); {
		case err != nil:
			return err
		case c.after == nil:
			m.gone = append(m.gone, c)
		case moves:
			m.move = append(m.move, c)
		case c.changes() || m.table.HasTriggers:
			m.stay = append(m.stay, c)
		}
	}
	return nil
}

// moves reports whether a change takes its row to another node.
func (tw *tableWriter) moves(ctx context.Context, c rowChange) (bool, error) {
	if c.after == nil || !c.before.differsAt(c.after, tw.table.ShardKey) {
		return false, nil
	}
	from, err := tw.owner(ctx, c.before)
	if err != nil {
		return false, err
	}
	to, err := tw.owner(ctx, c.after)
	return from != to, err
}

// storeRows writes the new rows and changes the global indexes.
func (m *changeBatch) storeRows(ctx context.Context) error {
	return m.withEntries(ctx, m.round, m.changes, func() error {
		if err := m.insertMoved(ctx); err != nil {
			return err
		}
		m.updating = m.writeStep(m.round, inParallel)
		return m.update(ctx, m.updating, m.stay)
	})
}

// deleteRows also deletes the rows that have moved from their old nodes.
func (m *changeBatch) deleteRows(ctx context.Context) error {
	if err := m.removeMoved(ctx); err != nil {
		return err
	}
	m.deleting = m.writeStep(m.round, inParallel)
	return m.remove(ctx, m.deleting, images(m.gone, beforeOf))
}

// send runs the requests so far. If one row has several duplicates, it reports the key that MySQL would check first.
func (m *changeBatch) send(ctx context.Context) error {
	r := m.round
	m.round, r.goesOnAfterDuplicate = m.newRound(), len(m.changes) == 1
	first := r.run(ctx)
	if !sqlerr.Is(first, mysql.ER_DUP_ENTRY) {
		return first
	}
	for _, err := range r.failures() {
		if at := m.keyOfDuplicate(err); at >= 0 && at < m.keyOfDuplicate(first) {
			first = err
		}
	}
	return first
}

// keyOfDuplicate returns the position of the unique key that an error names, or -1.
func (l *layout) keyOfDuplicate(err error) int {
	e := sqlerr.From(err)
	return slices.IndexFunc(l.table.UniqueKeys, func(key schema.UniqueKey) bool {
		return e.Code == mysql.ER_DUP_ENTRY &&
			(strings.HasSuffix(e.Message, "."+key.Name+"'") || strings.HasSuffix(e.Message, "'"+key.Name+"'"))
	})
}

// applyOrSkip is like apply, but undoes changes that fail. With ignore, a lone change that breaks a
// constraint gives a warning instead.
func (tw *tableWriter) applyOrSkip(
	ctx context.Context, changes []rowChange, ignore bool,
) (deleted uint64, skipped *sqlerr.Error, err error) {
	apply := func() (err error) {
		err = tw.checkOption.checkChanges(ctx, changes)
		if err == nil {
			deleted, err = tw.apply(ctx, changes)
		}
		return err
	}
	if len(changes) == 1 && !ignore {
		err = apply() // a failure ends the statement
		return deleted, nil, err
	}
	err = tw.undoably(ctx, apply)
	if err != nil && len(changes) == 1 && breaksConstraint(err) {
		return 0, sqlerr.From(err), nil
	}
	return deleted, nil, err
}
