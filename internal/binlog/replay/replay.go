// Package replay reads the events in a BINLOG statement, which is how mysqlbinlog prints changed rows.
//
// It turns each value into SQL that stores exactly that value again. It does no I/O.
package replay

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Format is a whole format description event. It applies to a session's later statements too.
type Format []byte

func (f Format) hasChecksums() bool {
	return f[len(f)-event.ChecksumSize-1] == byte(replication.BINLOG_CHECKSUM_ALG_CRC32)
}

// Change is one rows event.
type Change struct {
	Table schema.Name
	// ChecksKeys says that foreign_key_checks was on, so the event's cascades are not in the log.
	ChecksKeys bool

	rows event.Rows
	time uint32
}

// Row is SQL for each column of a row, before and after its change. A column that the log lacks is empty. Before is nil
// for an insertion, and After for a deletion.
type Row struct{ Before, After []string }

// errMalformed is what MySQL answers to events that it cannot read.
var errMalformed = sqlerr.New(mysql.ER_SYNTAX_ERROR, "The BINLOG statement has a malformed event")

// Parse returns the changes in the text of a BINLOG statement. format is the session's, and may be nil. The result has
// the session's next format.
func Parse(text string, format Format) (changes []Change, _ Format, err error) {
	data, err := decodeBase64(text)
	if err != nil {
		return nil, nil, sqlerr.New(mysql.ER_BASE64_DECODE_ERROR, "Decoding of base64 string failed")
	}
	tables := map[uint64]event.TableMap{}
	for more := true; more; more = len(data) > 0 {
		var e event.Event
		var whole []byte
		if e, whole, err = cutEvent(data, format); err != nil {
			return nil, nil, err
		}
		data = data[len(whole):]
		id, body := event.CutTableID(e.Body)
		switch e.Type {
		case replication.FORMAT_DESCRIPTION_EVENT:
			format = append(Format{}, whole...)
		case replication.ROWS_QUERY_EVENT:
		case replication.TABLE_MAP_EVENT:
			tables[id] = body
		case replication.WRITE_ROWS_EVENTv2, replication.UPDATE_ROWS_EVENTv2, replication.DELETE_ROWS_EVENTv2:
			database, table := tables[id].Name()
			if len(table) == 0 || len(body) == 0 {
				return nil, nil, errMalformed
			}
			changes = append(changes, Change{
				Table:      schema.Name{Database: string(database), Table: string(table)},
				ChecksKeys: body[0]&noForeignKeyChecks == 0,
				rows:       event.Rows{Type: e.Type, Table: tables[id], Body: body}, time: e.Time,
			})
		case replication.PARTIAL_UPDATE_ROWS_EVENT:
			return nil, nil, sqlerr.Unsupported("BINLOG with a log that has binlog_row_value_options = PARTIAL_JSON")
		default:
			return nil, nil, sqlerr.Unsupported("BINLOG with an event of the type %s", e.Type)
		}
	}
	return changes, format, nil
}

// noForeignKeyChecks is a flag of a rows event.
const noForeignKeyChecks = 2

// decodeBase64 allows for padding within the text, since mysqlbinlog encodes each event by itself.
func decodeBase64(text string) (data []byte, err error) {
	for rest := strings.Join(strings.Fields(text), ""); rest != "" && err == nil; {
		end := len(rest)
		if at := strings.IndexByte(rest, '='); at >= 0 {
			end = min(end, at/4*4+4)
		}
		data, err = base64.StdEncoding.AppendDecode(data, []byte(rest[:end]))
		rest = rest[end:]
	}
	return data, err
}

// shortestFormat is the size of a format description that lists no types of events.
const shortestFormat = 62

// cutEvent returns the first event of some data, and its bytes.
func cutEvent(data []byte, format Format) (e event.Event, whole []byte, err error) {
	header := event.Cursor{Rest: data}
	e.Time, e.Type = uint32(header.Uint(4)), event.Type(header.Uint(1))
	header.Uint(4) // the server
	size := header.Uint(4)
	if size <= event.HeaderSize+event.ChecksumSize || size > uint64(len(data)) {
		return e, nil, errMalformed
	}
	whole, e.Body = data[:size], data[event.HeaderSize:size]
	switch end := size - event.ChecksumSize; {
	case e.Type == replication.FORMAT_DESCRIPTION_EVENT:
		if len(e.Body) < shortestFormat {
			err = errMalformed
		}
	case format == nil:
		err = sqlerr.New(mysql.ER_NO_FORMAT_DESCRIPTION_EVENT_BEFORE_BINLOG_STATEMENT,
			"The BINLOG statement of type `%s` was not preceded by a format description BINLOG statement.", e.Type)
	case !format.hasChecksums():
	case crc32.ChecksumIEEE(whole[:end]) != binary.LittleEndian.Uint32(whole[end:]):
		err = errMalformed
	default:
		e.Body = data[event.HeaderSize:end]
	}
	return e, whole, err
}

// Rows returns the change's rows. The table must have the columns that it had when they were logged.
func (c Change) Rows(table *schema.Table) (rows []Row, err error) {
	images, err := c.rows.Images()
	if err != nil {
		return nil, errMalformed
	}
	if err := checkColumns(table, images.Columns); err != nil {
		return nil, err
	}
	for images.More() && err == nil {
		var row Row
		if c.rows.Type != replication.WRITE_ROWS_EVENTv2 {
			row.Before, err = nextImage(images, table)
		}
		if c.rows.Type != replication.DELETE_ROWS_EVENTv2 && err == nil {
			row.After, err = nextImage(images, table)
		}
		rows = append(rows, row)
	}
	return rows, err
}

func nextImage(images *event.Images, table *schema.Table) ([]string, error) {
	present := images.Present()
	image, fields, err := images.Next()
	if err != nil || len(image) == 0 {
		return nil, errMalformed
	}
	values := make([]string, len(table.Columns))
	for i, column := range present {
		if table.Columns[column].Virtual {
			continue
		}
		if values[column], err = literal(&table.Columns[column], images.Columns[column], fields[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// SQL returns the BINLOG statement that a server must have had before that of [Change.SQL].
func (f Format) SQL() string {
	data := encode(nil, event.Format(f[event.HeaderSize:], false), event.ChecksumSize)
	return statementOf(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

// SQL returns a BINLOG statement with which a server makes the change by itself.
func (c Change) SQL() string {
	tableMap, rows := c.rows.Events(1)
	tableMap.Time, rows.Time = c.time, c.time
	return statementOf(encode(encode(nil, tableMap, 0), rows, 0))
}

func encode(dst []byte, e event.Event, checksumSize int) []byte {
	return e.Append(dst, 0, uint32(event.HeaderSize+len(e.Body)+checksumSize), 0)
}

func statementOf(events []byte) string {
	return "BINLOG '" + base64.StdEncoding.EncodeToString(events) + "'"
}

// Verb returns INSERT, UPDATE or DELETE.
func (c Change) Verb() string {
	switch c.rows.Type {
	case replication.WRITE_ROWS_EVENTv2:
		return "INSERT"
	case replication.UPDATE_ROWS_EVENTv2:
		return "UPDATE"
	}
	return "DELETE"
}
