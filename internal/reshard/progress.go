package reshard

import (
	"cmp"
	"context"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
)

// The stages that shoal.jobs shows during the copying phase.
const (
	stageCopying   = "copying"
	stageComparing = "comparing"
	stageWaiting   = "waiting"
	stagePaused    = "paused"
)

// showEvery is how often progress is stored while no rows are written.
const showEvery = 250 * time.Millisecond

// progress shows in shoal.jobs how far a mover has come with a pass over its rows.
type progress struct {
	catalog  *catalog.Catalog
	job      int64
	estimate func(context.Context, []*rowcopy.Transfer) (int64, error)

	pass           jobs.Progress
	started, shown time.Time
}

// start begins a pass over the rows of some transfers.
func (p *progress) start(ctx context.Context, stage string, transfers []*rowcopy.Transfer) error {
	total, err := p.estimate(ctx, transfers)
	if err != nil {
		return err
	}
	if p.pass.Stage == stageCopying && stage != stageCopying {
		total = cmp.Or(p.pass.Done, total) // the copying has just counted the rows exactly
	}
	p.pass, p.started = jobs.Progress{Stage: stage, Total: total}, time.Now()
	return p.show(ctx, 0)
}

// count adds rows that the pass has dealt with, of which it has written some.
func (p *progress) count(ctx context.Context, rows, written int) error {
	p.pass.Done += int64(rows)
	failpoint.Reach("move.step")
	if written == 0 && time.Since(p.shown) < showEvery {
		return nil
	}
	return p.show(ctx, written)
}

func (p *progress) show(ctx context.Context, written int) error {
	p.pass.Spent, p.shown = time.Since(p.started), time.Now()
	return jobs.ShowProgress(ctx, p.catalog, p.job, p.pass, int64(written))
}

// showPaused shows the pass as paused for as long as wait runs, and leaves that time out of its estimate.
func (p *progress) showPaused(ctx context.Context, wait func() error) error {
	stage, start := p.pass.Stage, time.Now()
	p.pass.Stage = stagePaused
	err := p.show(ctx, 0)
	if err == nil {
		err = wait()
	}
	p.pass.Stage, p.started = stage, p.started.Add(time.Since(start))
	if err != nil {
		return err
	}
	return p.show(ctx, 0)
}
