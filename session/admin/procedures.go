package admin

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// procedure is one that Shoal runs itself, as if it were in the database shoal.
type procedure struct {
	arguments int
	run       func(c *stmt.Context, request ddl.Request, arguments []string) (ddl.Result, error)
}

var procedures = map[string]procedure{
	"add_node":     {1, addNode},
	"alter_node":   {2, alterNode},
	"cancel_job":   {1, cancelJob},
	"drain_node":   {1, drainNode},
	"pause_job":    {1, pauseJob},
	"rebalance":    {0, rebalance},
	"resume_job":   {1, resumeJob},
	"throttle_job": {2, throttleJob},
}

// CallsOwnProcedure reports whether a statement calls a procedure of the database shoal.
func CallsOwnProcedure(c *stmt.Context) bool {
	if !c.Text.Is(0, "CALL") {
		return false
	}
	name, _, err := c.Input().TableName(1)
	return err == nil && c.Catalog.Snapshot().Fold(name).Database == schema.CatalogDatabase
}

// CallOwnProcedure answers a statement for which [CallsOwnProcedure] is true.
func CallOwnProcedure(c *stmt.Context, views *sysview.Views) error {
	name, next, _ := c.Input().TableName(1)
	switch strings.ToLower(name.Table) {
	case "advise":
		arguments, err := argumentsOf(c, 1)
		if err != nil {
			return err
		}
		return advise(c, views, arguments[0])
	case "adopt_accounts":
		return stmt.CommitsFirst(func(c *stmt.Context) error { return adoptAccounts(c, next) })(c)
	}
	return stmt.CommitsFirst(runJob)(c)
}

// runJob calls one of the procedures that change the cluster.
func runJob(c *stmt.Context) error {
	name, _, _ := c.Input().TableName(1)
	p, known := procedures[strings.ToLower(name.Table)]
	if !known {
		return sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "PROCEDURE %s does not exist", name)
	}
	if c.Txn.Locks.HasLockedTables() {
		return sqlerr.New(mysql.ER_LOCK_OR_ACTIVE_TRANSACTION,
			"Can't execute the given command because you have active locked tables or an active transaction")
	}
	arguments, err := argumentsOf(c, p.arguments)
	if err != nil {
		return err
	}
	result, err := p.run(c, ddl.Request{Input: c.Input(), Conns: c.AsClient(), Settings: c.Settings.Relay}, arguments)
	if err != nil {
		return err
	}
	return c.ReplyResult(result.Result)
}

// argumentsOf returns the arguments of a CALL, which must have a certain number of them.
func argumentsOf(c *stmt.Context, expected int) ([]string, error) {
	name, next, _ := c.Input().TableName(1)
	arguments, err := evaluateArguments(c, next)
	if err == nil && len(arguments) != expected {
		err = sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS,
			"Incorrect number of arguments for PROCEDURE %s; expected %d, got %d", name, expected, len(arguments))
	}
	return arguments, err
}

