package binlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

const (
	// pollGap is the least time between two pairs of polls, which is most of a stream's delay under load.
	pollGap = 10 * time.Millisecond
	// checkInterval is the longest time between two polls, which also notice a failover or a new node.
	checkInterval = 500 * time.Millisecond
	// retryPause is the time between two attempts to open the logs.
	retryPause = 200 * time.Millisecond
	// outageLimit is how long a reader that wants only what is there waits for a node.
	outageLimit = time.Minute
)

// stream is the log for one reader. It opens the nodes' logs again after each failure or change of the nodes.
type stream struct {
	*Server
	request Request
	writer  writer
	state   *readerState

	// sent is nil until the logs are first opened. end is the cluster's position at that time.
	sent, end gtid.Set
	// wantsOldest says that transactions which are purged are skipped. If there are any, skipsToCommonStart says that
	// since has yet to be found.
	wantsOldest, skipsToCommonStart bool
	since                           time.Time
	// depth is an index of lookBacks.
	depth  int
	polled time.Time
}

var (
	errReopen   = errors.New("the logs must be opened again")
	errShutdown = sqlerr.New(mysql.ER_SERVER_SHUTDOWN, "Server shutdown in progress")
)

// run returns nil once a reader that does not wait has all that was there.
func (s *stream) run(ctx context.Context) error {
	for lastOpen := time.Now(); ; {
		logs, err := s.open(ctx)
		if err == nil {
			err = s.follow(ctx, logs)
			logs.close()
			lastOpen = time.Now()
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, errReopen):
			continue
		case err == nil, s.writer.file == "", s.writer.failure != nil, sqlerr.Is(err, unreadable),
			errors.Is(err, errShutdown), s.request.endsWhenIdle && time.Since(lastOpen) > outageLimit:
			return err
		}
		s.state.wait(sqlerr.From(err).Message)
		if err := s.pause(ctx, retryPause, nil); err != nil {
			return err
		}
	}
}

func (s *stream) follow(ctx context.Context, logs *openLogs) error {
	if err := s.begin(ctx, logs); err != nil {
		return err
	}
	s.state.resume()
	for {
		state, err := logs.step()
		switch {
		case err != nil || state == advanced:
		case s.request.endsWhenIdle && logs.hasPassed(s.end):
			return nil
		case state == needsPoll:
			err = s.poll(ctx, logs, 2)
		case state == isStuck && s.depth < len(lookBacks)-1:
			s.depth++
			err = errReopen
		case state == isStuck:
			err = logs.resolve()
		default:
			if state == isIdle {
				s.depth = 0
				s.state.catchUp()
			}
			err = s.awaitArrival(ctx, logs)
		}
		if err != nil {
			return err
		}
	}
}

// begin sends the start of the log, unless that has been done.
func (s *stream) begin(ctx context.Context, logs *openLogs) error {
	for home := logs.sources[0]; s.writer.file == ""; {
		select {
		case format := <-home.format:
			s.writer.begin(uint32(logs.nodes[0].serverID), format)
		case <-logs.arrived:
			if _, err := logs.lanes[0].fill(); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if s.skipsToCommonStart {
		return s.findCommonStart(ctx, logs)
	}
	return nil
}

func (s *stream) awaitArrival(ctx context.Context, logs *openLogs) error {
	if time.Since(s.polled) >= checkInterval {
		return s.poll(ctx, logs, 1)
	}
	return s.pause(ctx, checkInterval-time.Since(s.polled), logs.arrived)
}

// poll asks the nodes for their GTID sets some times in a row.
func (s *stream) poll(ctx context.Context, logs *openLogs, times int) error {
	if err := s.pause(ctx, pollGap-time.Since(s.polled), nil); err != nil {
		return err
	}
	conns := s.polls.NewConns().FailFast()
	defer conns.Finish()
	for range times {
		nodes, err := pollNodes(ctx, conns, s.polls.Nodes())
		if err != nil {
			return err
		}
		if !slices.EqualFunc(nodes, logs.nodes, func(a, b nodeState) bool { return a.serverUUID == b.serverUUID }) {
			return errReopen
		}
		for i, l := range logs.lanes {
			if l.confirmed = l.latest; i < len(nodes) {
				l.latest = nodes[i].executed
			}
		}
	}
	s.polled = time.Now()
	return nil
}

// pause sends what has been written, and waits for some time or until a signal.
func (s *stream) pause(ctx context.Context, d time.Duration, signal <-chan struct{}) error {
	if s.isStopping() {
		return errShutdown
	}
	if err := s.writer.flush(); err != nil || d <= 0 {
		return err
	}
	if period := s.request.Heartbeat; period > 0 && signal != nil {
		d = min(d, period)
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-signal:
	case <-timer.C:
	}
	return nil
}

func (s *stream) emit(t *transaction, branches []*transaction) error {
	s.state.send(t.Committed)
	// No error may lead to another attempt, since the reader may have a part of the transaction.
	s.writer.failure = s.writer.writeTransaction(t, branches, s.sent)
	return s.writer.failure
}
