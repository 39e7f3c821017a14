package dml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// head returns the start of a statement, up to and including its list of columns.
func (in *inserter) head(verb string, computed bool, variables ...string) string {
	text := in.Text
	hint, columns := clientHint(text, in.withKeyChecks(variables)...), in.listed
	if computed {
		hint, columns = in.hint(variables...), in.table.StoredColumns()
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
		columns := in.table.StoredColumns()
		values = func(r *row) string { return in.literals(r.image, columns) }
	}
	head := in.head(verb, rows[0].computed, variables...)
	if in.table.Placement == schema.Single && !in.Select.Empty() && (in.nodeGeneratesIDs() || len(rows) == 1) {
		// As in the client's INSERT ... SELECT, ids are reserved for a bulk insert, and a single row gets a default for
		// a NULL in a NOT NULL column.
		return head + " SELECT * FROM (VALUES ROW(" + joined(rows, "),ROW(", values) + ")) AS shoal_rows" + tail
	}
	return head + " VALUES (" + joined(rows, "),(", values) + ")" + tail
}

// aliasFor returns the row alias, if there is one, for rows to which Shoal has added some columns.
func (in *inserter) aliasFor(added int) string {
	if in.RowAlias.Empty() {
		return ""
	}
	alias := " AS " + in.Text.Source(in.RowAlias)
	if !in.RenamesColumns() {
		return alias
	}
	return alias[:len(alias)-1] + joined(consecutive(0, added), "", func(i int) string {
		return fmt.Sprint(", shoal_", i)
	}) + ")"
}

// overflowSQL is an expression that fails. Assigned in ON DUPLICATE KEY UPDATE, it makes a duplicate an error, as in a
// plain INSERT, but locks the duplicate for update. So two statements that go on to change it cannot deadlock.
const overflowSQL = "~0" + overflowMark

// overflowMark identifies overflowSQL in an error message.
const overflowMark = " + 74657"

func (tw *tableWriter) failOnDuplicate() string {
	return " ON DUPLICATE KEY UPDATE " + tw.name(tw.table.StoredColumns()[0]) + " = " + overflowSQL
}

// tally reads a node's reply to some rows.
func (in *inserter) tally(r shards.Reply, rows []*row) tally {
	ok := r.OK
	t := tally{
		rows: uint64(len(rows)), affected: ok.AffectedRows, written: ok.LastInsertID != 0, lastID: ok.LastInsertID,
	}
	brokeCheck := slices.ContainsFunc(r.Warnings, func(w sqlerr.Warning) bool {
		return dialect.IsCheckViolation(sqlerr.New(w.Code, ""))
	})
	if rows[0].computed {
		// The scratch table has given the warnings about the values, so only those about skipped rows are new.
		r.Warnings = slices.DeleteFunc(r.Warnings, func(w sqlerr.Warning) bool {
			return !in.Ignore || !breaksConstraint(sqlerr.New(w.Code, ""))
		})
		r.OK.Warnings = saturated(len(r.Warnings))
		if in.Ignore {
			r.OK.Warnings = saturated(max(len(r.Warnings), len(rows)-int(ok.AffectedRows)))
		}
	}
	if !in.Text.Mode.MariaDB {
		shiftPastChecks(r.Warnings, 1)
	}
	t.warningList = in.placeDefaults(warningsOf(r, numbersOf(rows)), rows)
	t.placeDuplicates(numbersOf(rows), func(at int, w sqlerr.Warning) (string, bool) {
		return in.printedKey(rows[at], w)
	})
	if in.ids != nil {
		// A node reports the last row's id, but only if it wrote a row.
		t.lastID = cmp.Or(t.lastID, reportedID(rows[len(rows)-1].image[in.ids.column]))
	}
	// The reply to a single row has no info text.
	switch counts := infoCounts(ok.Info); {
	case len(counts) > 1:
		t.rows, t.duplicates = counts[0], counts[1]
	case brokeCheck:
		t.rows = 0 // MySQL counts such a row neither as a record nor as a duplicate
	case in.Ignore:
		t.duplicates = 1 - min(ok.AffectedRows, 1)
	default:
		t.duplicates = max(ok.AffectedRows, 1) - 1
	}
	if in.upsert != nil && in.FoundRows && len(rows) == 1 && ok.AffectedRows == 1 && in.ids != nil && !t.written {
		t.duplicates = 1
	}
	return t
}

// placeDefaults notes that a column which is not listed lacks its default in the first row already.
func (in *inserter) placeDefaults(warnings warningList, rows []*row) warningList {
	for i, w := range warnings.list {
		if w.Code == mysql.ER_NO_DEFAULT_FOR_FIELD && !slices.ContainsFunc(rows, in.namesDefault) {
			warnings.list[i].guessed = false
		}
	}
	return warnings
}

func (in *inserter) namesDefault(r *row) bool {
	return slices.ContainsFunc(r.values[:len(r.values)-min(in.added, len(r.values))], func(value string) bool {
		return strings.EqualFold(value, "DEFAULT")
	})
}

// printedKey returns a row's value of the key that a warning about a duplicate names, as far as its literals tell.
func (in *inserter) printedKey(r *row, w sqlerr.Warning) (string, bool) {
	columns, known := in.columnsOfDuplicate(w)
	if !known || r.image == nil {
		return "", false
	}
	fields, scanner := r.image, in.Text
	if !r.computed {
		fields, scanner.Text = make(image, in.width), new(lex.Text)
		known = in.readPlain(scanner, r, fields, columns)
	}
	return joined(columns, "-", func(column int) string { return string(fields[column]) }), known
}

// columnsOfDuplicate returns the columns of the key that a warning about a duplicate names, if all its parts are whole.
func (l *layout) columnsOfDuplicate(w sqlerr.Warning) (columns []int, known bool) {
	key := l.keyOfDuplicate(sqlerr.New(w.Code, "%s", w.Message))
	if key < 0 {
		return nil, false
	}
	for _, part := range l.table.UniqueKeys[key].Parts {
		if !part.IsWhole() {
			return nil, false
		}
		columns = append(columns, part.Column)
	}
	return columns, true
}
