package shards

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Result is the whole reply to a statement.
type Result struct {
	Columns []wire.Column
	Rows    []Row
	OK      wire.OK
}

// Fetch runs a statement whose result is small, or that has no rows.
func (c *Conns) Fetch(ctx context.Context, to Target, sql string) (*Result, error) {
	n, err := c.acquire(ctx, to)
	if err != nil {
		return nil, err
	}
	defer n.mu.Unlock()
	return n.fetch(ctx, sql)
}

// FetchRow runs a query that gives one row, and scans that row into dest.
func (c *Conns) FetchRow(ctx context.Context, to Target, sql string, dest ...any) error {
	result, err := c.Fetch(ctx, to, sql)
	if err != nil {
		return err
	}
	if len(result.Rows) != 1 {
		return fmt.Errorf("a node sent %d rows where one was expected", len(result.Rows))
	}
	return result.Rows[0].Scan(dest...)
}

func (n *nodeSession) fetch(ctx context.Context, sql string) (*Result, error) {
	count, err := n.query(ctx, []byte(sql))
	result := new(Result)
	if err == nil {
		err = n.readResult(result, count)
	}
	result.OK, err = n.endStatement(ctx, err)
	if err != nil {
		return nil, err
	}
	if count > 0 && ctx.Err() != nil {
		return nil, context.Cause(ctx) // a killed function may have given up without an error
	}
	return result, nil
}

// readResult reads the rest of a reply that has the given number of columns.
func (n *nodeSession) readResult(result *Result, count int) (err error) {
	if count == 0 {
		return nil
	}
	result.Columns, err = n.conn.ReadColumns(count)
	if err != nil {
		return err
	}
	return n.readList(func(payload []byte) error {
		fields, err := SplitRow(bytes.Clone(payload), count)
		result.Rows = append(result.Rows, fields)
		return err
	})
}

// Validate returns the error that the validator finds in a statement without running it. A statement that cannot be
// prepared passes.
func (c *Conns) Validate(ctx context.Context, sql []byte) error {
	if _, err := c.Describe(ctx, sql); !sqlerr.Is(err, mysql.ER_UNSUPPORTED_PS) {
		return err
	}
	return nil
}

// Describe has the validator check a statement and describe its result, without running it.
func (c *Conns) Describe(ctx context.Context, sql []byte) ([]wire.Column, error) {
	p, err := c.Prepare(ctx, sql)
	return p.Columns, err
}

// Load runs a LOAD DATA LOCAL statement with data as its file. If reading data fails, the connection
// is dropped, which undoes the statement.
func (c *Conns) Load(ctx context.Context, to Target, s Statement, data io.Reader) (r Reply) {
	n, err := c.acquireIn(ctx, to, s.Segment)
	if err != nil {
		return Reply{Err: err}
	}
	defer n.mu.Unlock()
	r.OK, r.Err = n.load(ctx, s.SQL, data)
	if n.warned { // they are the reply's, not the connection's
		n.warned, n.warningCount = false, n.warningCount-int(r.OK.Warnings)
		r.Warnings = n.showWarnings()
	}
	return r
}

func (n *nodeSession) load(ctx context.Context, sql string, data io.Reader) (wire.OK, error) {
	_, err := n.query(ctx, []byte(sql))
	if _, wanted := errors.AsType[*wire.FileWanted](err); !wanted {
		return n.endStatement(ctx, err)
	}
	if err := n.copyFile(ctx, data); err != nil {
		// The protocol can only end a file, not withdraw it.
		_ = n.endRequest(ctx, errors.New("a load was abandoned"))
		return wire.OK{}, err
	}
	_ = n.conn.WritePacket(nil)
	err = n.conn.Flush()
	if err == nil {
		_, err = n.conn.ReadReply()
	}
	return n.endStatement(ctx, err)
}

// copyFile sends data until it ends or the node stops taking it, which the next flush reports.
func (n *nodeSession) copyFile(ctx context.Context, data io.Reader) error {
	chunk := make([]byte, 32<<10)
	for {
		size, err := data.Read(chunk)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case size > 0 && n.conn.WritePacket(chunk[:size]) != nil, err == io.EOF:
			return nil
		case err != nil:
			return err
		}
	}
}
