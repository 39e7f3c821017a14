package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
)

// runAs handles RUN 'user' 'database' 'statement'. It runs the statement inside itself, and replies with one row for
// each collected row, warning or error, and a last one with its own account and database.
func runAs(c *stmt.Context) error {
	var collected stmt.Collector
	var diagnostics vars.Diagnostics
	diagnostics.Clear(c.Settings.MaxWarnings)
	failure := c.Run(stmt.Nested{
		Account:     accounts.Name{User: string(c.Text.Unquoted(1)), Host: "%"},
		Ctx:         c.Ctx,
		Settings:    c.Settings.WithDatabase(string(c.Text.Unquoted(2))),
		SQL:         c.Text.Unquoted(3),
		Sink:        &collected,
		Diagnostics: &diagnostics,
	})
	var lines []string
	for _, row := range collected.Last().Rows {
		lines = append(lines, string(bytes.Join(row, []byte(" "))))
	}
	for _, warning := range diagnostics.List() {
		lines = append(lines, fmt.Sprint("warning ", warning.Code))
	}
	if failure != nil {
		lines = append(lines, fmt.Sprint("error ", sqlerr.From(failure).Code))
	}
	lines = append(lines, c.Account.User+" in "+c.Database())
	err := c.Sink.WriteColumns([]wire.Column{{Name: "line", Type: mysql.MYSQL_TYPE_VAR_STRING}})
	for _, line := range lines {
		err = errors.Join(err, c.Sink.WriteRow(wire.AppendField(nil, []byte(line))))
	}
	return errors.Join(err, c.Sink.EndRows(0))
}

// startEngine returns an engine in this process, and a client of it in the database front.
// IDENTIFY 'query' gives a number for the query's plan as its affected rows.
func startEngine(t *testing.T) (engine *session.Engine, root *harness.Conn) {
	var planIDs sync.Map
	proxy := harness.StartInProcessProxy(t, 2, func(e *session.Engine) {
		engine = e
		e.Handle(runAs, "RUN")
		e.Handle(func(c *stmt.Context) error {
			query, err := c.WithSQL(c.Text.Unquoted(1))
			if err != nil {
				return err
			}
			plan, err := e.Planner.For(query)
			if err != nil {
				return err
			}
			id, _ := planIDs.LoadOrStore(plan, rand.Uint64())
			return c.ReplyOK(wire.OK{AffectedRows: id.(uint64)})
		}, "IDENTIFY")
	})
	root = harness.Connect(t, proxy.Address, "")
	root.Exec("CREATE DATABASE front", "CREATE DATABASE back", "USE front",
		"CREATE TABLE back.t (id INT PRIMARY KEY, v INT) PARTITION BY HASH (id)",
		"CREATE TABLE back.secret (id INT PRIMARY KEY)",
		"CREATE TABLE t (id INT PRIMARY KEY, v INT)",
		harness.InsertRows("back.t", 20, func(i int) string { return fmt.Sprint(100+i, ", 1") }),
		"CREATE USER clerk", "GRANT SELECT, INSERT, UPDATE ON back.t TO clerk")
	return engine, root
}

func TestAStatementRunsInsideAnotherUnderItsOwnAccountAndDatabase(t *testing.T) {
	t.Parallel()
	_, root := startEngine(t)
	check := func(sql string, want ...string) {
		t.Helper()
		got := slices.Concat(root.Rows("RUN 'clerk' 'back' '" + strings.ReplaceAll(sql, "'", "''") + "'")...)
		assert.Equal(t, append(want, "root in front"), got, sql)
	}
	check("SELECT CURRENT_USER(), DATABASE()", "clerk@% back")
	check("SELECT id, v FROM t WHERE id = 105", "105 1")
	check("SELECT COUNT(*), SUM(v) FROM t", "20 20")
	check("SELECT * FROM secret", "error 1142")
	check("SELECT * FROM front.t", "error 1142")
	check("SELECT v / 0 IS NULL FROM t WHERE id = 105", "1", "warning 1365")
	assert.Empty(t, root.Rows("SHOW WARNINGS"), "the inner statement's warnings are its own")

	root.Exec("BEGIN", "SET @step = 2")
	check("UPDATE t SET v = v + @step")
	check("INSERT INTO t VALUES (1, 1), (2, 1), (3, 1), (105, 1)", "error 1062")
	assert.Equal(t, "60", root.Value("SELECT SUM(v) FROM back.t"))
	root.Exec("ROLLBACK")
	assert.Equal(t, "20", root.Value("SELECT SUM(v) FROM back.t"))

	assert.Equal(t, [][]string{{"root@%", "front", "0"}}, root.Rows("SELECT CURRENT_USER(), DATABASE(), COUNT(*) FROM t"))
}

func TestNewStatisticsDiscardOnlyThePlansOfTheirTable(t *testing.T) {
	t.Parallel()
	_, root := startEngine(t)
	planID := func() uint64 { return root.Exec("IDENTIFY 'SELECT SUM(v) FROM back.t'").OK.AffectedRows }
	first := planID()
	root.Exec("ANALYZE TABLE back.secret")
	assert.Equal(t, first, planID())
	root.Exec("ANALYZE TABLE back.t")
	assert.NotEqual(t, first, planID())
}

// This test is not parallel, because the count of allocations is that of the whole process.
func TestARelayedStatementAllocatesNothing(t *testing.T) {
	engine, _ := startEngine(t)
	for _, user := range []string{"root", "clerk"} {
		t.Run(user, func(t *testing.T) { checkRelayAllocatesNothing(t, engine, user) })
	}
}

func checkRelayAllocatesNothing(t *testing.T, engine *session.Engine, user string) {
	var reply bytes.Buffer
	out := wire.NewClient(&reply, 0)
	out.Capabilities = mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_DEPRECATE_EOF
	s, err := engine.Open(t.Context(), registry.Login{
		ID: engine.Clients.NewConnectionID(), User: user, Account: accounts.Name{User: user, Host: "%"},
		Database: "back", Collation: types.Utf8mb4Default, Capabilities: out.Capabilities, Disconnect: func() {},
	})
	require.NoError(t, err)
	defer s.Close()

	query := []byte("SELECT CONCAT('found ', id) FROM t WHERE id = 105")
	s.Prepare([]byte("SELECT CONCAT('found ', id) FROM t WHERE id = ?"), out)
	// The statement id, no cursor, one iteration, no NULL, and the type and the value of a TINYINT.
	execute := []byte{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, mysql.MYSQL_TYPE_TINY, 0, 105}
	for name, run := range map[string]func(){
		"text":     func() { s.Query(query, out) },
		"prepared": func() { s.Execute(execute, out) },
	} {
		// The proxy's polling allocates now and then, so the least of many counts is the statement's own.
		allocations := math.Inf(1)
		for range 200 {
			allocations = min(allocations, testing.AllocsPerRun(1, func() {
				reply.Reset()
				out.Binary = false // as reading a command from a socket does
				run()
				err = out.Flush()
			}))
		}
		require.NoError(t, err)
		assert.Contains(t, reply.String(), "found 105", name)
		assert.Zero(t, allocations, name)
	}
}
