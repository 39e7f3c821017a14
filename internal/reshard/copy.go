package reshard

import (
	"context"
	"errors"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// copyOrUndo runs the copying phase. After a permanent error it sends the job on to be undone. It returns any other
// error, and leaves the job to be tried again.
func (m *mover) copyOrUndo(ctx context.Context) error {
	working, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if jobs.IsCancelled(ctx, m.services.Catalog, m.job.ID()) {
		cancel(jobs.ErrCancelled)
	}
	go jobs.WatchForCancel(working, m.services.Catalog, m.job.ID(), cancel)
	failure := m.copy(working)
	if failure != nil && errors.Is(context.Cause(working), jobs.ErrCancelled) {
		failure = jobs.ErrCancelled
	}
	if failure == nil || ctx.Err() != nil || !isPermanent(failure) {
		return failure
	}
	return m.underDDLLock(ctx, func(j *jobs.Job) error {
		if err := j.NoteFailure(ctx, failure); err != nil {
			return err
		}
		return j.Advance(ctx, jobs.Undoing)
	})
}

// transientErrors are the answers of a node that is busy, restarting or read-only for now.
var transientErrors = []uint16{
	mysql.ER_QUERY_INTERRUPTED, mysql.ER_CON_COUNT_ERROR, mysql.ER_SERVER_SHUTDOWN, mysql.ER_OPTION_PREVENTS_STATEMENT,
}

// isPermanent reports whether an error would come again if the phase were run anew.
func isPermanent(err error) bool {
	if errors.Is(err, jobs.ErrCancelled) || errors.Is(err, errCutOverTimeout) {
		return true
	}
	failure, known := errors.AsType[*sqlerr.Error](err)
	return known && jobs.IsRefusal(err) && !rowcopy.IsLockConflict(err) &&
		!slices.Contains(transientErrors, failure.Code)
}

// copy makes the copies, checks them and cuts over.
func (m *mover) copy(ctx context.Context) error {
	if err := m.stopPredecessors(ctx, jobs.FirstNodes(m.cluster.Size())); err != nil {
		return err
	}
	if err := m.pace.awaitResumed(ctx); err != nil {
		return err
	}
	transfers, err := m.kind.begin(ctx, m)
	if err != nil {
		return err
	}
	split, err := splitTransfers(ctx, m.job, transfers)
	if err != nil {
		return err
	}
	if plan := m.job.Plan.Repartition; plan != nil && plan.Alteration != nil && len(split.reasons) > 0 {
		return sqlerr.Unsupported("converting rows in a move, if writers must wait while %s", split.reasons[0])
	}
	for _, t := range transfers {
		if err := m.applier.CheckOriginals(ctx, t); err != nil {
			return err
		}
	}
	if len(split.online) > 0 {
		release, err := m.services.Locks.RequireLogging(ctx)
		if err != nil {
			return err
		}
		defer release()
	}
	if err := jobs.NoteDelay(ctx, m.services.Catalog, m.job.ID(), nil); err != nil {
		return err
	}
	if err := m.applier.Watch(ctx, m.cluster, m.services.Catalog.Snapshot(), split.online); err != nil {
		return err
	}
	if err := m.progress.start(ctx, stageCopying, split.online); err != nil {
		return err
	}
	if err := m.applier.Copy(ctx); err != nil {
		return err
	}
	if err := m.compare(ctx, split.online); err != nil {
		return err
	}
	c := &cutOverAttempts{mover: m, transfers: transfers, blocking: split.blocking}
	return m.retryPause(ctx, c.try)
}

func (m *mover) compare(ctx context.Context, transfers []*rowcopy.Transfer) error {
	if err := m.progress.start(ctx, stageComparing, transfers); err != nil {
		return err
	}
	return m.applier.Compare(ctx, transfers)
}

// transferSplit has the transfers that can run while clients write, and those that must block the writers.
type transferSplit struct {
	online, blocking []*rowcopy.Transfer
	// reasons say why, each as the end of a sentence that begins "Writers wait while".
	reasons []string
}

func splitTransfers(ctx context.Context, j *jobs.Job, transfers []*rowcopy.Transfer) (split transferSplit, err error) {
	binlogFaults := map[int]string{}
	for _, t := range transfers {
		var reason string
		if !t.HasKey(j.Nodes.Conns, j.Nodes.ClientSettings) {
			reason = t.From.String() + " is copied, because it has no primary or unique key of whole NOT NULL " +
				"columns that a binary log gives exactly"
		}
		for _, node := range t.WatchedNodes() {
			if _, known := binlogFaults[node]; !known {
				binlogFaults[node], err = rowcopy.BinlogFault(ctx, j.Nodes.Conns, node)
				if err != nil {
					return split, err
				}
			}
			if fault := binlogFaults[node]; fault != "" {
				reason = "rows are copied, because node " + j.Snapshot.Nodes[node] + " " + fault
			}
		}
		if reason == "" {
			split.online = append(split.online, t)
			continue
		}
		split.blocking = append(split.blocking, t)
		if !slices.Contains(split.reasons, reason) {
			split.reasons = append(split.reasons, reason)
		}
	}
	return split, nil
}

// WarnOfBlocking tells the client why writers have to wait while rows are copied.
func WarnOfBlocking(j *jobs.Job, reasons []string) {
	for _, reason := range reasons {
		j.Result.Warn("Writers wait while " + reason)
	}
}
