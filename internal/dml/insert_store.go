package dml

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// rowBatch is some new rows that are stored together.
type rowBatch struct {
	*inserter
	rows []*row
	// undoable says that the batch is part of a transaction, and must undo what a failure leaves behind.
	undoable bool
	search   search
	// rowByRow gives each row a request of its own, and inScratch has the scratch table update the duplicates.
	rowByRow, inScratch bool
	// lacksParent says that the batch's lone row was refused for a foreign key.
	lacksParent bool
	done        tally
}

// A batch that fails with one of these errors is stored again in another way.
var (
	errWarningOrder = errors.New("the order of the nodes' warnings is not known")
	errLacksParent  = errors.New("a row lacks its parent on the node of its duplicate")
)

// rowsRequest is a statement for rows that follow each other on one node.
type rowsRequest struct {
	*request
	rows []*row
	// updateFlag, if set, asks whether the row has met a duplicate.
	updateFlag *request
}

// store sends the rows, whose duplicates have been found, and sets the batch's tally.
func (b *rowBatch) store(ctx context.Context) error {
	// A single request that fails changes nothing.
	if !b.undoable || b.search == byNodes && len(b.rows) == 1 {
		return b.write(ctx)
	}
	err := b.undoably(ctx, func() error { return b.write(ctx) })
	if errors.Is(err, errSkipped) {
		return nil
	}
	return err
}

// errSkipped undoes the entries of a lone row that IGNORE has skipped for a constraint other than a key.
var errSkipped = errors.New("the row was skipped")

func (b *rowBatch) write(ctx context.Context) (err error) {
	b.done = tally{}
	if !slices.ContainsFunc(b.rows, hasDuplicates) {
		return b.withParents(ctx, func() error { return b.insert(ctx, b.rows, nil) })
	}
	if len(b.rows) > 1 && b.nodeGeneratesIDs() {
		return tooManyRows(1) // a node reports only one request's id
	}
	rows := b.rows
	var tallies []rowTally
	err = b.checkBeforeDuplicates(ctx)
	switch {
	case err != nil:
	case b.Replace:
		err = b.removeDuplicates(ctx)
	case b.updatesInScratch():
		tallies, err = b.updateInScratch(ctx)
		rows = slices.DeleteFunc(slices.Clone(rows), hasDuplicates)
	}
	if err != nil {
		return err
	}
	return b.withParents(ctx, func() error { return b.insert(ctx, rows, tallies) })
}

// insert sends some of the rows, and adds their tallies and those of the others to the batch's.
func (b *rowBatch) insert(ctx context.Context, rows []*row, tallies []rowTally) error {
	sent, err := b.send(ctx, rows)
	if err != nil && b.nodeGeneratesIDs() && b.search == byNodes && isRowFault(err) {
		return finalError{err} // the node has taken the rows in order, and a repeat would use up more ids
	}
	if err != nil {
		return err
	}
	var warnings []warningList
	for _, q := range sent {
		t, err := b.tallyOf(q)
		if b.nodeGeneratesIDs() {
			var failure error
			t.generatedID, failure = b.takeIfGenerated(ctx, q.reply.OK.LastInsertID)
			if failure != nil {
				return failure
			}
		}
		if err != nil && !errors.Is(err, errSkipped) {
			return err
		}
		if err != nil {
			b.done = t
			return err
		}
		tallies, warnings = append(tallies, rowTally{t, q.rows[len(q.rows)-1].number}), append(warnings, t.warningList)
	}
	if len(b.total.list) < b.MaxWarnings && !canMerge(warnings) {
		return errWarningOrder
	}
	slices.SortStableFunc(tallies, func(a, b rowTally) int { return a.last - b.last })
	for _, t := range tallies {
		b.count(&b.done, t.tally)
	}
	return nil
}

// rowTally is the tally of some rows, the last of which has a given number.
type rowTally struct {
	tally
	last int
}

