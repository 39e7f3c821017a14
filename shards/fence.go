package shards

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
)

// Fencing shuts out a proxy that may only be paused or cut off, without relying on clocks.
//
// Invariant: once [Conns.Fence] has returned, no statement of the fenced epoch runs on that node.
//
// An epoch is the number under which a proxy has joined the cluster. Every connection tags itself with its proxy's
// epoch, and then checks shoal.fenced_proxies before its first use. Fence inserts the epoch into that table, and then
// kills the tagged connections. So a connection either finds the row or is found by its tag.
//
// The tag is the variable that setupSQL sets or, where other connections cannot see that, a named lock that the
// dialect's FenceCheck takes.

// FenceTable is the definition of the table of the epochs that may no longer connect to a node.
const FenceTable = "CREATE TABLE IF NOT EXISTS shoal.fenced_proxies (epoch BIGINT NOT NULL PRIMARY KEY) ENGINE = InnoDB"

var errFenced = errors.New("this proxy was out of touch with the home node, and must rejoin the cluster first")

// fenceCheckSQL returns a statement that fails if the epoch is fenced: its scalar subquery then has two rows, which is
// ER_SUBQUERY_NO_1_ROW. Epoch 0 is never fenced.
func (n *nodeSession) fenceCheckSQL() []byte {
	if n.proxyEpoch == 0 {
		return []byte("DO 0")
	}
	check := fmt.Sprintf("(SELECT 1 FROM shoal.fenced_proxies WHERE epoch = %d UNION ALL SELECT 1)", n.proxyEpoch)
	return fmt.Appendf(nil, n.conn.Server.Dialect.Queries().FenceCheck, check)
}

// SetEpoch replaces all connections, those of the reserves too, with ones that are tagged with the epoch.
func (c *Cluster) SetEpoch(epoch uint64) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.unfenced {
		return
	}
	c.epoch = epoch
	c.setMembers(c.Nodes())
	for _, reserve := range c.reserves {
		reserve.SetEpoch(epoch)
	}
}

// Fence returns once the proxy with the given epoch has no connection to the node and can make none.
func (c *Conns) Fence(ctx context.Context, to Target, epoch uint64) error {
	insert := fmt.Sprintf("INSERT INTO shoal.fenced_proxies VALUES (%d) ON DUPLICATE KEY UPDATE epoch = epoch", epoch)
	if _, err := c.Fetch(ctx, to, insert); err != nil {
		return err
	}
	return poll.Until(ctx, poll.Every(10*time.Millisecond), func() (bool, error) {
		tagged, err := c.Fetch(ctx, to, fmt.Sprintf(c.Dialect().Queries().ConnectionsOfEpoch, epoch))
		if err != nil {
			return false, err
		}
		for _, row := range tagged.Rows {
			_, _ = c.Fetch(ctx, to, "KILL "+row.Text(0)) // the connection may have ended by itself
		}
		return len(tagged.Rows) == 0, nil
	})
}
