package session

import (
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
)

// call answers CALL. A stored procedure runs on the node of the single tables, provided that it needs no other.
func (e *Engine) call(c *stmt.Context) error {
	if admin.CallsOwnProcedure(c) {
		return stmt.CommitsFirst(admin.CallOwnProcedure)(c)
	}
	name, next, err := c.Input().TableName(1)
	if err != nil {
		return err
	}
	if c.MayReadShards(stmt.Tail(c.Text, next)) {
		return c.Refuse("a sharded table or a view in the arguments of CALL")
	}
	snapshot, err := c.Lock(mdl.Write)
	if err != nil {
		return err
	}
	if err := checkProcedure(c, snapshot, name); err != nil {
		return err
	}
	defer c.Conns.MarkWritten(shards.SingleTables)
	return e.relay.WithVariables(c)
}

// checkProcedure reads the procedure's body with Shoal's own privileges, since the caller may not be allowed to.
func checkProcedure(c *stmt.Context, snapshot *schema.Snapshot, name schema.Name) error {
	conns := c.Aside.NewConns()
	defer conns.Finish()
	return programs.CheckCall(c.Ctx, conns, c.Settings.Relay, snapshot, name)
}
