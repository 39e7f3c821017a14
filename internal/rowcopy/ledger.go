package rowcopy

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// OriginColumn is the BLOB column of a staging table that carries what the ledger needs of a row past its conversion.
const OriginColumn = "shoal#origin"

const sumColumn, copyColumn = "`shoal#sum`", "`shoal#copy`"

// ledger is a temporary table on each source of a conversion, with a row for each original that has a copy. That row
// has the original's key, the foreign keys by which a cascade can reach it, its checksum, and the key of its copy.
type ledger struct {
	// table has the originals' columns, with those of the key first.
	table  *schema.Table
	format *rowFormat
	key    *key
	// originalChecksum is the SQL for an original's CRC.
	originalChecksum string
	createSQL        string
}

func newLedger(snapshot *schema.Snapshot, t *Transfer, name schema.Name) *ledger {
	kind, index := "PRIMARY KEY", "PRIMARY"
	if t.key.isTracking {
		kind, index = "KEY "+lex.QuoteName(t.key.index), t.key.index
	}
	ordinals, indexes := slices.Clone(t.key.ordinals), []string{kind + " (" + t.key.list() + ")"}
	for _, watches := range watchesOf(snapshot, []*Transfer{t}) {
		for _, w := range watches {
			if w.via == nil || slices.Contains(indexes, "KEY ("+w.via.list()+")") {
				continue
			}
			indexes = append(indexes, "KEY ("+w.via.list()+")")
			ordinals = append(ordinals, slices.DeleteFunc(slices.Clone(w.via.ordinals), func(column int) bool {
				return slices.Contains(ordinals, column)
			})...)
		}
	}
	table := &schema.Table{Name: name, Columns: pick(t.From.Columns, ordinals)}
	for i := range table.Columns {
		table.Columns[i].Generated = false
	}
	k := entryKey(table, len(t.key.ordinals))
	k.index = index
	return &ledger{
		table: table, format: formatOf(table, columnNames(table)), key: k,
		originalChecksum: formatOf(t.From, columnNames(t.From)).checksum,
		createSQL: fmt.Sprintf("CREATE TEMPORARY TABLE %s (%s INT UNSIGNED, %s BLOB, %s) ENGINE = InnoDB "+
			"SELECT %s FROM %s LIMIT 0", quote(name), sumColumn, copyColumn, strings.Join(indexes, ", "),
			strings.Join(columnNames(table), ", "), t.sourceSQL),
	}
}

func (l *ledger) side(nodes []int) side { return side{quote(l.table.Name), nodes, l.key, sumColumn} }

// originSQL returns an original's value for the [OriginColumn]: its checksum, and its fields in hexadecimal.
func (l *ledger) originSQL() string {
	parts := []string{l.originalChecksum}
	for i, name := range columnNames(l.table) {
		parts = append(parts, "IFNULL(HEX(CAST("+l.table.Columns[i].Type.CopySQL(name)+" AS BINARY)), '-')")
	}
	return "CONCAT_WS(',', " + strings.Join(parts, ", ") + ")"
}

// decode returns the key of an original and its row for [ledger.insertSQL], given its value of the [OriginColumn].
func (l *ledger) decode(origin []byte, copyKey string, instants bool) (key string, record []byte, err error) {
	fields := shards.Row(bytes.Split(origin, []byte(",")))
	if len(fields) != l.format.width() {
		return "", nil, wire.ErrMalformed
	}
	for i := 1; i < len(fields) && err == nil; i++ {
		if string(fields[i]) == "-" {
			fields[i] = nil
		} else {
			fields[i], err = hex.AppendDecode([]byte{}, fields[i])
		}
	}
	if err != nil {
		return "", nil, err
	}
	values, err := l.format.values(fields, instants)
	if err != nil {
		return "", nil, err
	}
	return l.key.value(fields[1:]), fmt.Appendf(nil, "(%s,X'%X',%s", fields[0], copyKey, values[1:]), nil
}

func (l *ledger) insertSQL() string {
	return fmt.Sprintf("INSERT INTO %s (%s, %s, %s) VALUES ",
		quote(l.table.Name), sumColumn, copyColumn, strings.Join(columnNames(l.table), ", "))
}

// stagingSQL returns the start of the statement that copies originals into a staging table.
func (l *ledger) stagingSQL(from *schema.Table, staging schema.Name) string {
	var stored []string
	for _, column := range from.Columns {
		if !column.Generated {
			stored = append(stored, lex.QuoteName(column.Name))
		}
	}
	return fmt.Sprintf("INSERT INTO %s (%s, %s) SELECT %[2]s, %[4]s",
		quote(staging), strings.Join(stored, ", "), lex.QuoteName(OriginColumn), l.originSQL())
}
