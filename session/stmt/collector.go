package stmt

import (
	"bytes"

	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
)

// Collector is a [wire.Sink] that keeps a statement's reply in memory.
type Collector struct {
	// Results has an entry for each result set and each OK.
	Results []*shards.Result
}

// Last returns the last result, which is empty if there is none.
func (c *Collector) Last() *shards.Result {
	if len(c.Results) == 0 {
		return new(shards.Result)
	}
	return c.Results[len(c.Results)-1]
}

// SetStatus implements [wire.Sink].
func (c *Collector) SetStatus(uint16) {}

// WriteColumns implements [wire.Sink].
func (c *Collector) WriteColumns(columns []wire.Column) error {
	c.Results = append(c.Results, &shards.Result{Columns: columns})
	return nil
}

// WriteRow implements [wire.Sink].
func (c *Collector) WriteRow(text []byte) error {
	result := c.Last()
	row, err := shards.SplitRow(bytes.Clone(text), len(result.Columns))
	result.Rows = append(result.Rows, row)
	return err
}

// EndRows implements [wire.Sink].
func (c *Collector) EndRows(warnings uint16) error {
	c.Last().OK.Warnings = warnings
	return nil
}

// WriteOK implements [wire.Sink].
func (c *Collector) WriteOK(ok wire.OK) error {
	c.Results = append(c.Results, &shards.Result{OK: ok})
	return nil
}