// send sends the entries of the rows that are inserted, and each row to its own node or to that of its duplicate.
func (b *rowBatch) send(ctx context.Context, rows []*row) (sent []rowsRequest, err error) {
	r, inserted := b.newRound(), slices.DeleteFunc(slices.Clone(rows), b.collides)
	for _, index := range b.indexes {
		order := b.orderFor(inserted, func(key schema.UniqueKey) bool { return key.Name == index.Name })
		s, tail := r.step(b.indexOperator(index), order), b.of(index.entries).failOnDuplicate()
		if err := b.addEntries(ctx, s, index, index.entriesOf(inserted), tail); err != nil {
			return nil, err
		}
	}
	// The keys that have a global index are locked by now.
	s := b.writeStep(r, b.orderFor(inserted, func(key schema.UniqueKey) bool { return b.indexOf(key) == nil }))
	owned, err := byOwner(ctx, b.tableWriter, rows, b.placeOf)
	for node := 0; node < len(owned) && err == nil; node++ {
		for _, run := range b.runsOf(owned[node]) {
			q, failure := b.addRequest(ctx, s, node, run)
			sent, err = append(sent, q), errors.Join(err, failure)
		}
	}
	if err == nil {
		err = r.run(ctx)
	}
	if failedOnDuplicate(err) {
		err = errConflict
	}
	return sent, err
}

// orderFor returns how new rows go to their nodes, given which of the unique keys they lock there. Two statements that
// add the same keys in parallel could deadlock, where on one MySQL the later would get a duplicate.
func (b *rowBatch) orderFor(rows []*row, locks func(schema.UniqueKey) bool) fanOut {
	for at, key := range b.table.UniqueKeys {
		if locks(key) && slices.ContainsFunc(rows, func(r *row) bool { return b.mayCollideOn(r, at) }) {
			return inOrder
		}
	}
	return inParallel
}

// placeOf returns the image that decides which node a row is sent to. A row that collides goes to the node of its
// duplicate, which then fails, warns or updates exactly as one MySQL would.
func (b *rowBatch) placeOf(r *row) image {
	if b.collides(r) {
		return r.duplicates[0].image
	}
	return r.image
}

// runsOf cuts the rows of a node into those of its requests. A row that has a duplicate goes alone.
func (b *rowBatch) runsOf(rows []*row) (runs [][]*row) {
	start := 0
	for i, r := range rows {
		if i+1 == len(rows) || b.rowByRow || hasDuplicates(r) || hasDuplicates(rows[i+1]) {
			runs, start = append(runs, rows[start:i+1]), i+1
		}
	}
	return runs
}

func (b *rowBatch) addRequest(ctx context.Context, s *step, node int, rows []*row) (q rowsRequest, err error) {
	first, verb, tail := rows[0], b.verb(), b.upsert.tail(rows[0])
	isFlagged := b.search == byNodes && len(rows) == 1 && b.needsUpdateFlag()
	var variables []string
	var onOtherNode bool
	switch {
	case isFlagged:
		tail += b.flagAssignment()
	case b.search == byNodes:
	case !hasDuplicates(first):
		verb, tail = "INSERT", b.failOnDuplicate()
	default:
		own, err := b.owner(ctx, first.image)
		if err == nil {
			_, err = b.evictDuplicates(ctx, node, first.image) // the node would take a copy for the duplicate
		}
		if err != nil {
			return q, err
		}
		// On another node than its own, a row lacks its parents.
		variables, onOtherNode = []string{"unique_checks=1"}, own != node
		if onOtherNode && b.upsert == nil {
			variables = append(variables, withoutKeyChecks)
		}
	}
	q = rowsRequest{request: s.add(node, b.sql(verb, rows, tail, variables...)), rows: rows}
	q.statement.Warnings = shards.FetchWarnings
	notices := b.notices.known.Load()
	if hasDuplicates(first) || notices != nil && notices.raised > 0 {
		q.statement.Warnings = shards.ExpectWarnings
	}
	q.reword = func(err error) error {
		if onOtherNode && b.upsert != nil && sqlerr.Is(err, mysql.ER_NO_REFERENCED_ROW_2) {
			return errLacksParent
		}
		return numbersOf(rows).translateError(err)
	}
	if !hasDuplicates(first) {
		b.evictsFor(q.request, images(rows, imageOf))
	}
	if isFlagged {
		q.updateFlag = s.add(node, takeFlagSQL)
	}
	return q, nil
}

