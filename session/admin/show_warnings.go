package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// showDiagnostics answers SHOW WARNINGS, SHOW ERRORS and their COUNT(*) forms.
func showDiagnostics(c *stmt.Context) error {
	if c.Text.Is(1, "COUNT") {
		return showDiagnosticsCount(c)
	}
	list := c.Diagnostics.List()
	if c.Text.Is(1, "ERRORS") {
		list = slices.DeleteFunc(slices.Clone(list), func(w sqlerr.Warning) bool { return w.Level != "Error" })
	}
	skip, count, err := readLimit(c.Text, 2, c.Settings.SelectLimit)
	if err != nil {
		return err
	}
	list = list[min(skip, uint64(len(list))):]
	list = list[:min(count, uint64(len(list)))]

	rows := make([]shards.Row, len(list))
	for i, w := range list {
		rows[i] = shards.Row{[]byte(w.Level), fmt.Append(nil, w.Code), textField(c, w.Message)}
	}
	code := numberColumn("Code", mysql.MYSQL_TYPE_LONG, 5, mysql.UNSIGNED_FLAG|mysql.NOT_NULL_FLAG)
	return replyDiagnostics(c, []wire.Column{c.TextColumn("Level", 7), code, c.TextColumn("Message", 512)}, rows)
}

func showDiagnosticsCount(c *stmt.Context) error {
	const subject = 5 // after SHOW COUNT(*)
	text, count := c.Text, c.Diagnostics.Counts().All
	switch {
	case text.Is(subject, "ERRORS"):
		count = c.Diagnostics.Counts().Errors
	case !text.Is(subject, "WARNINGS"):
		return text.SyntaxError(subject)
	}
	if text.Kind(subject+1) != lex.End {
		return text.SyntaxError(subject + 1)
	}
	name := "@@session." + strings.TrimSuffix(strings.ToLower(text.Name(subject)), "s") + "_count"
	column := numberColumn(name, mysql.MYSQL_TYPE_LONGLONG, 21, mysql.UNSIGNED_FLAG)
	return replyDiagnostics(c, []wire.Column{column}, []shards.Row{{fmt.Append(nil, count)}})
}

// replyDiagnostics sends a result that, unlike any other, does not count the warnings as its own.
func replyDiagnostics(c *stmt.Context, columns []wire.Column, rows []shards.Row) error {
	if err := c.WriteRows(columns, rows); err != nil {
		return err
	}
	c.Vars.RowCount = -1
	return c.Sink.EndRows(0)
}

// readLimit reads the LIMIT clause that may end a statement at token i.
func readLimit(text *lex.Text, i int, otherwise uint64) (skip, count uint64, err error) {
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

func numberColumn(name string, fieldType byte, digits uint32, flags uint16) wire.Column {
	return wire.Column{
		Name: name, Type: fieldType, Collation: uint16(types.Binary), Length: digits, Flags: flags | mysql.BINARY_FLAG,
	}
}

// textField converts text for the client. The field is never nil, which would be NULL.
func textField(c *stmt.Context, text string) []byte {
	return append([]byte{}, c.Settings.ToResults(text)...)
}
