package interpreter

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/write"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// runSQL runs a statement of the program.
func (f *frame) runSQL(sql []byte, sink wire.Sink) error {
	members := f.members
	f.members = nil
	err := f.c.Run(stmt.Nested{
		Ctx: f.context(), SQL: sql, Account: f.account, Settings: f.settings(), Invocation: f.invocation,
		Sink: sink, Diagnostics: f.conditions,
	})
	f.conditions.Remove(isDeprecation)
	for _, member := range members {
		isMisread := func(w sqlerr.Warning) bool { return readsAsNumber(w, member) }
		if slices.ContainsFunc(f.conditions.List(), isMisread) ||
			err != nil && isMisread(sqlerr.From(err).AsWarning()) {
			return errMemberAsNumber
		}
	}
	return err
}

// readsAsNumber reports whether a condition says that a string was taken for a number.
func readsAsNumber(w sqlerr.Warning, text string) bool {
	return slices.ContainsFunc([]string{"double", "integer", "decimal"}, func(kind string) bool {
		return strings.Contains(strings.ToLower(w.Message), "incorrect "+kind+" value: '"+strings.ToLower(text)+"'")
	})
}

// isDeprecation reports whether MySQL gives a warning when it parses a program, and so not when it runs that.
func isDeprecation(w sqlerr.Warning) bool {
	const withoutReplacement = 1681
	return w.Level == "Warning" && (w.Code == mysql.ER_WARN_DEPRECATED_SYNTAX || w.Code == withoutReplacement)
}

// statement runs a statement that a client could send as well.
func (f *frame) statement(sql routine.SQL) error {
	text, err := f.spell("", sql, "")
	if err != nil {
		return err
	}
	return f.runSQL(text, f.withDeclaredTypes(sql, f.results.sink(f.invocation)))
}

// form says how a query gives a JSON document.
type form bool

const (
	// exactly keeps the types of its scalars, so that it can be stored again.
	exactly form = false
	asText  form = true
)

// formFor returns the form in which a value for a place is wanted.
func (f *frame) formFor(p routine.Place) form {
	if p.User != "" {
		return asText
	}
	v, err := f.variableAt(p)
	return form(err == nil && v.column != nil && v.column.Type.Kind.IsText())
}

// query passes each row of a query to emit.
func (f *frame) query(sql []byte, sink *write.Values, emit func([]value) error) error {
	sink.Emit = func(queried []types.Value) (err error) {
		row := make([]value, len(queried))
		for i := 0; i < len(row) && err == nil; i++ {
			row[i], err = queriedValue(queried[i])
			if slices.Contains(sink.AsText, i) {
				row[i].exact = ""
			}
		}
		if err != nil {
			return err
		}
		return emit(row)
	}
	return f.runSQL(sql, sink)
}

// evaluate computes an expression, which is not a statement and so leaves ROW_COUNT() as it is.
func (f *frame) evaluate(expression routine.SQL, as form) (result value, err error) {
	if place, isBare := expression.Reference(); isBare {
		if v, err := f.variableAt(place); err == nil && v.lacksLiteral() {
			return v.value, f.mayUse(place, false)
		}
	}
	return f.evaluateIn("SELECT (", expression, ")", as)
}

func (f *frame) evaluateIn(before string, expression routine.SQL, after string, as form) (result value, err error) {
	sql, err := f.spell(before, expression, after)
	if err != nil {
		return result, err
	}
	v := &f.c.Vars
	defer func(rowCount int64, found uint64) { v.RowCount, v.FoundRows = rowCount, found }(v.RowCount, v.FoundRows)
	sink := &write.Values{Locks: f.invocation == nil || !f.invocation.InQuery}
	if as == asText {
		sink.AsText = []int{0}
	}
	err = f.query(sql, sink, func(row []value) error {
		result = row[0]
		return nil
	})
	return result, err
}

func (f *frame) holds(condition routine.SQL) (bool, error) {
	v, err := f.evaluateIn("SELECT (", condition, ") IS TRUE", asText)
	return v.Int != 0, err
}

func (f *frame) isStrict() bool { return f.settings().Functions.Mode.Has(functions.StrictTables) }

// escalate returns the warning that strict mode makes an error when a value is assigned.
func (f *frame) escalate() error {
	if !f.isStrict() {
		return nil
	}
	return f.conditions.Escalate(write.StrictWarnings)
}

func (f *frame) set(s *routine.Set) (err error) {
	v := value{Value: types.NullValue(types.NullType)}
	if s.Value != nil {
		v, err = f.evaluate(s.Value, f.formFor(s.To))
	}
	switch {
	case err != nil:
	case s.To.User != "":
		f.c.Vars.RowCount = 0
	case s.To.Variable == nil || s.To.Variable.Type != "":
		err = f.escalate()
	}
	if err != nil {
		return err
	}
	return f.assign(s.To, v)
}

var errNoData = sqlerr.New(mysql.ER_SP_FETCH_NO_DATA, "No data - zero rows fetched, selected, or processed")

func (f *frame) selectInto(s *routine.SelectInto) error {
	sql, err := f.spell("", s.Query, "")
	if err != nil {
		return err
	}
	sink := &write.Values{Width: len(s.Into)}
	for i, place := range s.Into {
		if f.formFor(place) == asText {
			sink.AsText = append(sink.AsText, i)
		}
	}
	var first []value
	failure := f.query(sql, sink, func(row []value) error {
		if first != nil {
			return sqlerr.New(mysql.ER_TOO_MANY_ROWS, "Result consisted of more than one row")
		}
		first = row
		return nil
	})
	if failure == nil && slices.ContainsFunc(s.Into, func(p routine.Place) bool { return p.User == "" }) {
		if err := f.escalate(); err != nil {
			return err
		}
	}
	for _, piece := range s.Query {
		if piece.Item <= 0 || first == nil {
			continue
		}
		if v, err := f.variableAt(piece.Place); err == nil && v.lacksLiteral() {
			first[piece.Item-1] = v.value
		}
	}
	for i, v := range first {
		if err := f.assign(s.Into[i], v); err != nil {
			return err
		}
	}
	f.c.Vars.RowCount = int64(min(len(first), 1))
	if first == nil && failure == nil {
		f.conditions.Add(errNoData.AsWarning())
	}
	return failure
}
