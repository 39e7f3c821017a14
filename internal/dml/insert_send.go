package dml

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// isNative reports whether each node can handle the duplicates of its own rows by itself.
func (in *inserter) isNative(rows []*row) bool {
	switch {
	case len(in.indexes) > 0 || in.checksView():
		return false
	case in.Replace:
		return !Disturbs(in.Snapshot, in.table, -1)
	case in.upsert != nil && (in.upsert.onScratch || rows[0].computed || len(rows) > 1 && len(in.upsert.sources) > 0):
		return false
	}
	// A row that is not inserted passes its id on to the next.
	return len(rows) == 1 || !in.Ignore && in.upsert == nil || !slices.ContainsFunc(rows, asksID)
}

// head returns the start of a statement, up to and including its list of columns.
func (in *inserter) head(verb string, computed bool, variables ...string) string {
	text, hint, columns := in.Text, clientHint(in.Text, variables...), in.listed
	if computed {
		hint, columns = in.hint(variables...), in.storedColumns()
	}
	modifiers := text.Source(in.Modifiers)
	if in.Ignore && in.Modifiers.Empty() {
		modifiers = "IGNORE"
	}
	return verb + hint + " " + modifiers + " INTO " + in.tableName() + " " + text.Source(in.Partition) + " (" +
		in.names(columns) + ")"
}

func (in *inserter) verb() string {
	if in.Replace {
		return "REPLACE"
	}
	return "INSERT"
}

// sql returns a statement for some rows. Either all of them have been computed or none has.
func (in *inserter) sql(verb string, rows []*row, tail string, variables ...string) string {
	values := func(r *row) string { return strings.Join(r.values, ",") }
	if rows[0].computed {
		columns := in.storedColumns()
		values = func(r *row) string { return in.literals(r.image, columns) }
	}
	return in.head(verb, rows[0].computed, variables...) + " VALUES (" + joined(rows, "),(", values) + ")" + tail
}

// sendNative sends each node its rows with the client's own treatment of duplicates.
func (in *inserter) sendNative(ctx context.Context, rows []*row) (tally, error) {
	p := inOrder
	if !in.Replace && !in.Ignore && in.upsert == nil {
		p = inParallel
	}
	done, err := in.send(ctx, rows, p, in.verb(), in.upsert.tail(rows[0]))
	if in.needsLeniency(rows, err) {
		err = in.computeRows(ctx, rows)
		if err == nil {
			return in.sendOne(ctx, rows[0])
		}
	}
	return done, err
}

// needsLeniency reports whether a row failed only because it was sent alone.
func (in *inserter) needsLeniency(rows []*row, err error) bool {
	return sqlerr.Is(err, mysql.ER_BAD_NULL_ERROR) && len(rows) == 1 && !rows[0].computed && in.isLenient()
}

func (in *inserter) send(ctx context.Context, rows []*row, p fanOut, verb, tail string) (done tally, err error) {
	owned, err := byOwner(ctx, in.tableWriter, rows, imageOf)
	if err != nil {
		return done, err
	}
	replies, err := in.storeOnNodes(ctx, p, func(node int) string {
		if len(owned[node]) == 0 {
			return ""
		}
		return in.sql(verb, owned[node], tail)
	}, func(node int) []image { return images(owned[node], imageOf) })
	if err != nil {
		// Of several nodes' rows it is not known which failed, but they will be repeated in smaller steps.
		return done, numbersOf(rows).translateError(err)
	}
	last := rows[len(rows)-1]
	for node, r := range replies {
		if len(owned[node]) > 0 {
			part := in.tally(r, owned[node])
			if owned[node][len(owned[node])-1] != last {
				part.lastID = done.lastID
			}
			done.add(part, in.MaxWarnings*len(replies))
		}
	}
	return done, nil
}