// evaluateArguments returns the values of the list that begins at a token, as UTF-8 text.
func evaluateArguments(c *stmt.Context, at int) (arguments []string, err error) {
	if end := len(c.Text.Tokens); at == end || c.Text.Is(at, "(", ")") && at+2 == end {
		return nil, nil
	}
	items, end, err := c.Input().List(at)
	if err != nil {
		return nil, err
	}
	if end < len(c.Text.Tokens) {
		return nil, c.Text.SyntaxError(end)
	}
	arguments = make([]string, len(items))
	for i, item := range items {
		arguments[i], err = evaluateArgument(c, item)
		if err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

// evaluateArgument asks a node only if it must, because an argument may hold a password that no log should get.
func evaluateArgument(c *stmt.Context, item lex.Span) (argument string, err error) {
	if value, ok := plainString(c, item); ok {
		return string(types.Transcode(value.Bytes, value.Type.Collation, types.Utf8mb4Default)), nil
	}
	if c.Input().HasQuery(item) {
		return "", sqlerr.Unsupported("a subquery in the arguments of a procedure of Shoal's")
	}
	c, err = c.WithSQL([]byte("SELECT CAST(CONVERT((" + c.Input().Source(item) + ") USING utf8mb4) AS BINARY) LIMIT 1"))
	if err == nil {
		c, err = c.InlineValues()
	}
	if err != nil {
		return "", err
	}
	err = c.AsShadow(func(c *stmt.Context) error {
		result, err := c.AsClient().FetchSecret(c.Ctx, shards.PrivilegeChecker, string(c.Text.SQL))
		if err != nil {
			return err
		}
		return result.Rows[0].Scan(&argument)
	})
	return argument, err
}

// plainString returns the value of an argument that is only a string, or a variable that holds one.
func plainString(c *stmt.Context, item lex.Span) (value types.Value, ok bool) {
	if item.To != item.From+1 {
		return value, false
	}
	value, tokens, err := c.SessionValueAt(item.From)
	if c.Text.Kind(item.From) == lex.String {
		tokens = 1
		value, err = c.Text.Value(item.From, c.Settings.Charsets)
	}
	return value, err == nil && tokens == 1 && !value.Null && value.Type.Kind == types.String
}

func addNode(c *stmt.Context, request ddl.Request, arguments []string) (ddl.Result, error) {
	node, err := shards.ParseNode(arguments[0])
	if err != nil {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to shoal.add_node: %v", err)
	}
	request.Shown = fmt.Sprintf("CALL shoal.add_node('mysql://%s@%s')", url.User(node.User), node.Address)
	return ddl.AddNode(c.Ctx, c.Services, request, node)
}

func alterNode(c *stmt.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
	node, err := shards.ParseNode(arguments[1])
	if err == nil && strings.Contains(arguments[0], "@") {
		err = errors.New("the first is the host:port of one of the node's servers")
	}
	if err != nil {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to shoal.alter_node: %v", err)
	}
	return ddl.Result{}, c.Locks.Configure(c.Ctx, func(change *mdl.Change) error {
		return change.AlterNode(c.Ctx, arguments[0], node)
	})
}

func drainNode(c *stmt.Context, request ddl.Request, arguments []string) (ddl.Result, error) {
	request.Shown = fmt.Sprintf("CALL shoal.drain_node('%s')", arguments[0])
	return ddl.DrainNode(c.Ctx, c.Services, request, arguments[0])
}

func rebalance(c *stmt.Context, request ddl.Request, _ []string) (ddl.Result, error) {
	return ddl.Rebalance(c.Ctx, c.Services, request)
}

func cancelJob(c *stmt.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
	return onJob("cancel_job", arguments[0], func(id int64) error { return jobs.Cancel(c.Ctx, c.Catalog, id) })
}

func pauseJob(c *stmt.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
	return onJob("pause_job", arguments[0], func(id int64) error { return jobs.SetPaused(c.Ctx, c.Catalog, id, true) })
}

func resumeJob(c *stmt.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
	return onJob("resume_job", arguments[0], func(id int64) error {
		return jobs.SetPaused(c.Ctx, c.Catalog, id, false)
	})
}

func throttleJob(c *stmt.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
	rate, err := strconv.ParseInt(arguments[1], 10, 64)
	if err != nil || rate < 0 {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS,
			"shoal.throttle_job takes a whole number of rows a second, or 0 for the limit of shoal_move_rate")
	}
	return onJob("throttle_job", arguments[0], func(id int64) error { return jobs.SetRate(c.Ctx, c.Catalog, id, rate) })
}

// onJob runs a procedure whose argument is a job's id.
func onJob(procedure, argument string, run func(id int64) error) (ddl.Result, error) {
	id, err := strconv.ParseInt(argument, 10, 64)
	if err != nil {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "shoal.%s takes an id from shoal.jobs", procedure)
	}
	return ddl.Result{}, run(id)
}
