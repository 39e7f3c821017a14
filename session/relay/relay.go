// Package relay has one node answer a statement, and copies its reply to the sink undecoded.
//
// The node of the single tables also runs some stored programs, which may read and change the session's user variables,
// temporary tables and named locks. That node is lent the variables, and is asked afterwards what changed.
package relay

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// WithVariables has the node of the single tables answer the statement. That node reads and assigns the user variables
// itself, and the session's other values are inlined.
func WithVariables(c *stmt.Context) error {
	text := c.Text
	var names []string
	for i := range text.Tokens {
		if text.Kind(i) == lex.UserVariable {
			names = append(names, strings.ToLower(text.Name(i)))
		}
	}
	inlined, err := c.InlineValuesExcept(func(i int) bool {
		return text.Kind(i) == lex.UserVariable || stmt.IsLockFunction(text, i)
	})
	if err != nil {
		return err
	}
	if len(names) == 0 && !text.Is(0, "CALL") {
		return To(inlined, shards.SingleTables)
	}
	return LendVariables(inlined, names, func() error { return To(inlined, shards.SingleTables) })
}

// To has a node answer the statement.
func To(c *stmt.Context, to shards.Target) error {
	if c.Programs.Interprets() {
		return sqlerr.Unsupported("the %s in this statement, which only a node can run", c.Programs.Routines[0])
	}
	if c.EngineOnly {
		return sqlerr.Unsupported("system tables or named locks in this statement, which only a node can run")
	}
	relayed, err := forward(c, to)
	if c.Txn.MayWrite() {
		if shards.IsLost(err) && !c.Txn.Open() {
			return txn.OutcomeUnknown(err)
		}
		if to.Node() == schema.SingleOwner {
			c.Conns.MarkWritten(to) // a trigger may have written, whatever the reply counts
		}
	}
	switch {
	case err != nil:
		return err
	case relayed.HasRows:
		c.Vars.RowCount, c.Vars.FoundRows = -1, relayed.Rows
	default:
		c.Vars.RowCount = int64(relayed.OK.AffectedRows)
		if id := relayed.OK.LastInsertID; id != 0 && wasGenerated(c, to, id) {
			c.Vars.SetLastInsertID(id)
		}
	}
	return nil
}

// forward sends the statement as a prepared one if it is one, and if the node has room for that.
func forward(c *stmt.Context, to shards.Target) (shards.Relayed, error) {
	conns := c.AsClient()
	out := shards.Output{
		Sink:         c.Sink,
		Status:       c.ReplyStatus(),
		Headings:     c.Headings,
		SingleResult: !c.IsNested && !c.Has(mysql.CLIENT_MULTI_RESULTS|mysql.CLIENT_MULTI_STATEMENTS),
	}
	if c.Binary == nil {
		return conns.Relay(c.Ctx, to, c.Text.SQL, out)
	}
	if execution, ok := c.Prepared.ForNode(c.Binary, c.Text.SQL); ok {
		prepared := out
		if !execution.Once {
			prepared.Headings = nil // the node has the client's own text
		}
		relayed, err := conns.RelayExecution(c.Ctx, to, execution, prepared)
		if !sqlerr.Is(err, mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED) {
			return relayed, err
		}
	}
	return conns.Relay(c.Ctx, to, c.Text.SQL, out)
}

// wasGenerated tells a generated id from one that the statement supplied, which a node reports alike. It resets the
// connection's own LAST_INSERT_ID() to zero, so that the next client does not see this one's.
func wasGenerated(c *stmt.Context, to shards.Target, id uint64) bool {
	var generated uint64
	const sql = "SELECT LAST_INSERT_ID(), LAST_INSERT_ID(0) LIMIT 1"
	return c.Conns.FetchRow(context.WithoutCancel(c.Ctx), to, sql, &generated) != nil || generated == id
}
