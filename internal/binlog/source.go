package binlog

import (
	"context"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"golang.org/x/sync/semaphore"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/gtid"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// A source reads ahead of the merger by at most so many transactions and bytes. After that its node waits.
const aheadTransactions, aheadBytes = 256, 4 << 20

// source reads one node's log, in a goroutine of its own.
type source struct {
	address string
	// format receives the body of the log's first format description.
	format chan []byte
	// queue is closed once failure is set.
	queue   chan *transaction
	room    *semaphore.Weighted
	failure error
	stop    func()
}

func weight(t *transaction) int64 { return min(t.rows.Size(), aheadBytes) }

// openSource starts to read the transactions that are not in a set. It signals arrived after each, and at its end.
func openSource(
	config replication.BinlogSyncerConfig, address string, without gtid.Set, arrived chan<- struct{},
) (*source, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &source{
		address: address, format: make(chan []byte, 1),
		queue: make(chan *transaction, aheadTransactions), room: semaphore.NewWeighted(aheadBytes),
	}
	r := &receiver{source: s, decoder: newDecoder(func(t *transaction) error {
		defer signal(arrived)
		return s.push(ctx, t)
	})}
	config.SynchronousEventHandler, config.RawModeEnabled, config.VerifyChecksum = r, true, true
	syncer := replication.NewBinlogSyncer(config)
	streamer, err := syncer.StartSyncGTID(without.MySQL())
	if err != nil {
		cancel()
		syncer.Close()
		return nil, s.explain(err)
	}
	s.stop = cancel
	go func() {
		_, err := streamer.GetEvent(ctx) // events go to the receiver, so this is the end
		cancel()
		syncer.Close()
		r.decoder.close()
		s.failure = s.explain(err)
		close(s.queue)
		signal(arrived)
	}()
	return s, nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *source) push(ctx context.Context, t *transaction) error {
	if s.room.Acquire(ctx, weight(t)) == nil {
		select {
		case s.queue <- t:
			return nil
		case <-ctx.Done():
		}
	}
	t.rows.Close()
	return ctx.Err()
}

// next returns the next transaction, or nil if none has arrived.
func (s *source) next() (*transaction, error) {
	select {
	case t, open := <-s.queue:
		if !open {
			return nil, s.failure
		}
		s.room.Release(weight(t))
		return t, nil
	default:
		return nil, nil
	}
}

func (s *source) close() {
	s.stop()
	for t := range s.queue {
		t.rows.Close()
	}
}

// explain tells the failures that would come again from those of the connection.
func (s *source) explain(err error) error {
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok && refusal.Code == unreadable {
		return errUnreadable("Node %s: %s", s.address, refusal.Message)
	}
	if errors.Is(err, event.ErrMalformed) {
		return errUnreadable("Node %s: %v", s.address, err)
	}
	if sqlerr.Is(err, unreadable) {
		return sqlerr.From(err)
	}
	return sqlerr.New(mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, "Node %s is unavailable: reading its binary log: %v",
		s.address, err)
}

// receiver passes a source's events to its decoder.
type receiver struct {
	source  *source
	decoder *decoder
	// trailer is the size of the checksum that events have in the present file.
	trailer int
}

// HandleEvent implements [replication.EventHandler].
func (r *receiver) HandleEvent(e *replication.BinlogEvent) error {
	body := e.RawData[event.HeaderSize:]
	if format, ok := e.Event.(*replication.FormatDescriptionEvent); ok {
		r.trailer = 0
		if format.ChecksumAlgorithm == replication.BINLOG_CHECKSUM_ALG_CRC32 {
			r.trailer = event.ChecksumSize
		}
		select {
		case r.source.format <- body:
		default:
		}
		return nil
	}
	h := e.Header
	return r.decoder.decode(event.Event{Type: h.EventType, Time: h.Timestamp, Body: body[:max(len(body)-r.trailer, 0)]})
}
