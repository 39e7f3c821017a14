package jobs

import (
	"context"
	"slices"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// OwnSettings print definitions in MySQL's plain dialect, and accept any definition or value that a node has printed.
var OwnSettings = rowcopy.Settings

// Executor sends a job's statements to the nodes, each with the client's settings or with [OwnSettings].
type Executor struct {
	Conns          *shards.Conns
	ClientSettings *shards.Settings
	// Count is the number of nodes in the catalog.
	Count int
}

// Only returns a list of the one node that serves a role.
func Only(target shards.Target) []int { return []int{target.Node()} }

// FirstNodes returns the indexes of the first count nodes.
func FirstNodes(count int) []int {
	nodes := make([]int, count)
	for i := range nodes {
		nodes[i] = i
	}
	return nodes
}

// All returns all nodes.
func (e *Executor) All() []int { return FirstNodes(e.Count) }

// Others returns all nodes but the metadata store, which runs a statement before they do.
func (e *Executor) Others() []int {
	return slices.DeleteFunc(e.All(), func(node int) bool { return node == shards.MetadataStore.Node() })
}

// Fenced runs f once no statement of an earlier job is running on any node. A job holds a lease on every node, and
// only one job holds the DDL lock, so any other holder of that lease has been replaced and can be killed. This is
// independent of the fence that shuts out an expelled proxy, since a proxy can lose the DDL lock and stay a member.
func (e *Executor) Fenced(ctx context.Context, f func() error) error {
	fence := lease.Named(e.Conns, "shoal.job")
	defer e.release(ctx, fence)
	if err := e.Seize(ctx, fence, e.All()); err != nil {
		return err
	}
	return f()
}

// Seize takes a lease on some nodes, and kills its earlier holders there.
func (e *Executor) Seize(ctx context.Context, l lease.Lease, nodes []int) error {
	e.Conns.Use(OwnSettings)
	return shards.Each(nodes, func(node int) error { return l.On(shards.On(node)).Seize(ctx) })
}

// release gives up a lease on all nodes.
func (e *Executor) release(ctx context.Context, l lease.Lease) {
	e.Conns.Use(OwnSettings)
	_ = shards.Each(e.All(), func(node int) error {
		l.On(shards.On(node)).Release(ctx)
		return nil
	})
}

// Send runs a step whether it is due or not, and returns the replies by node.
func (e *Executor) Send(ctx context.Context, step Step) ([]dml.Result, error) {
	if step.AsClient {
		return e.SendWith(ctx, e.ClientSettings, step)
	}
	return e.SendWith(ctx, OwnSettings.WithVariables(step.Variables), step)
}

// SendWith is like [Executor.Send], with other settings.
func (e *Executor) SendWith(ctx context.Context, settings *shards.Settings, step Step) ([]dml.Result, error) {
	e.Conns.Use(settings)
	defer e.Conns.TakeWarnings()
	replies := make([]dml.Result, e.Count)
	var first sync.Once
	run := func(node int) (err error) {
		defer first.Do(func() { failpoint.Reach("ddl.step") })
		replies[node], err = e.sendTo(ctx, shards.On(node), step)
		return err
	}
	if !step.InTurn {
		return replies, shards.Each(step.Nodes, run)
	}
	for _, node := range step.Nodes {
		if err := run(node); err != nil {
			return nil, err
		}
	}
	return replies, nil
}

func (e *Executor) sendTo(ctx context.Context, to shards.Target, step Step) (result dml.Result, err error) {
	run := e.Conns.Fetch
	if step.Copies {
		run = e.Conns.ExecAsCopy
	}
	reply, err := run(ctx, to, string(step.SQL))
	switch {
	case err == nil:
		result.OK = reply.OK
		if step.AsClient && reply.OK.Warnings > 0 {
			result.Warnings, err = e.Conns.ShowWarnings(ctx, to) // TakeWarnings would mix those of all nodes
		}
	case step.tolerates(err) && step.Otherwise != nil:
		_, err = e.Conns.Fetch(ctx, to, string(step.Otherwise))
	case step.tolerates(err):
		err = nil
	}
	return result, err
}

// Exec runs statements of Shoal's own in order, each on all the given nodes at once.
func (e *Executor) Exec(ctx context.Context, nodes []int, statements ...string) error {
	for _, sql := range statements {
		if _, err := e.Send(ctx, OwnStep(nodes, sql)); err != nil {
			return err
		}
	}
	return nil
}

// Forward runs a statement of the client's on the metadata store.
func (e *Executor) Forward(ctx context.Context, sql []byte) (dml.Result, error) {
	e.Conns.Use(e.ClientSettings)
	reply, err := e.Conns.Fetch(ctx, shards.MetadataStore, string(sql))
	failpoint.Reach("ddl.step")
	if err != nil {
		return dml.Result{}, err
	}
	return dml.Result{OK: reply.OK, Warnings: e.Conns.TakeWarnings()}, nil
}

// Query runs a query of Shoal's own, which is written and answered in UTF-8.
func (e *Executor) Query(ctx context.Context, on shards.Target, sql string) ([]shards.Row, error) {
	e.Conns.Use(OwnSettings)
	reply, err := e.Conns.Fetch(ctx, on, sql)
	if err != nil {
		return nil, err
	}
	e.Conns.TakeWarnings()
	return reply.Rows, nil
}

// IsRefusal reports whether an error is a node's answer. After any other error the statement may still have run.
func IsRefusal(err error) bool {
	return err != nil && !sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) &&
		!sqlerr.Is(err, mysql.ER_UNKNOWN_ERROR)
}

// FreezeClock fixes the client's timestamp, so that DEFAULT CURRENT_TIMESTAMP has one value on all nodes.
func (e *Executor) FreezeClock(ctx context.Context) error {
	if e.ClientSettings.Variable("timestamp") != "" {
		return nil
	}
	now, err := e.Query(ctx, shards.Validator, "SELECT @@timestamp")
	if err == nil {
		e.ClientSettings = e.ClientSettings.WithVariables(map[string]string{"timestamp": now[0].Text(0)})
	}
	return err
}
