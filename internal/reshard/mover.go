package reshard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/shards"
)

// moveKind is what differs between the kinds of move.
type moveKind interface {
	// begin prepares the targets and returns what must be copied. It runs each time that the copying starts.
	begin(ctx context.Context, m *mover) ([]*rowcopy.Transfer, error)
	// cutOver makes clients use the copies, after [cutOverAttempts.pauseAndComplete]. j holds the DDL lock.
	cutOver(ctx context.Context, j *jobs.Job, c *cutOverAttempts) error
	// cleanUp deletes the originals or, if the move is being undone, the copies. Then it ends the job.
	cleanUp(ctx context.Context, m *mover) error
}

// kindOf returns the kind of move that a plan is for, and the servers that it works on which are not nodes.
func kindOf(plan *jobs.Plan) (moveKind, []catalog.StoredNode) {
	switch {
	case plan.Repartition != nil:
		return repartition{plan.Repartition}, nil
	case plan.AddNode != nil:
		return addNode{plan.AddNode}, []catalog.StoredNode{plan.AddNode.Node}
	case plan.Rebalance.Removed != nil:
		return rebalance{plan.Rebalance}, []catalog.StoredNode{*plan.Rebalance.Removed}
	}
	return rebalance{plan.Rebalance}, nil
}

// mover runs one phase of a move.
type mover struct {
	services *services.Services
	// job is the move as it was stored when the phase began. It has no DDL lock, and its connections hold the lease.
	job   *jobs.Job
	kind  moveKind
	lease lease.Lease
	// cluster has the nodes, and after them any server that is joining or has left.
	cluster  *shards.Cluster
	readers  *shards.Conns
	applier  *rowcopy.Applier
	progress *progress
	pace     *pace
}

// moveLease is held by the proxy that runs a move.
func moveLease(conns *shards.Conns, id int64) lease.Lease {
	return lease.Named(conns, fmt.Sprint("shoal.move.", id))
}

// Adopt runs a move in the background, unless a proxy is running it already.
func Adopt(ctx context.Context, s *services.Services, id int64) {
	conns := s.Catalog.NewConns()
	defer conns.Finish()
	if free, err := moveLease(conns, id).IsFree(ctx); err == nil && free {
		go run(ctx, s, id)
	}
}

// run takes a move as far as it can, unless another mover has the lease.
func run(ctx context.Context, s *services.Services, id int64) {
	for {
		more, err := runPhase(ctx, s, id)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a job cannot go on for now", "job", id, "error", err)
			_ = jobs.NoteDelay(ctx, s.Catalog, id, err) // the log has it anyway
		}
		if err != nil || !more {
			return
		}
	}
}

// runPhase takes a move through its present phase, and reports whether another may follow.
func runPhase(ctx context.Context, s *services.Services, id int64) (more bool, err error) {
	j, err := load(ctx, s, id)
	if j == nil {
		return false, err
	}
	m := newMover(s, j)
	defer m.close()
	if acquired, err := m.lease.TryAcquire(ctx); !acquired {
		return false, err
	}
	defer m.lease.Release(ctx)
	defer m.applier.Close()
	// The last holder of the lease may have advanced the job, or changed the list of nodes, since it was loaded.
	now, err := load(ctx, s, id)
	if now == nil || now.Phase() != j.Phase() || now.Nodes.Count != j.Nodes.Count {
		return err == nil, err
	}
	if j.Phase() != jobs.Copying {
		if err := m.pace.awaitResumed(ctx); err != nil {
			return false, err
		}
		return false, m.kind.cleanUp(ctx, m)
	}
	return true, m.copyOrUndo(ctx)
}

// load returns a job as it is stored, or nil if it is not in a phase of a move.
func load(ctx context.Context, s *services.Services, id int64) (*jobs.Job, error) {
	unfinished, err := jobs.ListUnfinished(ctx, s.Catalog)
	at := slices.IndexFunc(unfinished, func(r *jobs.Record) bool { return r.ID == id && r.Phase.IsMoving() })
	if at < 0 {
		return nil, err
	}
	// The snapshot's list of nodes must be no older than the plan, which refers to nodes by index.
	if err := s.Locks.Refresh(ctx); err != nil {
		return nil, err
	}
	return jobs.Restore(s, s.Catalog.Snapshot(), unfinished[at])
}

func newMover(s *services.Services, j *jobs.Job) *mover {
	const connections = 4 // for reading, for writing, for the cut-over, and one to spare
	kind, stored := kindOf(&j.Plan)
	var outsiders []shards.Node
	for _, node := range stored {
		// If the password is damaged, the server refuses the login, which the job reports.
		outsider, _ := s.Catalog.OpenNode(node)
		outsiders = append(outsiders, outsider)
	}
	cluster := s.Catalog.NewCluster(connections, outsiders...)
	readers, writers := cluster.NewConns(), cluster.NewConns()
	writers.Use(jobs.OwnSettings)
	j.Nodes.Conns = writers
	applier := rowcopy.NewApplier(readers, writers, cluster.Size(), j.Nodes.ClientSettings)
	progress := &progress{catalog: s.Catalog, job: j.ID(), estimate: applier.Estimate}
	progress.pass.Stage = string(j.Phase())
	pace := &pace{job: j, progress: progress}
	applier.Rate, applier.Rest, applier.OnProgress = pace.rate, pace.rest, progress.count
	return &mover{
		services: s, job: j, kind: kind, lease: moveLease(writers, j.ID()),
		cluster: cluster, readers: readers, applier: applier, progress: progress, pace: pace,
	}
}

func (m *mover) close() {
	m.job.Nodes.Conns.Close()
	m.readers.Close()
	m.cluster.Close()
}

// stopPredecessors kills whatever an earlier mover may still be running on some nodes, by seizing the move's lease
// there too.
func (m *mover) stopPredecessors(ctx context.Context, nodes []int) error {
	alreadyHeld := func(node int) bool { return node == shards.LockService.Node() }
	return m.job.Nodes.Seize(ctx, m.lease, slices.DeleteFunc(nodes, alreadyHeld))
}

// underDDLLock runs f with the job as it is stored now. It fails if this mover has been replaced.
func (m *mover) underDDLLock(ctx context.Context, f func(*jobs.Job) error) error {
	return m.services.Locks.Change(ctx, func(change *mdl.Change) error {
		if err := m.lease.Check(ctx); err != nil {
			return err
		}
		unfinished, err := jobs.Unfinished(ctx, change.Store())
		at := slices.IndexFunc(unfinished, func(r *jobs.Record) bool {
			return r.ID == m.job.ID() && r.Phase == m.job.Phase()
		})
		if at < 0 {
			return errors.Join(err, errors.New("the job has gone on to another phase"))
		}
		j, err := jobs.Restore(m.services, change.Snapshot(), unfinished[at])
		if err != nil {
			return err
		}
		j.Change, j.Nodes.Conns = change, m.cluster.NewConns()
		defer j.Nodes.Conns.Close()
		return f(j)
	})
}

// end ends a move that has been cleaned up.
func (m *mover) end(ctx context.Context) error {
	return m.underDDLLock(ctx, func(j *jobs.Job) error { return j.End(ctx, outcome(j)) })
}

// outcome returns the phase in which a move ends once it has been cleaned up.
func outcome(j *jobs.Job) jobs.Phase {
	if j.Phase() == jobs.Undoing {
		return jobs.Undone
	}
	return jobs.Done
}
