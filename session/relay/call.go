package relay

import (
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/session/stmt"
)

// Call has the node of the single tables answer a CALL.
func Call(c *stmt.Context) error {
	if _, err := c.Lock(mdl.Write); err != nil {
		return err
	}
	if c.Programs.OnNode.Writes {
		c.Txn.BeforeCall()
	}
	return WithPrograms(c, WithVariables)
}
