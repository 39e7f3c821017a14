package shards

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/wire"
)

// Stream is the result of a query, read from the node as the caller asks for it. One goroutine reads it.
type Stream struct {
	ctx     context.Context
	link    *link
	columns []wire.Column
	// unanswered says that nothing of the reply has been read.
	unanswered bool
	// binary says that the node sends binary rows.
	binary bool
	// buffer holds the remaining rows once another request has needed the connection.
	buffer atomic.Pointer[spillBuffer]
	// err is what follows the last row: io.EOF or a failure. It is nil while the node is sending.
	err error
}

// Query runs a statement on a node and returns once its columns are known. If the node's connection
// has an open stream, the rest of that is first moved to a buffer. Query does not keep sql.
func (c *Conns) Query(ctx context.Context, node int, sql []byte) (*Stream, error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return nil, err
	}
	defer l.mu.Unlock()
	s := &Stream{ctx: ctx, link: l, err: io.EOF}
	count, err := l.query(ctx, sql)
	if count > 0 {
		s.columns, err = l.conn.ReadColumns(count)
	}
	if err == nil && count > 0 {
		l.reading, s.err = s, nil
	} else if _, err = l.end(ctx, err); err != nil {
		return nil, err
	}
	return s, nil
}

// Start is [Conns.Query] without the wait, so that one goroutine can keep many nodes busy. The stream
// has no columns, and its first read reports whether the statement failed.
func (c *Conns) Start(ctx context.Context, node int, sql []byte) (*Stream, error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return nil, err
	}
	defer l.mu.Unlock()
	return l.start(ctx, mysql.COM_QUERY, sql)
}

func (l *link) start(ctx context.Context, command byte, argument []byte) (*Stream, error) {
	if err := l.post(ctx, command, argument); err != nil {
		return nil, l.conclude(ctx, err)
	}
	l.reading = &Stream{ctx: ctx, link: l, unanswered: true, binary: command == mysql.COM_STMT_EXECUTE}
	return l.reading, nil
}

// Columns describes the rows.
func (s *Stream) Columns() []wire.Column { return s.columns }

// Read passes up to limit text-protocol rows to row, which must neither keep the payload nor use the
// Conns. It returns io.EOF at the end, perhaps with n > 0.
func (s *Stream) Read(limit int, row func(payload []byte) error) (n int, err error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	// A buffered stream does not wait for whichever request has the connection now.
	if s.buffer.Load() == nil {
		s.link.mu.Lock()
		defer s.link.mu.Unlock()
	}
	buffer := s.buffer.Load()
	for ; n < limit; n++ {
		var payload []byte
		if buffer == nil {
			payload, err = s.receive()
		} else if payload, err = buffer.next(); err == io.EOF { //nolint:errorlint // next returns it bare.
			err = s.err
		}
		if err == nil {
			err = row(payload)
		}
		if err != nil {
			return n, err
		}
	}
	return n, nil
}

// receive reads one row from the connection.
func (s *Stream) receive() ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	payload, err := s.readRow()
	if err == nil {
		s.link.usage.Rows++
		return payload, nil
	}
	s.link.reading = nil
	_, s.err = s.link.end(s.ctx, err)
	if s.err == nil {
		// A killed SLEEP or BENCHMARK ends without an error, but its result is not to be used.
		s.err = context.Cause(s.ctx)
		if s.err == nil {
			s.err = io.EOF
		}
	}
	return nil, s.err
}

func (s *Stream) readRow() ([]byte, error) {
	if s.unanswered {
		if err := s.link.passPrelude(s.ctx); err != nil {
			return nil, err
		} else if err := s.skipToRows(); err != nil {
			return nil, err
		}
	}
	row, err := s.link.conn.ReadItem()
	if err == nil && s.binary {
		return s.link.converter.Convert(row)
	}
	return row, err
}

func (s *Stream) skipToRows() error {
	s.unanswered = false
	if count, err := s.link.conn.ReadReply(); count == 0 {
		return cmp.Or(err, io.EOF)
	} else if s.binary {
		return s.link.converter.ReadColumns(s.link.conn.Node)
	}
	return s.link.conn.SkipList()
}

// abandon is [link.abandon] for a reply that may not have begun.
func (s *Stream) abandon() {
	err := s.link.passPrelude(s.ctx)
	s.link.interrupter.expire()
	for err == nil {
		_, err = s.readRow()
	}
	_, _ = s.link.end(s.ctx, err) // nobody wants its error
}

// setAside frees the connection by moving the remaining rows to a buffer.
func (s *Stream) setAside() {
	buffer := &spillBuffer{memoryLimit: spillThreshold}
	for s.err == nil {
		if payload, err := s.receive(); err == nil {
			if err := buffer.add(payload); err != nil {
				s.close()
				s.err = err
			}
		}
	}
	s.link.aside[s] = struct{}{}
	s.buffer.Store(buffer)
}

// Close discards the remaining rows, killing the node's query if that takes long. It may be called
// more than once.
func (s *Stream) Close() {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	s.close()
}

func (s *Stream) close() {
	if s.link.reading == s {
		s.link.reading = nil
		s.abandon()
	}
	if buffer := s.buffer.Swap(nil); buffer != nil {
		buffer.close()
		delete(s.link.aside, s)
	}
	s.err = io.ErrClosedPipe
}
