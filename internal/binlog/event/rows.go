package event

import (
	"math/bits"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// tableIDSize is the size of the number with which table maps and rows events begin.
const tableIDSize = 6

// CutTableID returns the number that begins a table map or a rows event, and the rest of the body.
func CutTableID(body []byte) (id uint64, rest []byte) {
	c := Cursor{Rest: body}
	return c.Uint(tableIDSize), c.Rest
}

// TableMap describes a table. It is the body of its event without the table's id.
type TableMap []byte

// Name returns the table's database and name.
func (t TableMap) Name() (database, table []byte) {
	database, table, _ = t.afterName()
	return database, table
}

func (t TableMap) afterName() (database, table []byte, c *Cursor) {
	c = &Cursor{Rest: t}
	c.Bytes(2) // the flags
	database = c.Bytes(c.Packed())
	c.Bytes(1)
	table = c.Bytes(c.Packed())
	c.Bytes(1)
	return database, table, c
}

// Rows is a rows event with its table. Body lacks the table's id.
type Rows struct {
	Type  Type
	Table TableMap
	Body  []byte
}

// Size returns the bytes of the bodies of [Rows.Events].
func (r Rows) Size() int { return 2*tableIDSize + len(r.Table) + len(r.Body) }

// Events returns the table map and the rows as a statement of their own.
func (r Rows) Events(tableID uint64) (tableMap, rows Event) {
	id := le.AppendUint64(nil, tableID)[:tableIDSize]
	rows = Event{Type: r.Type, Body: slices.Concat(id, r.Body)}
	rows.Body[tableIDSize] |= replication.RowsEventStmtEndFlag
	return Event{Type: replication.TABLE_MAP_EVENT, Body: slices.Concat(id, r.Table)}, rows
}

// Images reads the rows of an event. An update has two images for each, the old one first.
type Images struct {
	// Columns has all those of the table.
	Columns []Column

	rows  Rows
	flags []byte
	// present has a bit for each column that the first image has.
	present []byte
	// next lists the columns of the next image, and afterNext those of the one after it.
	next, afterNext []int
	rest            Cursor
}

// Images returns a reader of the event's rows.
func (r Rows) Images() (*Images, error) {
	columns, err := r.Table.columns()
	m := &Images{Columns: columns, rows: r, rest: Cursor{Rest: r.Body}}
	m.flags = m.rest.Bytes(2)
	m.rest.Bytes(m.rest.Uint(2) - 2) // further facts, such as the partition
	count := m.rest.Packed()
	m.present = m.rest.Bytes((count + 7) / 8)
	second := m.present
	if r.Type == replication.UPDATE_ROWS_EVENTv2 {
		second = m.rest.Bytes((count + 7) / 8)
	}
	if err != nil || m.rest.Err() != nil || count != uint64(len(columns)) {
		return nil, ErrMalformed
	}
	for i := range columns {
		if hasBit(m.present, i) {
			m.next = append(m.next, i)
		}
		if hasBit(second, i) {
			m.afterNext = append(m.afterNext, i)
		}
	}
	return m, nil
}

func hasBit(bitmap []byte, i int) bool {
	return i/8 < len(bitmap) && bits.RotateLeft8(bitmap[i/8], -i)&1 != 0
}

// More reports whether there is another row. It may be called on nil.
func (m *Images) More() bool { return m != nil && len(m.rest.Rest) > 0 }

// Present returns the ordinals of the columns that the next image has.
func (m *Images) Present() []int { return m.next }

// Next returns an image as it is logged, and its fields without their lengths.
func (m *Images) Next() (image []byte, fields [][]byte, err error) {
	image, fields = m.rest.Rest, make([][]byte, len(m.next))
	nulls := m.rest.Bytes(uint64(len(m.next)+7) / 8)
	for i, column := range m.next {
		if c := &m.Columns[column]; !hasBit(nulls, i) {
			fields[i] = m.rest.Bytes(c.Size + m.rest.Uint(c.lengthSize))
		}
	}
	m.next, m.afterNext = m.afterNext, m.next
	return image[:len(image)-len(m.rest.Rest)], fields, m.rest.Err()
}

// Update pairs deleted rows with inserted ones for as long as both events have some.
func Update(deleted, inserted *Images) (Rows, error) {
	count := mysql.PutLengthEncodedInt(uint64(len(inserted.Columns)))
	body := slices.Concat(le.AppendUint16(slices.Clone(inserted.flags), 2), count, deleted.present, inserted.present)
	for deleted.More() && inserted.More() {
		for _, side := range []*Images{deleted, inserted} {
			image, _, err := side.Next()
			if err != nil {
				return Rows{}, err
			}
			body = append(body, image...)
		}
	}
	return Rows{replication.UPDATE_ROWS_EVENTv2, inserted.rows.Table, body}, nil
}
