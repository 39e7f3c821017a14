package session

import (
	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/session/stmt"
)

// call answers CALL. A stored procedure runs on the node of the single tables, provided that it needs no other.
func (e *Engine) call(c *stmt.Context) error {
	if admin.CallsOwnProcedure(c) {
		return stmt.CommitsFirst(admin.CallOwnProcedure)(c)
	}
	_, next, err := c.Input().TableName(1)
	if err != nil {
		return err
	}
	if c.MayReadShards(stmt.Tail(c.Text, next)) {
		return c.Refuse("a sharded table or a view in the arguments of CALL")
	}
	return e.relay.Call(c)
}
