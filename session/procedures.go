package session

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// ownProcedure is one that Shoal runs itself, as if it were in the database shoal.
type ownProcedure struct {
	arguments int
	run       func(s *Session, ctx context.Context, request ddl.Request, arguments []string) (ddl.Result, error)
}

var ownProcedures = map[string]ownProcedure{
	"add_node": {1, (*Session).addNode},
	"rebalance": {0, func(s *Session, ctx context.Context, request ddl.Request, _ []string) (ddl.Result, error) {
		return ddl.Rebalance(ctx, s.engine.Services, request)
	}},
	"drain_node": {
		1, func(s *Session, ctx context.Context, request ddl.Request, arguments []string) (ddl.Result, error) {
			request.Shown = fmt.Sprintf("CALL shoal.drain_node('%s')", arguments[0])
			return ddl.DrainNode(ctx, s.engine.Services, request, arguments[0])
		},
	},
	"cancel_job": {1, func(s *Session, ctx context.Context, _ ddl.Request, arguments []string) (ddl.Result, error) {
		id, err := strconv.ParseInt(arguments[0], 10, 64)
		if err != nil {
			return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "shoal.cancel_job takes an id from shoal.jobs")
		}
		return ddl.Result{}, ddl.Cancel(ctx, s.engine.Services, id)
	}},
}

func init() {
	keptVariables[ddl.RateVariable] = &keptVariable{values: []string{ddl.DefaultRate}, least: 1}
}

// callsOwn reports whether a statement calls a procedure of the database shoal.
func (s *Session) callsOwn(text *lex.Text) bool {
	if !text.Is(0, "CALL") {
		return false
	}
	name, _, err := s.statement(text).TableName(1)
	return err == nil && s.engine.Catalog.Snapshot().Fold(name).Database == schema.CatalogDatabase
}

func (s *Session) callOwn(ctx context.Context, text *lex.Text, out *wire.Client) error {
	st := s.statement(text)
	name, next, _ := st.TableName(1)
	procedure, known := ownProcedures[strings.ToLower(name.Table)]
	if !known {
		return sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "PROCEDURE %s does not exist", name)
	} else if s.holder.HasLockedTables() {
		return sqlerr.New(mysql.ER_LOCK_OR_ACTIVE_TRANSACTION,
			"Can't execute the given command because you have active locked tables or an active transaction")
	}
	arguments, err := s.argumentsOf(ctx, text, next)
	if err != nil {
		return err
	} else if len(arguments) != procedure.arguments {
		return sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS,
			"Incorrect number of arguments for PROCEDURE %s; expected %d, got %d", name, procedure.arguments,
			len(arguments))
	}
	result, err := procedure.run(s, ctx, ddl.Request{Input: st, Conns: s.conns, Settings: s.state.relay}, arguments)
	if err != nil {
		return err
	}
	return s.replyResult(out, result.Result)
}

// argumentsOf returns the values of the list that begins at a token.
func (s *Session) argumentsOf(ctx context.Context, text *lex.Text, at int) (arguments []string, err error) {
	if at == len(text.Tokens) || text.Is(at, "(", ")") && at+2 == len(text.Tokens) {
		return nil, nil
	}
	text, err = s.withClientValues(text)
	if err != nil {
		return nil, err
	}
	st := s.statement(text)
	items, end, err := st.List(at)
	if err != nil {
		return nil, err
	} else if end < len(st.Tokens) {
		return nil, st.SyntaxError(end)
	}
	for _, item := range items {
		if st.HasQuery(item) {
			return nil, sqlerr.Unsupported("a subquery in the arguments of a procedure of Shoal's")
		}
		err := s.asAccount(ctx, func() error {
			value, err := s.conns.Fetch(ctx, shards.Validator, "SELECT CAST(CONVERT(("+st.Source(item)+
				") USING utf8mb4) AS BINARY) LIMIT 1")
			if err == nil {
				arguments = append(arguments, string(value.Rows[0][0]))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return arguments, nil
}

func (s *Session) addNode(ctx context.Context, request ddl.Request, arguments []string) (ddl.Result, error) {
	node, err := shards.ParseNode(arguments[0])
	if err != nil {
		return ddl.Result{}, sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Incorrect arguments to shoal.add_node: %v", err)
	}
	request.Shown = fmt.Sprintf("CALL shoal.add_node('mysql://%s@%s')", url.User(node.User), node.Address)
	return ddl.AddNode(ctx, s.engine.Services, request, node)
}