// tallyOf reads the reply to a request.
func (b *rowBatch) tallyOf(q rowsRequest) (tally, error) {
	t, first := b.tally(q.reply, q.rows), q.rows[0]
	isOrphaned := func(w warning) bool { return w.Code == mysql.ER_NO_REFERENCED_ROW_2 }
	if len(b.rows) == 1 && !hasDuplicates(first) && slices.ContainsFunc(t.list, isOrphaned) {
		b.noteOrphan()
	}
	switch {
	case q.updateFlag != nil && q.updateFlag.reply.Rows[0][0] != nil:
		t.duplicates = 1
	case b.search == byNodes:
	case !hasDuplicates(first) && t.affected < uint64(len(q.rows)) && len(b.rows) == 1:
		return t, errSkipped
	case !hasDuplicates(first) && t.affected < uint64(len(q.rows)):
		return t, tooManyRows(len(b.rows) / 2) // IGNORE has skipped a row, and its entries and its id must go too
	case b.collides(first) && t.affected == 1 && (b.upsert == nil || !b.FoundRows):
		return t, errConflict // the duplicate has gone, and the row has been inserted without its entries
	case b.Replace && t.affected > uint64(len(q.rows)+first.leftToNode):
		// Without gap locks, a duplicate can arrive after the search. Its entries and children would stay behind.
		return t, errConflict
	case hasDuplicates(first) && b.upsert != nil:
		t.duplicates = b.upsertDuplicates(t.affected == 2)
		if b.ids != nil {
			// Without gap locks, the node may have updated a row that arrived after the search. That is safe, since
			// assignments that concern an index or a foreign key are not left to the node.
			t.lastID = cmp.Or(q.reply.OK.LastInsertID, reportedID(first.duplicates[0].image[b.ids.column]))
		}
		return t, b.checkAssignedID(first, first.duplicates[0].image)
	}
	return t, nil
}

// failedForBeingAlone reports whether a row has failed only because it was sent alone.
func (b *rowBatch) failedForBeingAlone(err error) bool {
	return sqlerr.Is(err, mysql.ER_BAD_NULL_ERROR) && len(b.rows) == 1 && !b.rows[0].computed && b.isLenient()
}

// removeDuplicates deletes the duplicates on other nodes. Those on a row's own node are left to REPLACE if they can be,
// so only their entries go.
func (b *rowBatch) removeDuplicates(ctx context.Context) error {
	var near, far []rowChange
	for _, r := range b.rows {
		if err := b.checkShown(ctx, r.duplicates); err != nil {
			return err
		}
		r.leftToNode = 0
		for _, d := range r.duplicates {
			switch elsewhere, err := b.moves(ctx, rowChange{d.image, r.image}); {
			case err != nil:
				return err
			case elsewhere || b.deletesDuplicates():
				far = append(far, rowChange{before: d.image})
			default:
				near = append(near, rowChange{before: d.image})
				r.leftToNode++
			}
		}
	}
	deleted, err := b.deleteDuplicates(ctx, far)
	b.done.affected, b.done.duplicates = deleted, deleted
	if err != nil {
		return err
	}
	return b.changeEntries(ctx, near)
}

// deleteDuplicates deletes those of a lone row in turn if they have triggers, or if their cascades could meet.
func (b *rowBatch) deleteDuplicates(ctx context.Context, changes []rowChange) (deleted uint64, err error) {
	if b.triggers == nil && (len(b.rows) > 1 || len(b.table.Children) == 0) {
		return b.apply(ctx, changes)
	}
	err = b.inTurn(ctx, images(changes, beforeOf), func(_ int, row image) error {
		n, _, err := b.applyWithTriggers(ctx, b.triggers, []rowChange{{before: row}}, false, 0, nil)
		deleted += n
		return err
	})
	return deleted, err
}
