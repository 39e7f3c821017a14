package shards

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/shoal-sql/shoal/internal/wire"
)

// Result is the whole reply to a statement.
type Result struct {
	Columns []wire.Column
	// Rows holds each row's fields as text. A nil field is NULL.
	Rows [][][]byte
	OK   wire.OK
}

// Fetch runs a statement whose result is small, or that has no rows.
func (c *Conns) Fetch(ctx context.Context, node int, sql string) (*Result, error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return nil, err
	}
	defer l.mu.Unlock()
	return l.fetch(ctx, sql)
}

func (l *link) fetch(ctx context.Context, sql string) (*Result, error) {
	count, err := l.query(ctx, []byte(sql))
	result := new(Result)
	if err == nil {
		err = l.readResult(result, count)
	}
	result.OK, err = l.end(ctx, err)
	if err != nil {
		return nil, err
	}
	if count > 0 && ctx.Err() != nil {
		return nil, context.Cause(ctx) // a killed function may have given up without an error
	}
	return result, nil
}

// readResult reads the rest of a reply that has the given number of columns.
func (l *link) readResult(result *Result, count int) (err error) {
	if count == 0 {
		return nil
	}
	result.Columns, err = l.conn.ReadColumns(count)
	if err != nil {
		return err
	}
	return l.eachItem(func(payload []byte) error {
		fields, err := splitRow(bytes.Clone(payload), count)
		result.Rows = append(result.Rows, fields)
		return err
	})
}

func splitRow(payload []byte, count int) ([][]byte, error) {
	fields := make([][]byte, count)
	for i := range fields {
		var ok bool
		fields[i], _, payload, ok = wire.NextField(payload)
		if !ok {
			return nil, wire.ErrMalformed
		}
	}
	return fields, nil
}

// Describe has the home node check a statement and describe its result, without running it.
func (c *Conns) Describe(ctx context.Context, sql []byte) ([]wire.Column, error) {
	p, err := c.Prepare(ctx, sql)
	return p.Columns, err
}

// Load runs a LOAD DATA LOCAL statement with data as its file. If reading data fails, the connection
// is dropped, which undoes the statement.
func (c *Conns) Load(ctx context.Context, node int, sql string, data io.Reader) (wire.OK, error) {
	l, err := c.acquire(ctx, node)
	if err != nil {
		return wire.OK{}, err
	}
	defer l.mu.Unlock()
	_, err = l.query(ctx, []byte(sql))
	if _, wanted := errors.AsType[*wire.FileWanted](err); !wanted {
		return l.end(ctx, err)
	}
	if err := l.copyFile(ctx, data); err != nil {
		// The protocol can only end a file, not withdraw it.
		_ = l.conclude(ctx, errors.New("a load was abandoned"))
		return wire.OK{}, err
	}
	_ = l.conn.WritePacket(nil)
	err = l.conn.Flush()
	if err == nil {
		_, err = l.conn.ReadReply()
	}
	return l.end(ctx, err)
}

// copyFile sends data until it ends or the node stops taking it, which the next flush reports.
func (l *link) copyFile(ctx context.Context, data io.Reader) error {
	chunk := make([]byte, 32<<10)
	for {
		n, err := data.Read(chunk)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case n > 0 && l.conn.WritePacket(chunk[:n]) != nil, err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
}
