package registry

import (
	"context"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// GoOnAfterDeadlock returns the context of the running command. It makes a new one if a deadlock has cancelled that,
// because a deadlock ends only one statement.
func (c *Client) GoOnAfterDeadlock() context.Context {
	c.mu.Lock()
	command := c.command
	c.mu.Unlock()
	if command.Err() != nil && sqlerr.Is(context.Cause(command), mysql.ER_LOCK_DEADLOCK) {
		return c.BeginCommand()
	}
	return command
}
