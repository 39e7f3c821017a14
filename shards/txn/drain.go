package txn

import (
	"context"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// AwaitRecovery returns once no node has a prepared branch. The caller must keep new commits from beginning.
func (c *Coordinator) AwaitRecovery(ctx context.Context) error {
	answered := time.Now()
	return poll.Until(ctx, poll.Every(50*time.Millisecond), func() (bool, error) {
		prepared, complete := c.listPrepared(ctx)
		switch {
		case complete:
			answered = time.Now()
		case time.Since(answered) > stallLimit:
			return false, sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
				"A node does not answer, so Shoal cannot tell whether a commit is in doubt: see shoal.nodes")
		}
		return complete && len(prepared) == 0, nil
	})
}
