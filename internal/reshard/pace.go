package reshard

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/replicaset"
)

const (
	maxRate = 1 << 30
	// maxReplicaLag is the lag beyond which a move waits for a replica.
	maxReplicaLag = time.Second
	// lagRestFactor bounds that wait by the time that the last chunk took, since the replica may never catch up.
	lagRestFactor = 20
	// checkEvery is how often a move that is waiting looks whether it may go on.
	checkEvery = 100 * time.Millisecond
)

// pace holds a mover back for its job's controls, and for replicas that lag.
type pace struct {
	job      *jobs.Job
	progress *progress
	controls jobs.Controls
	// holdsLocks says that clients or schema changes may be waiting for the mover, so that it must not slow down.
	holdsLocks bool
	// pausedFor is the time that it has been paused in all.
	pausedFor time.Duration
	// lagging is the replica that shoal.jobs names as the cause of a delay, or empty.
	lagging string
}

// rateOf returns the rate for a value of [catalog.MoveRateVariable].
func rateOf(value string) int {
	rate, err := strconv.Atoi(cmp.Or(value, catalog.DefaultMoveRate))
	if err != nil {
		return maxRate // SET stores only numbers, so this one is too large
	}
	return min(max(rate, 1), maxRate)
}

func (p *pace) rate() int {
	if p.holdsLocks {
		return maxRate
	}
	return cmp.Or(min(p.controls.Rate, maxRate), rateOf(p.job.Services.Catalog.Variables()[catalog.MoveRateVariable]))
}

// rest is called after a chunk of rows that took some time.
func (p *pace) rest(ctx context.Context, worked time.Duration) error {
	if p.holdsLocks {
		return nil
	}
	if err := p.awaitReplicas(ctx, lagRestFactor*worked); err != nil {
		return err
	}
	return p.awaitResumed(ctx)
}

// isPaused reads the job's controls. A move that has failed or was cancelled is undone without a pause.
func (p *pace) isPaused(ctx context.Context) (paused bool, err error) {
	p.controls, err = jobs.ReadControls(ctx, p.job.Services.Catalog, p.job.ID())
	return p.controls.Paused && p.job.Phase() != jobs.Undoing, err
}

func (p *pace) awaitResumed(ctx context.Context) error {
	if paused, err := p.isPaused(ctx); !paused || err != nil {
		return err
	}
	defer func(start time.Time) { p.pausedFor += time.Since(start) }(time.Now())
	return p.progress.showPaused(ctx, func() error {
		return poll.Until(ctx, poll.Every(checkEvery), func() (bool, error) {
			paused, err := p.isPaused(ctx)
			return !paused, err
		})
	})
}

func (p *pace) awaitReplicas(ctx context.Context, limit time.Duration) error {
	nodes, deadline := p.job.Services.Nodes, time.Now().Add(limit)
	if err := p.showLagging(ctx, laggingReplica(nodes.States())); err != nil {
		return err
	}
	for laggingReplica(nodes.States()) != "" && time.Now().Before(deadline) {
		if err := poll.Sleep(ctx, min(checkEvery, time.Until(deadline))); err != nil {
			return err
		}
	}
	return nil
}

func (p *pace) showLagging(ctx context.Context, replica string) error {
	if replica == p.lagging {
		return nil
	}
	var cause error
	if p.lagging = replica; replica != "" {
		cause = fmt.Errorf("slowed down, because the replica %s is more than %s behind", replica, maxReplicaLag)
	}
	return jobs.NoteDelay(ctx, p.job.Services.Catalog, p.job.ID(), cause)
}

// laggingReplica returns the address of a replica that is too far behind, or nothing. One that is down or detached has
// no lag, since waiting would not help it.
func laggingReplica(nodes []shards.NodeState) string {
	for _, node := range nodes {
		for _, server := range node.Servers {
			if server.Role == replicaset.Replica && server.Lag > maxReplicaLag {
				return server.Address
			}
		}
	}
	return ""
}