// tally reads a node's reply to some rows.
func (in *inserter) tally(r reply, rows []*row) tally {
	t := tally{rows: uint64(len(rows)), affected: r.AffectedRows, written: r.LastInsertID != 0, lastID: r.LastInsertID}
	brokeCheck := slices.ContainsFunc(r.warnings, func(w sqlerr.Warning) bool {
		return dialect.IsCheckViolation(sqlerr.New(w.Code, ""))
	})
	if !rows[0].computed {
		t.warningList = r.warningList(numbersOf(rows))
	} else if in.Ignore {
		// The scratch table has given the warnings about the values, so only those about skipped rows are new.
		t.list = slices.DeleteFunc(r.warnings, func(w sqlerr.Warning) bool {
			return !breaksConstraint(sqlerr.New(w.Code, ""))
		})
		t.raised = max(len(t.list), len(rows)-int(r.AffectedRows))
	}
	if in.ids != nil {
		// A node reports the last row's id, but only if it wrote a row.
		t.lastID = cmp.Or(t.lastID, reportedID(rows[len(rows)-1].image[in.ids.column]))
	}
	// The reply to a single row has no info text.
	switch counts := infoCounts(r.Info); {
	case len(counts) > 1:
		t.rows, t.duplicates = counts[0], counts[1]
	case brokeCheck:
		t.rows = 0 // MySQL counts such a row neither as a record nor as a duplicate
	case in.Ignore:
		t.duplicates = 1 - min(r.AffectedRows, 1)
	default:
		t.duplicates = max(r.AffectedRows, 1) - 1
	}
	if in.upsert != nil && in.FoundRows && len(rows) == 1 && r.AffectedRows == 1 && in.ids != nil && !t.written {
		t.duplicates = 1
	}
	return t
}

// errConflict says that a row has a duplicate, or that IGNORE skipped it.
var errConflict = errors.New("a new row met a duplicate that was gone when Shoal looked for it")

// overflowSQL is an expression that fails. Assigned in ON DUPLICATE KEY UPDATE, it makes a duplicate an error, as in a
// plain INSERT, but locks the duplicate for update. So two statements that go on to change it cannot deadlock.
const overflowSQL = "~0" + overflowMark

// overflowMark identifies overflowSQL in an error message.
const overflowMark = " + 74657"

func (tw *tableWriter) failOnDuplicate() string {
	return " ON DUPLICATE KEY UPDATE " + tw.name(tw.storedColumns()[0]) + " = " + overflowSQL
}

// sendFresh stores rows and their entries if none has a duplicate, and otherwise fails with errConflict.
func (in *inserter) sendFresh(ctx context.Context, rows []*row) (done tally, err error) {
	skipped := false
	err = in.undoably(ctx, func() (err error) {
		for _, index := range in.indexes {
			if err := index.entries.insert(ctx, index.entriesOf(rows), index.entries.failOnDuplicate()); err != nil {
				return err
			}
		}
		done, err = in.send(ctx, rows, inOrder, "INSERT", in.failOnDuplicate())
		if err == nil && done.affected < uint64(len(rows)) {
			skipped, err = true, errConflict
		}
		return err
	})
	switch {
	case skipped && len(rows) == 1 && errors.Is(err, errConflict):
		return done, nil // it broke a constraint other than a key
	case failedOnDuplicate(err):
		return done, errConflict
	}
	return done, err
}

// addToSingleTable stores rows in a single table, whose node generates the ids and handles the duplicates.
func (in *inserter) addToSingleTable(ctx context.Context, rows []*row) error {
	size := len(rows)
	if in.upsert != nil && len(in.upsert.sources) > 0 {
		size = 1
	}
	for part := range slices.Chunk(rows, size) {
		sql := in.sql(in.verb(), part, in.upsert.tail(part[0]))
		if !in.Select.Empty() && (autoIncrement(in.table) >= 0 || len(part) == 1) {
			// As in the client's INSERT ... SELECT, ids are reserved for a bulk insert, and a single row gets a default
			// for a NULL in a NOT NULL column.
			values := joined(part, "),ROW(", func(r *row) string { return strings.Join(r.values, ",") })
			sql = in.head(in.verb(), false) + " SELECT * FROM (VALUES ROW(" + values + ")) AS shoal_rows" +
				in.upsert.tail(part[0])
		}
		r, err := in.exec(ctx, shards.SingleTables, sql)
		if err != nil {
			return numbersOf(part).translateError(err)
		}
		done := in.tally(r, part)
		done.generatedID, err = in.takeIfGenerated(ctx, r.LastInsertID)
		if err != nil {
			return err
		}
		in.total.add(done, in.MaxWarnings)
	}
	return nil
}

// takeIfGenerated returns the id of a reply if the node of the single tables generated it, and otherwise 0. It leaves
// the connection's LAST_INSERT_ID() at zero for the next client.
func (in *inserter) takeIfGenerated(ctx context.Context, id uint64) (uint64, error) {
	if id == 0 {
		return 0, nil
	}
	rows, err := in.fetch(ctx, shards.SingleTables, "SELECT"+in.hint()+" CAST(LAST_INSERT_ID() AS BINARY)")
	if err != nil {
		return 0, err
	}
	var generated uint64
	if err := shards.Row(rows[0]).Scan(&generated); err != nil || generated != id {
		return 0, err
	}
	_, err = in.exec(ctx, shards.SingleTables, "DO LAST_INSERT_ID(0)")
	return id, err
}
