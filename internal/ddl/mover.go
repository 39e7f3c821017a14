package ddl

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/lease"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// A move is a job that copies rows while they are in use. It is the cluster's one change only for a
// moment now and then, and any proxy can take it over.
type course interface {
	// begin sets the stage, as often as the move is taken up, and returns what must be copied.
	begin(ctx context.Context, m *mover) ([]*rowcopy.Flow, error)
	// cutOver puts the copies to use. Once pause has returned they are complete, and all clients wait.
	cutOver(ctx context.Context, j *job, pause func() error) error
	// tidy removes the originals or, if the move is being undone, the copies. Then it ends the job.
	tidy(ctx context.Context, m *mover) error
}

// course returns the kind of move that a plan is for, or nil.
func (p *plan) course() course {
	switch {
	case p.Reshaping != nil:
		return p.Reshaping
	case p.Rebalancing != nil:
		return p.Rebalancing
	case p.Joining != nil:
		return p.Joining
	}
	return nil
}

// isMoving reports whether a job is in a phase that needs a mover.
func isMoving(stored *jobs.Job) bool {
	return slices.Contains([]string{copying, cleaning, undoing}, stored.Phase)
}

// mover carries a move on. Its job has no change, and its connections hold the move's lock.
type mover struct {
	*job
	lease   lease.Lease
	cluster *shards.Cluster
	readers *shards.Conns
	mirror  *rowcopy.Mirror
	gauge
	// doubts counts the cut-overs that failed for changes which the logs did not name, to the elusive flows.
	doubts  int
	elusive []*rowcopy.Flow
}

// moveLease is held by the proxy that runs a move.
func moveLease(conns *shards.Conns, id int64) lease.Lease {
	return lease.Named(conns, fmt.Sprint("shoal.move.", id))
}

// isUnattended reports whether no proxy is running a move.
func isUnattended(ctx context.Context, c *services.Services, id int64) bool {
	conns := c.Catalog.NewConns()
	defer conns.Finish()
	free, err := moveLease(conns, id).IsFree(ctx)
	return err == nil && free
}

// carry takes a move as far as it can, unless someone else is at it.
func carry(ctx context.Context, c *services.Services, id int64) {
	for more := true; more; {
		var err error
		more, err = carryOnePhase(ctx, c, id)
		if err != nil && ctx.Err() == nil {
			slog.Warn("a job cannot go on for now", "job", id, "error", err)
			_ = jobs.NoteDelay(ctx, c.Catalog, id, err) // the log has it anyway
			return
		}
	}
}

func carryOnePhase(ctx context.Context, c *services.Services, id int64) (more bool, err error) {
	// The list of nodes must be the one that the job was last stored with.
	j, err := loadMove(ctx, c, id)
	if j == nil {
		return false, err
	}
	const connections = 4 // for reading, for writing, for the cut-over, and one to spare
	m := &mover{job: j, cluster: c.Catalog.NewCluster(connections, j.plan.outsiders()...)}
	defer m.cluster.Close()
	m.Conns, m.readers = m.cluster.NewConns(), m.cluster.NewConns()
	defer m.readers.Close()
	defer m.Conns.Close()
	m.Conns.Use(ownSettings)
	m.lease = moveLease(m.Conns, id)
	if acquired, err := m.lease.TryAcquire(ctx); !acquired {
		return false, err
	}
	defer m.lease.Release(ctx)
	if now, err := loadMove(ctx, c, id); now == nil || now.stored.Phase != j.stored.Phase ||
		len(now.snapshot.Nodes) != len(j.snapshot.Nodes) {
		return err == nil, err
	}
	m.mirror = rowcopy.NewMirror(m.readers, m.Conns, m.cluster.Size())
	m.mirror.Rate, m.mirror.Advance = m.rate, m.count
	defer m.mirror.Close()
	if m.stored.Phase != copying {
		return false, m.plan.course().tidy(ctx, m)
	}
	return true, m.copyOrGiveUp(ctx)
}

// loadMove returns a job as it is stored, or nil if it is not being moved.
func loadMove(ctx context.Context, c *services.Services, id int64) (*job, error) {
	unfinished, err := jobs.ListUnfinished(ctx, c.Catalog)
	at := slices.IndexFunc(unfinished, func(stored *jobs.Job) bool { return stored.ID == id && isMoving(stored) })
	if at < 0 {
		return nil, err
	}
	if err := c.Locks.Refresh(ctx); err != nil {
		return nil, err
	}
	return revive(c, c.Catalog.Snapshot(), unfinished[at])
}

// takeNodes ends whatever an earlier mover may still be doing on some nodes.
func (m *mover) takeNodes(ctx context.Context, nodes []int) error {
	return m.seize(ctx, m.lease, slices.DeleteFunc(nodes, func(node int) bool {
		return node == shards.LockService.Node()
	}))
}

