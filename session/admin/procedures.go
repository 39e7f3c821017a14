package admin

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// procedure is one that Shoal runs itself, as if it were in the database shoal.
type procedure struct {
	arguments int
	run       func(c *stmt.Context, request ddl.Request, arguments []string) (ddl.Result, error)
}

var procedures = map[string]procedure{
	"add_node":   {1, addNode},
	"cancel_job": {1, cancelJob},
	"drain_node": {1, drainNode},
	"rebalance":  {0, rebalance},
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
func CallOwnProcedure(c *stmt.Context) error {
	name, next, _ := c.Input().TableName(1)
	p, known := procedures[strings.ToLower(name.Table)]
	if !known {
		return sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "PROCEDURE %s does not exist", name)
	}
	if c.Txn.Locks.HasLockedTables() {
		return sqlerr.New(mysql.ER_LOCK_OR_ACTIVE_TRANSACTION,
			"Can't execute the given command because you have active locked tables or an active transaction")
	}
	arguments, err := evaluateArguments(c, next)
	if err != nil {
		return err
	}
	if len(arguments) != p.arguments {
		return sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS,
			"Incorrect number of arguments for PROCEDURE %s; expected %d, got %d", name, p.arguments, len(arguments))
	}
	result, err := p.run(c, ddl.Request{Input: c.Input(), Conns: c.AsClient(), Settings: c.Settings.Relay}, arguments)
	if err != nil {
		return err
	}
	return c.ReplyResult(result.Result)
}

// evaluateArguments returns the values of the list that begins at a token, as UTF-8 text.
func evaluateArguments(c *stmt.Context, at int) (arguments []string, err error) {
	if end := len(c.Text.Tokens); at == end || c.Text.Is(at, "(", ")") && at+2 == end {
		return nil, nil
	}
	c, err = c.InlineValues()
	if err != nil {
		return nil, err
	}
	input := c.Input()
	items, end, err := input.List(at)
	if err != nil {
		return nil, err
	}
	if end < len(input.Tokens) {
		return nil, input.SyntaxError(end)
	}
	arguments = make([]string, len(items))
	for i, item := range items {
		if input.HasQuery(item) {
			return nil, sqlerr.Unsupported("a subquery in the arguments of a procedure of Shoal's")
		}
		sql := "SELECT CAST(CONVERT((" + input.Source(item) + ") USING utf8mb4) AS BINARY) LIMIT 1"
		err := c.AsShadow(func(c *stmt.Context) error {
			return c.AsClient().FetchRow(c.Ctx, shards.PrivilegeChecker, sql, &arguments[i])
		})
		if err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

func addNode(c *stmt.Context, request ddl.Request, arguments []string) (ddl.Result, error) {
	node, err := shards.ParseNode(arguments[0])
	if err != nil {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to shoal.add_node: %v", err)
	}
	request.Shown = fmt.Sprintf("CALL shoal.add_node('mysql://%s@%s')", url.User(node.User), node.Address)
	return ddl.AddNode(c.Ctx, c.Services, request, node)
}

func drainNode(c *stmt.Context, request ddl.Request, arguments []string) (ddl.Result, error) {
	request.Shown = fmt.Sprintf("CALL shoal.drain_node('%s')", arguments[0])
	return ddl.DrainNode(c.Ctx, c.Services, request, arguments[0])
}

func rebalance(c *stmt.Context, request ddl.Request, _ []string) (ddl.Result, error) {
	return ddl.Rebalance(c.Ctx, c.Services, request)
}

func cancelJob(c *stmt.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
	id, err := strconv.ParseInt(arguments[0], 10, 64)
	if err != nil {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "shoal.cancel_job takes an id from shoal.jobs")
	}
	return ddl.Result{}, jobs.Cancel(c.Ctx, c.Catalog, id)
}
