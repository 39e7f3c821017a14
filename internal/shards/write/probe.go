package write

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

const probeTable = "shoal.probe"

// probe asks the home node what some rows become when they are stored, by storing them in a
// temporary table that has some of a table's columns, with their types and defaults, but no keys.
type probe struct {
	conns   *shards.Conns
	text    statement.Statement
	table   *schema.Table
	columns []int
}

// run has fill store the rows, and returns the outputs for each, in order and as binary strings. It
// drops the warnings on the connections, so fill must take any that matter.
func (p probe) run(ctx context.Context, rows int, fill func() error, outputs []string) ([][][]byte, error) {
	defer p.conns.Warnings()
	_, err := exec(ctx, p.conns, schema.Home, fmt.Sprintf(
		"CREATE TEMPORARY TABLE %s (shoal_row BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE = InnoDB SELECT %s FROM %s LIMIT 0",
		probeTable, columnList(p.text, p.table, p.columns), p.text.QuoteTable(p.table.Name)))
	if err != nil {
		return nil, err
	}
	// If this fails, the connection is reset or closed before it is used again.
	defer func() { _, _ = exec(ctx, p.conns, schema.Home, "DROP TEMPORARY TABLE "+probeTable) }()
	p.conns.Warnings()
	if err := fill(); err != nil {
		return nil, err
	}
	stored, err := p.conns.Fetch(ctx, schema.Home, fmt.Sprintf("SELECT CAST(%s AS BINARY) FROM %s ORDER BY shoal_row LIMIT %d",
		strings.Join(outputs, " AS BINARY), CAST("), probeTable, rows+1))
	if err != nil {
		return nil, err
	}
	if len(stored.Rows) != rows {
		return nil, errMiscounted
	}
	return stored.Rows, nil
}

var errMiscounted = errors.New("a node found another number of rows in the data than Shoal did, so none was written")

func columnList(text statement.Statement, table *schema.Table, columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = text.Quote(table.Columns[column].Name)
	}
	return strings.Join(names, ", ")
}

// bucketOutput returns the output that gives a row's bucket, or 0 for a table without a shard key.
// With viaText it is the bucket that the row has after its key is written out and stored again,
// which differs for a TIMESTAMP in the hour that repeats when clocks go back.
func (p probe) bucketOutput(viaText bool) string {
	if p.table.Placement != schema.Sharded {
		return "0"
	}
	operands := make([]string, len(p.table.ShardKey))
	for i, ordinal := range p.table.ShardKey {
		column := &p.table.Columns[ordinal]
		if operands[i] = p.text.Quote(column.Name); viaText && column.Type.Kind == types.Timestamp {
			operands[i] = fmt.Sprintf("CAST(%s AS DATETIME(%d))", operands[i], column.Type.Scale)
		}
	}
	return p.table.BucketSQL(operands)
}

func parseBucket(field []byte) (int, error) {
	bucket, err := strconv.ParseUint(string(field), 10, 64)
	return int(bucket % schema.Buckets), err
}

// valueOutput returns the output from which storedLiteral rebuilds a column's exact value.
func (p probe) valueOutput(ordinal int) string {
	column := &p.table.Columns[ordinal]
	name := p.text.Quote(column.Name)
	switch kind := column.Type.Kind; {
	case kind == types.Float || kind == types.Double:
		return "CAST(" + name + " AS DOUBLE)"
	case kind.IsNumber() || kind == types.Enum || kind == types.Set:
		return name + " + 0"
	}
	return name
}

// storedLiteral returns SQL that stores the value of which a valueOutput gave the field.
func storedLiteral(t types.Type, field []byte) string {
	switch {
	case field == nil:
		return "NULL"
	case t.Kind.IsNumber() || t.Kind == types.Enum || t.Kind == types.Set:
		return string(field)
	case t.Kind.IsTemporal():
		return fmt.Sprintf("_latin1 '%s'", field)
	case t.Kind == types.JSON:
		return fmt.Sprintf("_utf8mb4 X'%X'", field)
	}
	return fmt.Sprintf("_binary X'%X'", field) // a column takes binary strings as its own character set
}

// hint returns the statement's optimizer hints, which may set variables that change what is stored.
func hint(text *lex.Text) string {
	if text.Hint == nil {
		return ""
	}
	return " /*+" + string(text.Hint) + "*/"
}
