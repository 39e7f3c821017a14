package harness

import (
	"crypto/rand"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
)

// Twin is Shoal beside one plain MySQL, each with a connection to a fresh database of the same name.
type Twin struct {
	T            testing.TB
	Database     string
	Shoal, MySQL *Conn
}

// NewTwin creates a database behind the shared proxy and on the reference, for the length of a test.
func NewTwin(t testing.TB) *Twin {
	t.Helper()
	return NewTwinAt(t, SharedProxy().Address)
}

// NewTwinAt is like [NewTwin], for another proxy.
func NewTwinAt(t testing.TB, proxy string) *Twin {
	t.Helper()
	database := "test_" + strings.ToLower(rand.Text()[:10])
	side := func(address string) *Conn {
		admin := Connect(t, address, "")
		admin.Exec("CREATE DATABASE " + database)
		t.Cleanup(func() { admin.Exec("DROP DATABASE IF EXISTS " + database) })
		return Connect(t, address, database)
	}
	w := &Twin{T: t, Database: database, Shoal: side(proxy), MySQL: side(Reference())}
	if isFollowed && shared.proxy.Load() != nil && proxy == SharedProxy().Address {
		checkFollowerAtEnd(t, database)
	}
	return w
}

// JoinTwin connects to a database that exists already behind a proxy and on the reference.
func JoinTwin(t testing.TB, proxy, database string) *Twin {
	t.Helper()
	return &Twin{T: t, Database: database, Shoal: Connect(t, proxy, database), MySQL: Connect(t, Reference(), database)}
}

// Check runs statements on both sides and reports each difference: in the error number, the columns'
// names and kinds, the rows, their order under ORDER BY, and a write's outcome. It returns Shoal's
// last answer.
func (w *Twin) Check(statements ...string) (got Answer) {
	w.T.Helper()
	for _, sql := range statements {
		gotAll, wantAll := w.Shoal.AskAll(sql), w.MySQL.AskAll(Unsharded(sql))
		for i := range max(len(gotAll), len(wantAll)) {
			got = gotAll[min(i, len(gotAll)-1)]
			if fault := Difference(sql, got, wantAll[min(i, len(wantAll)-1)]); fault != "" {
				w.T.Errorf("%.400s\n    %.600s", sql, fault)
			}
		}
	}
	return got
}

// WithResults returns a twin in the same database whose clients can take several results for a statement.
func (w *Twin) WithResults() *Twin {
	w.T.Helper()
	connect := func(like *Conn) *Conn {
		return Connect(w.T, like.Socket.RemoteAddr().String(), w.Database, mysql.CLIENT_MULTI_RESULTS)
	}
	return &Twin{T: w.T, Database: w.Database, Shoal: connect(w.Shoal), MySQL: connect(w.MySQL)}
}

// Refused checks that Shoal answers each statement with error 1235. MySQL is not asked.
func (w *Twin) Refused(statements ...string) {
	w.T.Helper()
	for _, sql := range statements {
		if got := w.Shoal.Ask(sql); got.Code() != mysql.ER_NOT_SUPPORTED_YET {
			w.T.Errorf("%.400s\n    %s, but it should be refused", sql, Outcome(got))
		}
	}
}

// Client connects to the twin's database through the shared proxy.
func (w *Twin) Client() *Conn {
	w.T.Helper()
	return Client(w.T, w.Database)
}

// Node connects to the twin's database on one of the nodes, behind Shoal's back.
func (w *Twin) Node(i int) *Conn {
	w.T.Helper()
	return Connect(w.T, Nodes()[i], w.Database)
}

