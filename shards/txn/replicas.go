package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/segment"
	"github.com/shoal-sql/shoal/shards/window"
)

// A replica serves a query only from a state that its primary has had while the query ran. So a client cannot tell the
// two apart, and no session needs to remember what it has written or seen. A view is opened in three steps:
//
//  1. Ask the primary for its position.
//  2. Have the replica wait until it has reached that, open a snapshot, and tell its own position.
//  3. If the replica was ahead, wait until the primary has committed as much.
//
// For several nodes, the first two steps run within a read window, so the snapshots cut no transaction. A node whose
// replicas are unfit takes part with its primary.

const (
	// catchUpLimit is how long a read waits for a replica, and windowLimit how long it may hold up commits meanwhile.
	catchUpLimit, windowLimit = 200 * time.Millisecond, 50 * time.Millisecond
	// viewLimit bounds all steps together, since a replica may hang.
	viewLimit = time.Second
	// windowBackOff is how long reads of several nodes go to the primaries after a window has been held in vain.
	windowBackOff = time.Second
)

// replicaView is one state of some nodes, on connections of its own.
type replicaView struct {
	conns *shards.Conns
	// nodes is empty while no view is open. replicas has those of them that a replica serves.
	nodes, replicas []int
	// lasting says that it is the snapshot of the open transaction. takenAt and history are then as in a snapshot.
	lasting bool
	takenAt window.Time
	history *History
	// needsPrimary says that a transaction of this client's has failed because its snapshot was on replicas.
	needsPrimary bool
}

// Prelude implements [shards.Transaction].
func (*replicaView) Prelude(statements []string, _ int, _ *shards.Settings) []string {
	return statements
}

// Pipelines implements [shards.Transaction].
func (*replicaView) Pipelines(int) bool { return true }

// IsLasting implements [shards.Transaction].
func (v *replicaView) IsLasting() bool { return v.lasting }

// Segments implements [shards.Transaction].
func (*replicaView) Segments() *segment.Numbering { return nil }

// ReadFromReplicas returns connections on which a plain query sees the state that it must, or nil if it must use the
// client's own. Only the nodes and the history of the read count. [Tx.EndReplicaRead] must follow, unless it is nil.
func (t *Tx) ReadFromReplicas(ctx context.Context, r Read, settings *shards.Settings) *shards.Conns {
	v, nodes := &t.onReplicas, r.Nodes
	lasts := t.open && t.options.Isolation == RepeatableRead
	switch {
	case v.lasting && !slices.ContainsFunc(nodes, func(node int) bool { return !slices.Contains(v.nodes, node) }):
		return v.conns
	case v.lasting, t.open && (!t.options.ReadOnly || t.forStatement || t.options.Isolation == Serializable):
		return nil
	case lasts && (t.hasSnapshot() || v.needsPrimary || r.History != nil && r.History.needsPrimary.Load()):
		return nil
	case lasts:
		nodes = slices.DeleteFunc(t.coordinator.cluster.All(), func(node int) bool {
			return t.coordinator.cluster.IsDown(node) && !slices.Contains(r.Nodes, node)
		})
	}
	if len(nodes) == 0 || len(nodes) > 1 && time.Now().UnixNano() < t.coordinator.backOffUntil.Load() {
		return nil
	}
	if v.conns == nil {
		v.conns = t.coordinator.cluster.NewConns().FailFast()
	}
	v.lasting, v.history = lasts, r.History
	v.conns.Use(settings)
	v.conns.Begin(v)
	ctx, cancel := context.WithTimeout(ctx, viewLimit)
	defer cancel()
	if v.open(ctx, t.coordinator, nodes) != nil {
		v.close()
		return nil
	}
	return v.conns
}

// EndReplicaRead ends the query on those connections. It reports whether the query could run again on the primaries.
func (t *Tx) EndReplicaRead() (mayRepeat bool) {
	v := &t.onReplicas
	if v.lasting {
		v.conns.Finish()
		return false
	}
	v.close()
	return true
}

// ErrReplicaLost rolls back a transaction whose snapshot was on a server that has failed.
var ErrReplicaLost = sqlerr.New(mysql.ER_LOCK_DEADLOCK,
	"A server that had this transaction's snapshot has failed; try restarting transaction")

var errBehind = errors.New("no replica has caught up")

func (v *replicaView) open(ctx context.Context, c *Coordinator, nodes []int) error {
	for _, node := range nodes {
		if v.conns.ChooseReplica(node) {
			v.replicas = append(v.replicas, node)
		}
	}
	if len(v.replicas) == 0 {
		return errBehind
	}
	ahead := make([]position, slices.Max(nodes)+1)
	open := v.openSeveral
	if len(nodes) == 1 {
		open = v.openOne
	}
	if err := open(ctx, c, nodes, ahead); err != nil {
		return err
	}
	err := shards.Each(v.replicas, func(node int) error { return c.awaitPrimary(ctx, node, ahead[node]) })
	if err != nil || len(nodes) > 1 {
		return err
	}
	return c.windows.Commits(nodes...).Await(ctx, nodes...) // it may have seen one that is still under way
}

