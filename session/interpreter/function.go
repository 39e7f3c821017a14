package interpreter

import (
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/write"
	"github.com/shoal-sql/shoal/shards"
)

// CallFunction implements [stmt.Interpreter].
func (in *Interpreter) CallFunction(
	c *stmt.Context, call *functions.Stored, args []types.Value,
) (_ types.Value, err error) {
	defer c.AsEngine()
	f, err := in.functionFrame(c, call, len(args))
	if err != nil {
		return types.Value{}, err
	}
	// The arguments are converted under the caller's settings, and their warnings are the caller's.
	caller := &frame{Interpreter: in, c: c, invocation: c.Invocation, conditions: c.Diagnostics}
	for i := 0; i < len(args) && err == nil; i++ {
		if args[i].Type.Kind == types.JSON && len(types.ReformattedJSONNumbers(args[i].Bytes)) > 0 {
			return types.Value{}, sqlerr.Unsupported("JSON that holds a DECIMAL such as 1.50 as the argument of the %s",
				f.invocation.Program)
		}
		var v value
		v, err = queriedValue(args[i])
		if err == nil {
			err = caller.store(&f.variables[i], v)
		}
	}
	if err == nil {
		err = f.runInStatement()
	}
	switch result := f.variables[f.program.Result.Slot].value; {
	case err == nil:
		return types.Value{}, sqlerr.New(mysql.ER_SP_NORETURNEND, "FUNCTION %s ended without RETURN", call.Name)
	case !errors.Is(err, errReturned):
		return types.Value{}, err
	case call.Through != "" && !result.Null:
		return documentThrough(c, call.Through, result)
	default:
		return result.Value, nil
	}
}

func (in *Interpreter) functionFrame(c *stmt.Context, call *functions.Stored, args int) (_ *frame, err error) {
	d := c.Programs.Function(c.Catalog.Snapshot(), schema.Name{Database: call.Database, Table: call.Name})
	if d == nil {
		return nil, sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "FUNCTION %s.%s does not exist", call.Database, call.Name)
	}
	if depth(c.Invocation, d) > 0 {
		return nil, sqlerr.New(mysql.ER_SP_NO_RECURSION, "Recursive stored functions and triggers are not allowed.")
	}
	caller := c.Account
	if call.Invoker != "" {
		caller, err = c.Directory.AccountOfDefiner(c.Ctx, call.Invoker)
	}
	if err != nil {
		return nil, err
	}
	f, err := in.subStatementFrame(c, d, caller)
	if err != nil {
		return nil, err
	}
	if expected := len(f.program.Parameters); args != expected {
		return nil, sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS,
			"Incorrect number of arguments for FUNCTION %s; expected %d, got %d", d.Name, expected, args)
	}
	into, isExpression := c.Sink.(*write.Values)
	f.invocation.InQuery = c.Programs.IsQuery && !c.Programs.Interpreted.Writes && (!isExpression || !into.Locks) &&
		(!c.IsSubStatement() || c.Invocation.InQuery)
	return f, nil
}

// documentThrough has a node apply [functions.Stored.Through] to a document.
func documentThrough(c *stmt.Context, through string, document value) (types.Value, error) {
	sql := fmt.Sprintf("SELECT /*+ NO_MERGE(results) SET_VAR(%s) */ %s FROM (SELECT %s AS result) results",
		exactjson.Depth, through, document.exact)
	err := c.AsEngine().FetchRow(c.Ctx, shards.Validator, sql, &document.Bytes)
	if err == nil && len(document.Bytes) == 0 {
		err = types.ErrOpaqueJSON
	}
	return document.Value, err
}
