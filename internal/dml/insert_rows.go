package dml

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sequence"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// row is a row that is to be inserted.
type row struct {
	// number counts from 1, and remaining is how many rows are known to follow.
	number, remaining int
	// values has SQL for each listed column, and sources for each of the query's columns that the
	// assignments for a duplicate use.
	values, sources []string
	// image has the row's keys. Once computed is set it has all fields, and values is out of date.
	image    image
	computed bool
	// assigned has SQL for the columns that a trigger has set, until the row is computed again.
	assigned map[int]string
	// stale, if set, has the generated columns that an AFTER trigger sees.
	stale image
	// asksID says that the row's id is to be generated.
	asksID bool
	// decidesCounter says that its own id is to move the counter, but only if the row is inserted.
	decidesCounter bool
	// duplicates has those that were found among the first searchedKeys unique keys. places has, by key, the shard key
	// of a predicted one.
	duplicates   []duplicate
	searchedKeys int
	places       map[int]image
	// idTaken says that the duplicate has taken the id that was generated for the row.
	idTaken bool
	// reserved is the range of ids that the statement was using when the row got its own.
	reserved sequence.Range
	// leftToNode counts the duplicates that the node's own REPLACE is to delete.
	leftToNode int
}

func imageOf(r *row) image { return r.image }

func asksID(r *row) bool { return r.asksID }

func decidesCounter(r *row) bool { return r.decidesCounter }

func isComputed(r *row) bool { return r.computed }

func numbersOf(rows []*row) rowNumbers {
	numbers := make(rowNumbers, len(rows))
	for i, r := range rows {
		numbers[i] = r.number
	}
	return numbers
}

// batchLength returns how many of the rows make the next batch.
func batchLength(rows []*row) int {
	size := 0
	for i, r := range rows {
		for _, value := range r.values {
			size += len(value)
		}
		for _, field := range r.image {
			size += len(field)
		}
		if i+1 == batchRows || size >= batchBytes {
			return i + 1
		}
	}
	return len(rows)
}

// valueRows returns some of the rows that the statement spells out, from one up to but excluding another.
func (in *inserter) valueRows(from, to int, edits []rewrite.Edit) []*row {
	editor := rewrite.New(in.Text.Text, edits...)
	rows := make([]*row, to-from)
	for i, spans := range in.Values[from:to] {
		values := make([]string, len(spans), len(in.listed))
		for n, span := range spans {
			values[n] = editor.Span(span)
		}
		rows[i] = in.newRow(from+i+1, len(in.Values)-from-i-1, values)
	}
	return rows
}

func (in *inserter) newRow(number, remaining int, values []string) *row {
	for range in.added {
		values = append(values, "DEFAULT")
	}
	return &row{number: number, remaining: remaining, values: values}
}

// isNondeterministic reports whether two nodes could give an expression different values.
func isNondeterministic(table *schema.Table, text syntax.Input, span lex.Span) bool {
	if volatility, _ := text.Volatility(span); volatility >= functions.Volatile {
		return true
	}
	for i := span.From; i < span.To; i++ {
		if text.Kind(i) == lex.Word && text.IsAny(i, "DEFAULT") {
			return hasVolatileDefault(table, consecutive(0, len(table.Columns)))
		}
	}
	return false
}

func hasVolatileDefault(table *schema.Table, columns []int) bool {
	return slices.ContainsFunc(columns, func(column int) bool {
		return syntax.DefaultVolatility(&table.Columns[column]) >= functions.Volatile
	})
}

// readsClock reports whether a write to the table can depend on the time. stores says that it stores values. Storing a
// TIME in a DATETIME does, which the text does not show. So that is assumed for a broadcast table with dates, whose
// copies must agree.
func readsClock(table *schema.Table, text syntax.Input, stores bool) bool {
	volatility, _ := text.Volatility(text.From(0))
	return volatility >= functions.Stable || slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
		return stores && (c.OnUpdateNow || syntax.DefaultVolatility(&c) >= functions.Stable) ||
			table.Placement == schema.Broadcast && c.Type.Kind.HasDate()
	})
}

// resolveKeys finds the rows' keys, from their literals or else in the scratch table.
func (in *inserter) resolveKeys(ctx context.Context, rows []*row) error {
	if in.arePlain(rows) {
		return nil
	}
	return in.computeRows(ctx, slices.DeleteFunc(slices.Clone(rows), isComputed))
}

// arePlain reads the rows' keys, and reports whether all are literals that can be stored in only one way.
func (in *inserter) arePlain(rows []*row) bool {
	scanner := in.Text
	scanner.Text = new(lex.Text)
	for _, r := range rows {
		if in.onScratch || r.computed {
			return false
		}
		if r.image == nil {
			keys := make(image, in.width)
			if !in.readPlain(scanner, r, keys, in.keys) {
				return false
			}
			in.setImage(r, keys)
		}
	}
	return true
}