// openOne first waits for the commits that may already be visible on other nodes.
func (v *replicaView) openOne(ctx context.Context, c *Coordinator, nodes []int, ahead []position) (err error) {
	var request window.Request
	if err := c.windows.Enter(ctx, &request, window.Read, nodes[0]); err != nil {
		return err
	}
	c.windows.Leave(&request)
	v.nodes, v.takenAt = append(v.nodes, nodes[0]), c.windows.Now()
	ahead[nodes[0]], err = v.catchUp(ctx, c, nodes[0], catchUpLimit, openReplicaView)
	if errors.Is(err, errBehind) {
		v.conns.PassOver(nodes[0])
		v.nodes = v.nodes[:0]
	}
	return err
}

// openSeveral lets the replicas catch up before it opens the window, which then has little to wait for.
func (v *replicaView) openSeveral(ctx context.Context, c *Coordinator, nodes []int, ahead []position) error {
	behind := make([]bool, len(ahead))
	err := shards.Each(nodes, func(node int) error {
		if slices.Contains(v.replicas, node) {
			_, err := v.catchUp(ctx, c, node, catchUpLimit, nil)
			if !errors.Is(err, errBehind) {
				return err
			}
			behind[node] = true
			v.conns.PassOver(node)
		}
		return v.conns.Pin(ctx, shards.On(node))
	})
	v.replicas = slices.DeleteFunc(v.replicas, func(node int) bool { return behind[node] })
	if err != nil || len(v.replicas) == 0 {
		return cmp.Or(err, errBehind)
	}
	w, err := c.windows.Open(ctx, window.Spec{Kind: window.Read, Nodes: nodes})
	if err != nil {
		return err
	}
	v.nodes, v.takenAt = append(v.nodes, nodes...), c.windows.Now()
	inTime, err := within(w, windowLimit, func() error {
		return shards.Each(nodes, func(node int) (err error) {
			if slices.Contains(v.replicas, node) {
				ahead[node], err = v.catchUp(ctx, c, node, windowLimit, openReplicaView)
			} else {
				_, err = v.run(ctx, node, openReplicaView[:2])
			}
			return err
		})
	})
	if !inTime {
		c.backOffUntil.Store(time.Now().Add(windowBackOff).UnixNano())
		return errBehind
	}
	return err
}

// openReplicaView opens a snapshot, and then gives a position that has all of it.
var openReplicaView = []string{
	"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT", selectPosition,
}

// catchUp has a node's replica reach the primary's position, and then run some statements. It returns the position that
// the last of those gives, if the primary was not known to have committed all of that. Any failure of the replica's is
// errBehind.
func (v *replicaView) catchUp(
	ctx context.Context, c *Coordinator, node int, limit time.Duration, then []string,
) (ahead position, err error) {
	primary, err := c.primaryPosition(ctx, node)
	if err != nil {
		return ahead, err
	}
	wait := fmt.Sprintf("SELECT CAST(WAIT_FOR_EXECUTED_GTID_SET(%s, %g) AS BINARY) LIMIT 1",
		types.TextSQL(primary.reached.String()), limit.Seconds())
	replies, err := v.run(ctx, node, append([]string{wait}, then...))
	if err != nil || replies[0].Rows[0].Text(0) != "0" {
		return ahead, errBehind
	}
	if then == nil {
		return ahead, nil
	}
	replica, err := positionOf(replies[len(then)].Rows[0])
	if err != nil || primary.committed.Contain(replica.reached) {
		return ahead, err
	}
	return replica, nil
}

func (v *replicaView) run(ctx context.Context, node int, texts []string) (replies []shards.Reply, err error) {
	statements := make([]shards.Statement, len(texts))
	for i, sql := range texts {
		statements[i].SQL = sql
	}
	replies = v.conns.Run(ctx, shards.On(node), statements...)
	for _, reply := range replies {
		err = cmp.Or(err, reply.Err)
	}
	return replies, err
}

// awaitPrimary returns once a node's primary has committed all that a replica may show. The position may be zero.
func (c *Coordinator) awaitPrimary(ctx context.Context, node int, replica position) error {
	if replica.reached == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	interval := poll.Interval{First: 200 * time.Microsecond, Longest: catchUpLimit / 8}
	return poll.Until(ctx, interval, func() (bool, error) {
		primary, err := c.primaryPosition(ctx, node)
		return err == nil && primary.committed.Contain(replica.reached), err
	})
}

// close ends the view, if one is open, and gives its connections back.
func (v *replicaView) close() {
	if v.conns == nil {
		return
	}
	v.conns.CloseStreams()
	for _, node := range v.nodes {
		v.conns.EndSoon(shards.On(node), "COMMIT AND NO CHAIN NO RELEASE")
	}
	v.conns.End()
	v.conns.Finish()
	v.conns.LeaveReplicas()
	v.nodes, v.replicas, v.lasting = v.nodes[:0], v.replicas[:0], false
}

// keepToPrimaries is called when a query that only the primaries can answer finds them changed since the view was
// opened. The transaction's next attempt then has its snapshot there.
func (v *replicaView) keepToPrimaries() {
	if v.lasting {
		v.needsPrimary = true
		if v.history != nil {
			v.history.needsPrimary.Store(true)
		}
	}
}