var (
	tableDDL    = regexp.MustCompile(`(?i)^(CREATE|ALTER) TABLE`)
	placement   = regexp.MustCompile(`(?i)\s+(PARTITION BY (KEY|HASH)\s*\([^)]*\)(\s+PARTITIONS \d+)?|BROADCAST)\s*$`)
	emptyAlter  = regexp.MustCompile(`(?i)^ALTER TABLE \S+$`)
	quoted      = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`")
	parentheses = regexp.MustCompile(`\([^()]*\)`)
	orderBy     = regexp.MustCompile(`(?i)\bORDER\s+BY\b`)
	writes      = regexp.MustCompile(`(?i)^(INSERT|REPLACE|UPDATE|DELETE|LOAD|CALL)`)
)

// Unsharded returns a statement as the plain MySQL gets it: without its placement clause.
func Unsharded(sql string) string {
	if !tableDDL.MatchString(sql) {
		return sql
	}
	sql = placement.ReplaceAllString(sql, "")
	if emptyAlter.MatchString(sql) {
		return "DO 0"
	}
	return sql
}

func isOrdered(sql string) bool {
	outer := quoted.ReplaceAllString(sql, "")
	for parentheses.MatchString(outer) {
		outer = parentheses.ReplaceAllString(outer, "")
	}
	return orderBy.MatchString(outer)
}

// Difference says how Shoal's answer differs from MySQL's, or returns "".
func Difference(sql string, got, want Answer) string {
	if got.Code() != want.Code() {
		return fmt.Sprintf("%s, but MySQL gives %s", Outcome(got), Outcome(want))
	}
	if g, w := Headings(got.Columns), Headings(want.Columns); !slices.Equal(g, w) {
		return fmt.Sprintf("columns %q, but MySQL gives %q", g, w)
	}
	if len(got.Rows) != len(want.Rows) {
		return fmt.Sprintf("%d rows, but MySQL gives %d", len(got.Rows), len(want.Rows))
	}
	if !isOrdered(sql) {
		got.Rows = slices.SortedFunc(slices.Values(got.Rows), slices.Compare)
		want.Rows = slices.SortedFunc(slices.Values(want.Rows), slices.Compare)
	}
	for i, row := range got.Rows {
		for j, field := range row {
			if !sameField(field, want.Rows[i][j], want.Columns[j]) {
				return fmt.Sprintf("row %.200q, but MySQL gives %.200q", row, want.Rows[i])
			}
		}
	}
	if g, w := Outcome(got), Outcome(want); got.Err == nil && writes.MatchString(sql) && g != w {
		return fmt.Sprintf("%s, but MySQL gives %s", g, w)
	}
	return ""
}

// Outcome sums up an answer: its error, its number of rows, or the fields of its OK packet.
func Outcome(a Answer) string {
	switch {
	case a.Err != nil:
		return a.Err.Error()
	case a.Columns != nil:
		return fmt.Sprintf("%d rows", len(a.Rows))
	}
	return fmt.Sprintf("OK (%d affected, insert id %d, warned %t)", a.OK.AffectedRows, a.OK.LastInsertID,
		a.OK.Warnings > 0)
}

// Headings returns the name and kind of each column.
func Headings(columns []wire.Column) []string {
	var list []string
	for _, column := range columns {
		list = append(list, column.Name+" "+kind(column))
	}
	return list
}

// kind groups the types that clients treat alike, among which MySQL's own choice depends on its plan.
func kind(column wire.Column) string {
	switch column.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG,
		mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_YEAR:
		return "integer"
	case mysql.MYSQL_TYPE_DECIMAL, mysql.MYSQL_TYPE_NEWDECIMAL:
		return "decimal"
	case mysql.MYSQL_TYPE_FLOAT, mysql.MYSQL_TYPE_DOUBLE:
		return "float"
	case mysql.MYSQL_TYPE_DATE, mysql.MYSQL_TYPE_NEWDATE:
		return "date"
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP:
		return "datetime"
	case mysql.MYSQL_TYPE_TIME:
		return "time"
	case mysql.MYSQL_TYPE_JSON:
		return "json"
	case mysql.MYSQL_TYPE_BIT:
		return "bit"
	}
	return "string"
}

// sameField lets floating-point numbers differ by as much as the order of a sum can make them.
func sameField(got, want string, column wire.Column) bool {
	if got == want || kind(column) != "float" {
		return got == want
	}
	g, gotErr := strconv.ParseFloat(got, 64)
	w, wantErr := strconv.ParseFloat(want, 64)
	return gotErr == nil && wantErr == nil && math.Abs(g-w) <= 1e-12*max(math.Abs(g), math.Abs(w))
}
