package binlog

import (
	"context"
	"time"
)

// longestCommit is how far into a log the end of a branch is looked for whose prepare has been purged.
const longestCommit = 10 * time.Second

// findCommonStart finds the time from which all logs have every transaction whole, for the nodes have kept their logs
// for different times. It uses up the logs, so it returns [errReopen] if it succeeds.
func (s *stream) findCommonStart(ctx context.Context, logs *openLogs) error {
	for _, l := range logs.lanes {
		start := logStart{prepared: map[string]bool{}}
		for {
			settled, err := l.fill()
			if err == nil && !settled {
				err = s.awaitArrival(ctx, logs)
			} else if err == nil && (l.head == nil || !start.take(l)) {
				break
			}
			if err != nil {
				return err
			}
		}
		if start.wholeSince.After(s.since) {
			s.since = start.wholeSince
		}
	}
	s.skipsToCommonStart = false
	return errReopen
}

// logStart is what the first transactions of one log show.
type logStart struct {
	first, wholeSince time.Time
	prepared          map[string]bool
}

// take takes a lane's head, and reports whether the next transaction matters too.
func (s *logStart) take(l *lane) bool {
	t := l.head
	l.head = nil
	t.rows.Close()
	if s.first.IsZero() {
		s.first, s.wholeSince = t.Committed, t.Committed
	}
	switch {
	case t.role == prepare:
		s.prepared[t.xid] = true
	case t.role == commit && !s.prepared[t.xid]:
		s.wholeSince = t.Committed.Add(time.Microsecond) // its decider has committed before it
	}
	return t.Committed.Sub(s.first) < longestCommit
}
