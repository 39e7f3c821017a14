package integration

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

// twin is Shoal beside one plain MySQL, each with a connection to a fresh database of the same name.
type twin struct {
	t            testing.TB
	database     string
	shoal, mysql *connection
}

func newTwin(t testing.TB) *twin {
	t.Helper()
	return newTwinAt(t, rig.proxy.address)
}

func newTwinAt(t testing.TB, proxy string) *twin {
	t.Helper()
	database := "test_" + strings.ToLower(rand.Text()[:10])
	side := func(address string) *connection {
		admin := connect(t, address, "")
		admin.exec("CREATE DATABASE " + database)
		t.Cleanup(func() { admin.exec("DROP DATABASE IF EXISTS " + database) })
		return connect(t, address, database)
	}
	return &twin{t: t, database: database, shoal: side(proxy), mysql: side(rig.reference)}
}

// check runs statements on both sides and reports each difference: in the error number, the columns'
// names and kinds, the rows, their order under ORDER BY, and a write's outcome. It returns Shoal's
// last answer.
func (w *twin) check(statements ...string) (got answer) {
	w.t.Helper()
	for _, sql := range statements {
		got = w.shoal.ask(sql)
		if fault := difference(sql, got, w.mysql.ask(unsharded(sql))); fault != "" {
			w.t.Errorf("%.400s\n    %.600s", sql, fault)
		}
	}
	return got
}

// refused checks that Shoal answers each statement with error 1235. MySQL is not asked.
func (w *twin) refused(statements ...string) {
	w.t.Helper()
	for _, sql := range statements {
		if got := w.shoal.ask(sql); got.code() != mysql.ER_NOT_SUPPORTED_YET {
			w.t.Errorf("%.400s\n    %s, but it should be refused", sql, outcome(got))
		}
	}
}

// node connects to the twin's database on one of the nodes, behind Shoal's back.
func (w *twin) node(i int) *connection {
	w.t.Helper()
	return connect(w.t, rig.nodes[i], w.database)
}

var (
	tableDDL    = regexp.MustCompile(`(?i)^(CREATE|ALTER) TABLE`)
	placement   = regexp.MustCompile(`(?i)\s+(PARTITION BY (KEY|HASH)\s*\([^)]*\)(\s+PARTITIONS \d+)?|BROADCAST)\s*$`)
	emptyAlter  = regexp.MustCompile(`(?i)^ALTER TABLE \S+$`)
	quoted      = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`[^`]*`")
	parentheses = regexp.MustCompile(`\([^()]*\)`)
	orderBy     = regexp.MustCompile(`(?i)\bORDER\s+BY\b`)
	writes      = regexp.MustCompile(`(?i)^(INSERT|REPLACE|UPDATE|DELETE|LOAD)`)
)

// unsharded returns a statement as the plain MySQL gets it: without its placement clause.
func unsharded(sql string) string {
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

// difference says how Shoal's answer differs from MySQL's, or returns "".
func difference(sql string, got, want answer) string {
	if got.code() != want.code() {
		return fmt.Sprintf("%s, but MySQL gives %s", outcome(got), outcome(want))
	}
	if g, w := headings(got.columns), headings(want.columns); !slices.Equal(g, w) {
		return fmt.Sprintf("columns %q, but MySQL gives %q", g, w)
	}
	if len(got.rows) != len(want.rows) {
		return fmt.Sprintf("%d rows, but MySQL gives %d", len(got.rows), len(want.rows))
	}
	if !isOrdered(sql) {
		got.rows = slices.SortedFunc(slices.Values(got.rows), slices.Compare)
		want.rows = slices.SortedFunc(slices.Values(want.rows), slices.Compare)
	}
	for i, row := range got.rows {
		for j, field := range row {
			if !sameField(field, want.rows[i][j], want.columns[j]) {
				return fmt.Sprintf("row %.200q, but MySQL gives %.200q", row, want.rows[i])
			}
		}
	}
	if g, w := outcome(got), outcome(want); got.err == nil && writes.MatchString(sql) && g != w {
		return fmt.Sprintf("%s, but MySQL gives %s", g, w)
	}
	return ""
}

func outcome(a answer) string {
	switch {
	case a.err != nil:
		return a.err.Error()
	case a.columns != nil:
		return fmt.Sprintf("%d rows", len(a.rows))
	}
	return fmt.Sprintf("OK (%d affected, insert id %d, warned %t)", a.ok.AffectedRows, a.ok.LastInsertID,
		a.ok.Warnings > 0)
}

func headings(columns []wire.Column) []string {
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