// asChange runs f with the job as it is stored, as the cluster's one change.
func (m *mover) asChange(ctx context.Context, f func(*job) error) error {
	return m.services.Locks.Change(ctx, func(change *mdl.Change) error {
		if err := m.lease.Check(ctx); err != nil {
			return err
		}
		unfinished, err := jobs.Unfinished(ctx, change.Store())
		at := slices.IndexFunc(unfinished, func(stored *jobs.Job) bool {
			return stored.ID == m.stored.ID && stored.Phase == m.stored.Phase
		})
		if at < 0 {
			return errors.Join(err, errors.New("the job has gone on to another phase"))
		}
		j, err := revive(m.services, change.Snapshot(), unfinished[at])
		if err != nil {
			return err
		}
		j.change, j.Conns = change, m.cluster.NewConns()
		defer j.Conns.Close()
		return f(j)
	})
}

// copyOrGiveUp takes the job past its cut-over, or else to being undone, unless it only has to wait.
func (m *mover) copyOrGiveUp(ctx context.Context) error {
	working, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if isCancelled(ctx, m.services, m.stored.ID) {
		cancel(errCancelled)
	}
	go watchForCancelling(working, m.services, m.stored.ID, cancel)
	err := m.copy(working)
	if cause := context.Cause(working); err != nil && errors.Is(cause, errCancelled) {
		err = cause
	}
	if err == nil || ctx.Err() != nil || !isFinal(err) {
		return err
	}
	cause := err
	return m.asChange(ctx, func(j *job) error {
		if err := jobs.NoteFailure(ctx, j.change.Change, j.stored, cause); err != nil {
			return err
		}
		return j.advance(ctx, undoing, nil)
	})
}

// isFinal reports whether an error would come again if the move were taken up anew.
func isFinal(err error) bool {
	if errors.Is(err, errCancelled) || errors.Is(err, errImpatient) {
		return true
	}
	failure, known := errors.AsType[*sqlerr.Error](err)
	return known && isRefusal(err) && !rowcopy.IsLockConflict(err) && !slices.Contains([]uint16{
		mysql.ER_QUERY_INTERRUPTED, mysql.ER_CON_COUNT_ERROR, mysql.ER_SERVER_SHUTDOWN,
		mysql.ER_OPTION_PREVENTS_STATEMENT,
	}, failure.Code)
}

func (m *mover) copy(ctx context.Context) error {
	if err := m.takeNodes(ctx, upTo(m.cluster.Size())); err != nil {
		return err
	}
	flows, err := m.plan.course().begin(ctx, m)
	if err != nil {
		return err
	}
	followed, frozen, _, err := m.sortFlows(ctx, flows)
	if err != nil {
		return err
	}
	if len(followed) > 0 {
		release, err := m.services.Locks.RequireLogging(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	if err := jobs.NoteDelay(ctx, m.services.Catalog, m.stored.ID, nil); err != nil {
		return err
	}
	if err := m.mirror.Follow(ctx, m.cluster, m.services.Catalog.Snapshot(), followed); err != nil {
		return err
	}
	if err := m.start(ctx, copying, followed); err != nil {
		return err
	}
	if err := m.mirror.Copy(ctx); err != nil {
		return err
	}
	if err := m.compare(ctx, followed); err != nil {
		return err
	}
	return m.persist(ctx, func(attempt int) error { return m.cutOver(ctx, attempt, frozen) })
}

func (m *mover) compare(ctx context.Context, flows []*rowcopy.Flow) error {
	if err := m.start(ctx, "comparing", flows); err != nil {
		return err
	}
	return m.mirror.Compare(ctx, flows)
}

// sortFlows parts the flows that can be followed from those whose writers must wait, and says why they must.
func (j *job) sortFlows(
	ctx context.Context, flows []*rowcopy.Flow,
) (followed, frozen []*rowcopy.Flow, reasons []string, err error) {
	unfollowable := map[int]string{}
	for _, f := range flows {
		var reason string
		if !f.HasKey() {
			reason = f.From.String() + " is copied, because it has no primary or unique key of whole NOT NULL " +
				"columns that a binary log gives exactly"
		}
		for _, node := range f.Followed() {
			if _, asked := unfollowable[node]; !asked {
				unfollowable[node], err = rowcopy.WhyUnfollowable(ctx, j.Conns, node)
				if err != nil {
					return nil, nil, nil, err
				}
			}
			if unfollowable[node] != "" {
				reason = "rows are copied, because node " + j.snapshot.Nodes[node] + " " + unfollowable[node]
			}
		}
		if reason == "" {
			followed = append(followed, f)
		} else if frozen = append(frozen, f); !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return followed, frozen, reasons, nil
}

func (j *job) warnOfWaiting(reasons []string) {
	for _, reason := range reasons {
		j.warn("Writers wait while " + reason)
	}
}

// outcome returns the phase in which a job that is being tidied ends.
func (j *job) outcome() string {
	if j.stored.Phase == undoing {
		return undone
	}
	return done
}
