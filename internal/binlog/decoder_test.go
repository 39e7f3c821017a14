package binlog

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/shards/segment"
)

// decodeOne returns the transaction of some statements. One that has a dot inserts a row into a table of that name.
func decodeOne(t *testing.T, statements ...string) (decoded *transaction) {
	events := []event.Event{event.GTID{ID: gtid.ID{Origin: origin(0), Number: 1}}.Event(0)}
	for _, sql := range statements {
		database, table, isRow := strings.Cut(sql, ".")
		if !isRow {
			events = append(events, event.Query{SQL: []byte(sql)}.Event())
			continue
		}
		name := slices.Concat([]byte{0, 0, byte(len(database))}, []byte(database), []byte{0, byte(len(table))}, []byte(table))
		tableMap, rows := event.Rows{Type: replication.WRITE_ROWS_EVENTv2, Table: name, Body: make([]byte, 50_000)}.Events(1)
		events = append(events, tableMap, rows)
	}
	d := newDecoder(func(done *transaction) error { decoded = done; return nil })
	for _, e := range append(events, event.Event{Type: replication.XA_PREPARE_LOG_EVENT, Body: []byte{1}}) {
		require.NoError(t, d.decode(e))
	}
	t.Cleanup(decoded.rows.Close)
	return decoded
}

func tablesOf(t *testing.T, branches ...*transaction) (tables string) {
	require.NoError(t, assemble(branches, func(rows event.Rows) error {
		_, table := rows.Table.Name()
		tables += string(table)
		return nil
	}))
	return tables
}

func mark(kind segment.Kind, number int) string {
	return segment.Mark{Segment: segment.Segment{Kind: kind, Number: number}}.SQL()
}

func TestRowsFollowTheirMarks(t *testing.T) {
	first := decodeOne(t, "XA START x", "d.a", mark(segment.Client, 1), "d.x", mark(segment.Copy, 0), "shoal.x",
		"d.c", mark(segment.Client, 3), "shoal_job_1_placed.x", "d.e", "XA END x")
	second := decodeOne(t, "XA START x", "d.b", mark(segment.Client, 2), "mysql.x", "d.d", mark(segment.Client, 4))
	assert.Equal(t, "abcde", tablesOf(t, first, second))
	assert.Empty(t, first.fault)
}

func TestALoggedRollbackRemovesRowsAndMarks(t *testing.T) {
	assert.Equal(t, "ab", tablesOf(t, decodeOne(t, "BEGIN", "d.a", "SAVEPOINT `s`", "d.x", mark(segment.Copy, 0), "d.y",
		"d.z", "ROLLBACK TO `s`", "d.b", "COMMIT")))
	assert.Empty(t, tablesOf(t, decodeOne(t, "BEGIN", "d.a", "ROLLBACK")))
}

func TestAnArrivalInTwoPartsIsPairedWithItsDeparture(t *testing.T) {
	table := slices.Concat([]byte("\x00\x00\x01d\x00\x01t\x00"), []byte{1, mysql.MYSQL_TYPE_TINY, 0, 0})
	store := func(branch *transaction, kind event.Type, value byte, as segment.Segment) {
		require.NoError(t, branch.rows.add(event.Rows{Type: kind, Table: table, Body: []byte{0, 0, 2, 0, 1, 1, 0, value}}))
		require.NoError(t, branch.rows.end(as))
	}
	var from, to transaction
	arrival := segment.Segment{Kind: segment.Arrival, Number: 1}
	store(&to, replication.WRITE_ROWS_EVENTv2, 'A', arrival)
	store(&to, replication.DELETE_ROWS_EVENTv2, 'x', segment.Copies)
	store(&to, replication.WRITE_ROWS_EVENTv2, 'B', arrival)
	require.NoError(t, from.rows.add(event.Rows{
		Type: replication.DELETE_ROWS_EVENTv2, Table: table, Body: []byte{0, 0, 2, 0, 1, 1, 0, 'a', 0, 'b'},
	}))
	require.NoError(t, from.rows.end(segment.Segment{Kind: segment.Departure, Number: 2, Arrival: 1}))
	var values string
	require.NoError(t, assemble([]*transaction{&from, &to}, func(rows event.Rows) error {
		images, err := rows.Images()
		for err == nil && images.More() {
			var fields [][]byte
			_, fields, err = images.Next()
			values += string(fields[0])
		}
		return err
	}))
	assert.Equal(t, "aAbB", values)
}

func TestWhatCannotBeMergedHasAFault(t *testing.T) {
	var incident *transaction
	d := newDecoder(func(done *transaction) error { incident = done; return nil })
	require.NoError(t, d.decode(event.GTID{ID: gtid.ID{Origin: origin(0), Number: 1}}.Event(0)))
	require.NoError(t, d.decode(event.Event{Type: replication.INCIDENT_EVENT}))
	assert.Contains(t, incident.fault, "failed to log")
	assert.Contains(t, decodeOne(t, "BEGIN", "DELETE FROM t", "COMMIT").fault, "as a statement")
	assert.Contains(t, decodeOne(t, "XA START x", "d.a", "shoal.commit_decisions").fault, "older Shoal")
}

func FuzzRequests(f *testing.F) {
	f.Add([]byte("\x04\x00\x00\x00\x00\x00\x01\x00\x00\x00shoal-1-AB.000001"))
	f.Add([]byte("\x00\x00\x01\x00\x00\x00\x03\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, argument []byte) {
		_, _ = ParseRegistration(argument)
		for _, command := range []byte{mysql.COM_BINLOG_DUMP, mysql.COM_BINLOG_DUMP_GTID} {
			if r, err := ParseRequest(command, argument); err == nil {
				has, _, err := r.start(gtid.Set{origin(0): nil})
				assert.True(t, err != nil || has != nil)
			}
		}
	})
}
