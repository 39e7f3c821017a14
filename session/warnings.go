package session

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// diagnostics holds the warnings and errors of the last statement that did not merely show them.
type diagnostics struct {
	mu    sync.Mutex
	limit int
	list  []sqlerr.Warning
	// counts includes what did not fit in the list. previous is what @@warning_count reads.
	counts, previous conditionCounts
}

type conditionCounts struct{ all, errors uint64 }

func (d *diagnostics) clear(limit int) {
	d.limit, d.list, d.previous, d.counts = limit, nil, d.counts, conditionCounts{}
}

// warn records a warning of the running statement. Goroutines may call it at the same time.
func (s *Session) warn(warning sqlerr.Warning) {
	d := &s.diagnostics
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counts.all++
	if warning.Level == "Error" {
		d.counts.errors++
	}
	if len(d.list) < d.limit {
		d.list = append(d.list, warning)
	}
}

// collectWarnings adds the nodes' warnings to the statement's, and returns the count for its reply.
func (s *Session) collectWarnings() uint16 {
	warnings, raised := s.conns.TakeCountedWarnings()
	for _, warning := range warnings {
		s.warn(warning)
	}
	d := &s.diagnostics
	d.mu.Lock()
	defer d.mu.Unlock()
	d.counts.all += uint64(max(raised-len(warnings), 0))
	return uint16(min(d.counts.all, math.MaxUint16))
}

// readsDiagnostics reports whether a statement shows the warnings, and so must not clear them.
func readsDiagnostics(text *lex.Text) bool {
	return text.Is(0, "SHOW") && (text.Is(1, "WARNINGS") || text.Is(1, "ERRORS") || text.Is(1, "COUNT", "(", "*", ")"))
}

func (s *Session) showDiagnostics(text *lex.Text, out *wire.Client) error {
	if text.Is(1, "COUNT") {
		return s.showDiagnosticsCount(text, out)
	}
	list := s.diagnostics.list
	if text.Is(1, "ERRORS") {
		list = slices.DeleteFunc(slices.Clone(list), func(w sqlerr.Warning) bool { return w.Level != "Error" })
	}
	skip, count, err := showLimit(text, 2, s.state.selectLimit)
	if err != nil {
		return err
	}
	list = list[min(skip, uint64(len(list))):]
	list = list[:min(count, uint64(len(list)))]

	var rows [][]byte
	for _, w := range list {
		row := wire.AppendField(nil, []byte(w.Level))
		row = wire.AppendField(row, strconv.AppendUint(nil, uint64(w.Code), 10))
		rows = append(rows, wire.AppendField(row, s.inResultCharset(w.Message)))
	}
	code := unsignedColumn("Code", mysql.MYSQL_TYPE_LONG, 5)
	code.Flags |= mysql.NOT_NULL_FLAG
	return s.replyDiagnostics(out, []wire.Column{s.messageColumn("Level", 7), code, s.messageColumn("Message", 512)},
		rows)
}

func (s *Session) showDiagnosticsCount(text *lex.Text, out *wire.Client) error {
	const subject = 5 // after SHOW COUNT(*)
	count := s.diagnostics.counts.all
	switch {
	case text.Is(subject, "ERRORS"):
		count = s.diagnostics.counts.errors
	case !text.Is(subject, "WARNINGS"):
		return text.SyntaxError(subject)
	}
	if text.Kind(subject+1) != lex.End {
		return text.SyntaxError(subject + 1)
	}
	name := "@@session." + strings.TrimSuffix(strings.ToLower(text.Name(subject)), "s") + "_count"
	row := wire.AppendField(nil, strconv.AppendUint(nil, count, 10))
	return s.replyDiagnostics(out, []wire.Column{unsignedColumn(name, mysql.MYSQL_TYPE_LONGLONG, 21)}, [][]byte{row})
}

// replyDiagnostics sends a result that, unlike any other, does not count the warnings as its own.
func (s *Session) replyDiagnostics(out *wire.Client, columns []wire.Column, rows [][]byte) error {
	if err := out.WriteColumns(columns); err != nil {
		return err
	}
	for _, row := range rows {
		if err := out.WriteRow(row); err != nil {
			return err
		}
	}
	s.rowCount = -1
	return out.EndRows(0)
}

// showLimit reads the LIMIT clause that may end a statement at token i.
func showLimit(text *lex.Text, i int, otherwise uint64) (skip, count uint64, err error) {
	number := func() uint64 {
		n, parseErr := strconv.ParseUint(string(text.Raw(i+1)), 10, 64)
		if parseErr != nil {
			err = cmp.Or(err, text.SyntaxError(i+1))
		}
		i += 2
		return n
	}
	count = otherwise
	if text.Is(i, "LIMIT") {
		count = number()
		if text.Is(i, ",") {
			skip, count = count, number()
		} else if text.Is(i, "OFFSET") {
			skip = number()
		}
	}
	if text.Kind(i) != lex.End {
		err = cmp.Or(err, text.SyntaxError(i))
	}
	return skip, count, err
}

func (s *Session) messageColumn(name string, characters int) wire.Column {
	collation := cmp.Or(s.state.results, types.Utf8mb3GeneralCI)
	return wire.Column{Name: name, Type: mysql.MYSQL_TYPE_VAR_STRING, Collation: uint16(collation),
		Length: uint32(characters * collation.MaxBytes()), Flags: mysql.NOT_NULL_FLAG, Decimals: types.FloatingScale}
}

func unsignedColumn(name string, fieldType byte, digits uint32) wire.Column {
	return wire.Column{Name: name, Type: fieldType, Collation: uint16(types.Binary), Length: digits,
		Flags: mysql.UNSIGNED_FLAG | mysql.BINARY_FLAG}
}