// readPlain reads some of a row's columns into an image. It scans their values with scanner.
func (in *inserter) readPlain(scanner syntax.Input, r *row, into image, columns []int) bool {
	for _, ordinal := range columns {
		column := &in.table.Columns[ordinal]
		v := types.NullValue(types.NullType)
		ok := column.AutoIncrement || column.DefaultsToNull
		if at := slices.Index(in.listed, ordinal); at >= 0 && !strings.EqualFold(r.values[at], "DEFAULT") {
			ok = scanner.Scan([]byte(r.values[at]), in.Text.Mode) == nil
			if ok {
				v, ok = scanner.Literal(scanner.From(0))
			}
		}
		if ok && (!v.Null || !column.AutoIncrement) {
			into[ordinal], ok = plainField(column, v)
		}
		if !ok || column.Generated {
			return false
		}
	}
	return true
}

// setImage gives a row its image. The first image decides whether the row asks for an id.
func (in *inserter) setImage(r *row, fields image) {
	if r.image == nil && in.ids != nil {
		r.asksID = in.isRequestForID(fields[in.ids.column])
		r.decidesCounter = !r.asksID && in.maySkipNewID() &&
			!in.ids.sequence.HasPassed(in.table, positiveID(fields[in.ids.column]))
	}
	id := autoIncrement(in.table)
	if in.nodeGeneratesIDs() && in.isRequestForID(fields[id]) {
		fields[id] = nil
	}
	r.image = fields
}

func (w *Writer) isRequestForID(field []byte) bool {
	return field == nil || string(field) == "0" && !w.Mode.Has(functions.NoAutoValueOnZero)
}

// computeRows computes the rows in the scratch table. From then on they are sent as images.
func (in *inserter) computeRows(ctx context.Context, rows []*row) error {
	return in.computeRowsIn(ctx, &in.scratch, rows)
}

func (in *inserter) computeRowsIn(ctx context.Context, scratch *scratchTable, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	images, warnings, err := scratch.compute(ctx, nil, in.scratchSQL(scratch, rows), numbersOf(rows))
	if err != nil {
		return err
	}
	// Warnings about duplicates come later, and must be put among these.
	warnings = in.placeDefaults(warnings, rows)
	if in.handlesDuplicates() && slices.ContainsFunc(warnings.list, func(w warning) bool { return w.guessed }) &&
		len(rows) > 1 && !in.StartsPrograms && !in.Text.Assigns(in.Text.From(0)) {
		return tooManyRows(len(rows) / 2)
	}
	for i, r := range rows {
		in.setImage(r, images[i])
		r.computed = true
	}
	in.total.merge(warnings, in.MaxWarnings, in.isGivenOnce)
	return nil
}

// isLenient reports whether MySQL would store a default for a NULL in a NOT NULL column. It never does in a statement
// of one row.
func (in *inserter) isLenient() bool { return in.many && !in.Mode.Has(functions.StrictTables) }

// scratchColumns returns the columns that the scratch table is given for a row, the listed ones first.
func (in *inserter) scratchColumns(r *row) []int {
	if !r.computed {
		return in.listed
	}
	return slices.Concat(in.listed, slices.DeleteFunc(in.table.StoredColumns(), func(column int) bool {
		return slices.Contains(in.listed, column)
	}))
}

// scratchSQL returns the statement that inserts rows into the scratch table, numbered from 1.
func (in *inserter) scratchSQL(scratch *scratchTable, rows []*row) string {
	sql := "INSERT" + clientHint(in.Text)
	if in.Ignore || in.isLenient() && len(rows) == 1 {
		sql += " IGNORE"
	}
	columns := in.scratchColumns(rows[0])
	names := joined(columns, "", func(column int) string { return in.name(column) + ", " })
	tuples := make([]string, len(rows))
	for n, r := range rows {
		var values []string
		for i, column := range columns {
			switch {
			case !r.computed:
				values = append(values, r.values[i])
			case r.assigned[column] != "":
				values = append(values, r.assigned[column])
			case in.table.Columns[column].Generated:
				values = append(values, "DEFAULT")
			default:
				values = append(values, in.literal(r.image, column))
			}
		}
		tuples[n] = "(" + strings.Join(append(values, strconv.Itoa(n+1)), ",") + ")"
	}
	return sql + " INTO " + scratch.sqlName() + " (" + names + scratchRow + ") VALUES " + strings.Join(tuples, ",")
}

// clientHint returns the statement's optimizer hints, which may set variables that change what is
// stored, after some assignments of Shoal's.
func clientHint(text syntax.Input, more ...string) string {
	if text.Hint == nil && len(more) == 0 {
		return ""
	}
	hint := text.Hint
	if slices.ContainsFunc(more, func(assignment string) bool { return strings.HasPrefix(assignment, "foreign_key") }) {
		hint = keyChecksHint.ReplaceAll(hint, nil) // a second hint for the variable would be a warning
	}
	return " /*+" + joined(more, "", func(assignment string) string { return " SET_VAR(" + assignment + ")" }) + " " +
		string(hint) + "*/"
}
