package binlog

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards/segment"
	"github.com/shoal-sql/shoal/shards/txn"
)

// decoder turns one node's events into transactions.
type decoder struct {
	// deliver takes over a complete transaction.
	deliver func(*transaction) error

	// current is nil between transactions. hasBegun is false for a statement that commits by itself.
	current  *transaction
	hasBegun bool
	// hasDecision says that it has inserted a decision row.
	hasDecision bool
	tables      map[uint64]event.TableMap
	savepoints  map[string]savepoint
}

// savepoint is the state of a [rowStore] at a SAVEPOINT.
type savepoint struct{ size, open int64 }

func newDecoder(deliver func(*transaction) error) *decoder {
	return &decoder{deliver: deliver, tables: map[uint64]event.TableMap{}, savepoints: map[string]savepoint{}}
}

func (d *decoder) decode(e event.Event) error {
	switch e.Type {
	case replication.GTID_EVENT:
		id, err := event.ParseGTID(e.Body)
		d.current = &transaction{GTID: id}
		return err
	case replication.GTID_TAGGED_LOG_EVENT:
		return errUnreadable("A node has logged a transaction with a tagged GTID")
	case replication.INCIDENT_EVENT:
		if d.current == nil {
			return errUnreadable("A node has failed to log some of its changes")
		}
		d.current.fault = "stands for changes that its node has failed to log"
		return d.finish(whole)
	}
	if d.current == nil {
		return nil
	}
	switch e.Type {
	case replication.TRANSACTION_PAYLOAD_EVENT:
		return event.Unpack(e.Body, d.decode)
	case replication.QUERY_EVENT, replication.EXECUTE_LOAD_QUERY_EVENT:
		return d.onStatement(e)
	case replication.TABLE_MAP_EVENT:
		id, table := event.CutTableID(e.Body)
		d.tables[id] = table
	case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2,
		replication.PARTIAL_UPDATE_ROWS_EVENT:
		id, body := event.CutTableID(e.Body)
		return d.onRows(event.Rows{Type: e.Type, Table: d.tables[id], Body: body})
	case replication.XID_EVENT:
		return d.finish(whole)
	case replication.XA_PREPARE_LOG_EVENT:
		return d.onPrepare(e.Body[0] != 0)
	}
	return nil
}

// changesNoRows matches the other statements that a log in the format ROW has within a transaction.
var changesNoRows = regexp.MustCompile(`^(XA END|CREATE TABLE|DROP (/\*!40005 )?TEMPORARY) `)

func (d *decoder) onStatement(e event.Event) error {
	q, err := event.ParseQuery(e.Body)
	if err != nil {
		return err
	}
	t, operand := d.current, ""
	is := func(verb string) bool {
		rest, found := bytes.CutPrefix(q.SQL, []byte(verb))
		if found {
			operand = string(rest)
		}
		return found
	}
	switch {
	case !d.hasBegun && (string(q.SQL) == "BEGIN" || is("XA START ")):
		d.hasBegun, t.xid, t.variables = true, operand, q.Variables
	case is("XA COMMIT "):
		t.xid = operand
		return d.finish(commit)
	case is("XA ROLLBACK "):
		t.xid = operand
		return d.finish(rollback)
	case !d.hasBegun, string(q.SQL) == "ROLLBACK":
		// A node's own schema statements are left out. A job logs the client's statement as a row.
		t.rows.Close()
		t.rows.open = 0
		return d.finish(whole)
	case string(q.SQL) == "COMMIT":
		return d.finish(whole)
	case is("SAVEPOINT "):
		return d.onSavepoint(unquoted(operand))
	case is("ROLLBACK TO "):
		to := d.savepoints[unquoted(operand)]
		t.rows.Truncate(to.size)
		t.rows.open = to.open
	case !changesNoRows.Match(q.SQL):
		t.fault = "was logged as a statement rather than as rows"
	}
	return nil
}

func unquoted(savepoint string) string { return strings.ToLower(strings.Trim(savepoint, "`\"")) }

func (d *decoder) onSavepoint(name string) error {
	t := d.current
	mark, isMark := segment.ParseMark(name)
	if !isMark {
		d.savepoints[name] = savepoint{t.rows.Size(), t.rows.open}
		return nil
	}
	t.prepared = mark.Prepared
	return t.rows.end(mark.Segment)
}

func (d *decoder) onRows(rows event.Rows) error {
	database, table := rows.Table.Name()
	switch inserts := rows.Type == replication.WRITE_ROWS_EVENTv2; {
	case string(database) == "mysql", bytes.HasPrefix(database, []byte(schema.ScratchPrefix)):
	case string(database) != schema.CatalogDatabase:
		return d.current.rows.add(rows)
	case inserts && string(table) == txn.DecisionsTable:
		d.hasDecision = true
	case inserts && string(table) == catalog.LoggedStatements:
		return d.onLoggedStatement(rows)
	}
	return nil
}

func (d *decoder) onLoggedStatement(rows event.Rows) error {
	const seconds, body = 1, 2
	images, err := rows.Images()
	if err != nil {
		return err
	}
	_, fields, err := images.Next()
	if err != nil || len(fields) <= body {
		return event.ErrMalformed
	}
	statement, err := event.ParseQuery(fields[body])
	d.current.statement = new(statement.Event())
	d.current.statement.Time = uint32(mysql.FixedLengthInt(fields[seconds])) // a new column's default may be the time
	return err
}

func (d *decoder) onPrepare(commitsToo bool) error {
	switch t := d.current; {
	case !commitsToo:
		return d.finish(prepare)
	case t.prepared > 0:
		return d.finish(decider)
	case d.hasDecision:
		t.fault = "was written before its proxy had GTIDs, or by an older Shoal"
	}
	return d.finish(whole)
}

func (d *decoder) finish(as role) error {
	t := d.current
	if err := t.rows.end(unmarked); err != nil {
		return err
	}
	t.role, d.current, d.hasBegun, d.hasDecision = as, nil, false, false
	clear(d.tables)
	clear(d.savepoints)
	return d.deliver(t)
}

// close frees a transaction that was cut short.
func (d *decoder) close() {
	if d.current != nil {
		d.current.rows.Close()
	}
}
