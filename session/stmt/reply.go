package stmt

import (
	"cmp"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// Warn records a warning of the statement. Goroutines may call it at the same time.
func (c *Context) Warn(warning sqlerr.Warning) { c.Diagnostics.Add(warning) }

// CollectWarnings adds the nodes' warnings to the statement's, and returns the count for its reply.
func (c *Context) CollectWarnings() uint16 {
	c.Diagnostics.AddAll(c.Conns.TakeCountedWarnings())
	return uint16(min(c.Diagnostics.Counts().All, math.MaxUint16))
}

// ReplyStatus returns the server status for the statement's reply.
func (c *Context) ReplyStatus() uint16 {
	if c.MoreResults {
		return c.Status() | mysql.SERVER_MORE_RESULTS_EXISTS
	}
	return c.Status()
}

// ReplyOK answers a statement that has no rows. It supplies the count of warnings.
func (c *Context) ReplyOK(ok wire.OK) error {
	c.Vars.RowCount, ok.Warnings = int64(ok.AffectedRows), c.CollectWarnings()
	c.Sink.SetStatus(c.ReplyStatus())
	return c.Sink.WriteOK(ok)
}

// ReplyResult answers a write or a schema change, whose warnings were taken from the nodes as it ran.
func (c *Context) ReplyResult(result dml.Result) error {
	c.Diagnostics.AddAll(result.Warnings, int(result.OK.Warnings))
	c.CollectWarnings()
	if count := c.Diagnostics.Counts().All; count > uint64(result.OK.Warnings) {
		result.SetWarningCount(count)
	}
	return c.ReplyOK(result.OK)
}

// WriteColumns starts a result.
func (c *Context) WriteColumns(columns []wire.Column) error {
	c.Sink.SetStatus(c.ReplyStatus())
	return c.Sink.WriteColumns(wire.Renamed(columns, c.Headings))
}

// WriteRows starts a result and writes rows that are in the client's character set.
func (c *Context) WriteRows(columns []wire.Column, rows []shards.Row) error {
	err := c.WriteColumns(columns)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = c.Sink.WriteRow(rows[i].AppendPayload(nil))
	}
	return err
}

// EndRows ends a result. found is what FOUND_ROWS() will return.
func (c *Context) EndRows(found uint64) error {
	c.Vars.RowCount, c.Vars.FoundRows = -1, found
	c.Sink.SetStatus(c.ReplyStatus())
	return c.Sink.EndRows(c.CollectWarnings())
}

// ReplyRows answers with a whole result that is in the client's character set.
func (c *Context) ReplyRows(result *shards.Result) error {
	if err := c.WriteRows(result.Columns, result.Rows); err != nil {
		return err
	}
	return c.EndRows(uint64(len(result.Rows)))
}

// TextColumn describes a column of text that Shoal makes itself, as MySQL describes those of SHOW.
func (c *Context) TextColumn(name string, characters int) wire.Column {
	collation := cmp.Or(c.Settings.Results, types.Utf8mb3GeneralCI)
	return wire.Column{
		Name: name, Type: mysql.MYSQL_TYPE_VAR_STRING, Collation: uint16(collation),
		Length: uint32(characters * collation.MaxBytes()), Flags: mysql.NOT_NULL_FLAG, Decimals: types.FloatingScale,
	}
}
