package shards

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shoal-sql/shoal/shards/mariadb"
)

// A proxy marks its connections with its epoch. To be sure that one which may be paused or cut off does
// nothing more, another writes that epoch into a table on each node and kills the connections that
// bear it. A connection looks into that table after it is marked and before it is used.

// FenceTable creates the table of the epochs that may no longer connect to a node.
const FenceTable = "CREATE TABLE IF NOT EXISTS shoal.fenced_proxies (epoch BIGINT NOT NULL PRIMARY KEY) ENGINE = InnoDB"

var errFenced = errors.New("this proxy was out of touch with the home node, and must rejoin the cluster first")

// setupSQL is for a connection that is new or was reset.
func (l *link) setupSQL() []byte {
	if l.asGuest {
		return []byte("SET " + fixedAssignments + ",wait_timeout=10")
	}
	if l.conn.Server.MariaDB {
		return fmt.Appendf(nil, "SET %s,@shoal_epoch=%d", fixedAssignments, l.proxyEpoch)
	}
	// A prepared branch stays with its connection, as a node otherwise refuses temporary tables in a transaction.
	return fmt.Appendf(nil, "SET %s,xa_detach_on_prepare=0,@shoal_epoch=%d", fixedAssignments, l.proxyEpoch)
}

// fenceCheckSQL fails with error 1242 if the epoch is fenced. Epoch 0 never is.
func (l *link) fenceCheckSQL() []byte {
	if l.proxyEpoch == 0 {
		return []byte("DO 0")
	}
	check := fmt.Sprintf("(SELECT 1 FROM shoal.fenced_proxies WHERE epoch = %d UNION ALL SELECT 1)", l.proxyEpoch)
	if l.conn.Server.MariaDB {
		// There a lock is the mark, since others cannot see user variables, and DO would only warn.
		return []byte("BEGIN NOT ATOMIC DECLARE once INT; DO GET_LOCK(" + mariadb.EpochLock + ", 0); SET once = " +
			check + "; END")
	}
	return []byte("DO " + check)
}

// SetEpoch replaces all connections with ones that bear the epoch, those of the reserves too.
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

// Unfenced returns a reserve of one connection for each node that no fence keeps out.
func (c *Cluster) Unfenced() *Cluster {
	reserve := c.Reserve(1)
	reserve.SetEpoch(0)
	reserve.changing.Lock()
	defer reserve.changing.Unlock()
	reserve.unfenced = true
	return reserve
}

// Fence returns once the proxy with the given epoch has no connection to the node and can make none.
func (c *Conns) Fence(ctx context.Context, node int, epoch uint64) error {
	if _, err := c.Fetch(ctx, node,
		fmt.Sprintf("INSERT INTO shoal.fenced_proxies VALUES (%d) ON DUPLICATE KEY UPDATE epoch = epoch",
			epoch)); err != nil {
		return err
	}
	marked := `SELECT t.processlist_id FROM performance_schema.user_variables_by_thread v
		JOIN performance_schema.threads t USING (thread_id) WHERE v.variable_name = 'shoal_epoch' AND v.variable_value = '%d'`
	if c.cluster.IsMariaDB() {
		marked = "SELECT id FROM information_schema.processlist WHERE IS_USED_LOCK(CONCAT('shoal.epoch.%d.', id))"
	}
	for {
		left, err := c.Fetch(ctx, node, fmt.Sprintf(marked, epoch))
		if err != nil || len(left.Rows) == 0 {
			return err
		}
		for _, row := range left.Rows {
			_, _ = c.Fetch(ctx, node, fmt.Sprintf("KILL %s", row[0])) // it may have gone by itself
		}
		time.Sleep(10 * time.Millisecond)
	}
}
