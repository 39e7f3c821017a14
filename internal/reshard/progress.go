package reshard

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/failpoint"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
)

// rateOf returns the rate for a value of [catalog.MoveRateVariable].
func rateOf(value string) int {
	const maxRate = 1 << 30
	rate, err := strconv.Atoi(cmp.Or(value, catalog.DefaultMoveRate))
	if err != nil {
		return maxRate // SET stores only numbers, so this one is too large
	}
	return min(max(rate, 1), maxRate)
}

// The stages that shoal.jobs shows during the copying phase.
const (
	stageCopying   = "copying"
	stageComparing = "comparing"
	stageWaiting   = "waiting"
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
