package write

import (
	"bytes"
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// unplaced is the bucket of a row that only the home node can place.
const unplaced = -1

// loadRouter finds the bucket of each row of a file, and refuses the rows that would need a
// generated id or that would not come out the same twice. All rows of a broadcast table get bucket 0.
type loadRouter struct {
	load      *Load
	table     *schema.Table
	mode      functions.SQLMode
	collation types.Collation
	// fieldOf holds each column's place in a row, or -1 if the file does not give its value.
	fieldOf []int
	id      int
	// leastFields is how many fields a row needs for no volatile default to matter.
	leastFields int
	key         []types.Value
}

func newLoadRouter(l *Load, table *schema.Table, mode functions.SQLMode) (*loadRouter, error) {
	r := &loadRouter{load: l, table: table, mode: mode, id: autoIncrement(table), key: make([]types.Value, len(table.ShardKey))}
	r.collation, _ = types.DefaultCollation(l.charset)
	l.format.utf8 = r.collation.Charset() == "utf8mb4" || r.collation.Charset() == "utf8mb3"
	if r.collation == 0 || r.collation.MaxBytes() > 1 && !l.format.utf8 {
		return nil, sqlerr.Unsupported("LOAD DATA into a sharded or broadcast table from a file in %s", l.charset)
	}
	columns := visibleColumns(table)
	if items := l.text.Split(l.list); len(items) > 0 {
		columns = columns[:0]
		for _, item := range items {
			columns = append(columns, columnNamed(table, l.text, item))
		}
	}
	l.format.fields = len(columns)
	r.fieldOf = slices.Repeat([]int{-1}, len(table.Columns))
	for at, column := range columns {
		if column >= 0 {
			r.fieldOf[column] = at
		}
	}
	var computed []int
	for _, assignment := range l.text.Split(l.set) {
		if column, _ := assigned(table, l.text, assignment); column >= 0 {
			computed, r.fieldOf[column] = append(computed, column), -1
		}
	}
	return r, r.checkRepeatable(computed)
}

// checkRepeatable makes sure that the columns which must come out the same on two nodes do.
func (r *loadRouter) checkRepeatable(computed []int) error {
	text, set := r.load.text, r.load.set
	volatility, _ := text.Volatility(set)
	unsteadySet := volatility >= functions.Volatile || text.HasQuery(set)
	for ordinal := range r.table.Columns {
		column := &r.table.Columns[ordinal]
		if r.table.Placement == schema.Sharded && ordinal != r.id && !slices.Contains(r.table.ShardKey, ordinal) {
			continue
		}
		volatileDefault := statement.DefaultVolatility(column) >= functions.Volatile
		switch at, isComputed := r.fieldOf[ordinal], slices.Contains(computed, ordinal); {
		case isComputed && (unsteadySet || hasVolatileDefault(r.table)), at < 0 && volatileDefault:
			return sqlerr.Unsupported("LOAD DATA that gives the column %s of a %s table a volatile value", column.Name, r.table.Placement)
		case at < 0 && !isComputed && column.AutoIncrement:
			return cannotGenerateIDs(r.table)
		case volatileDefault:
			r.leastFields = max(r.leastFields, at+1)
		}
	}
	return nil
}

// bucket returns a row's bucket, or unplaced.
func (r *loadRouter) bucket(fields []field) (int, error) {
	if len(fields) < r.leastFields {
		return 0, sqlerr.Unsupported("LOAD DATA of a row that stops short of a column with a volatile default")
	}
	if r.id >= 0 {
		v, ok := r.value(fields, r.id)
		if !ok {
			return unplaced, nil
		}
		switch _, origin := originOf(&r.table.Columns[r.id], v, r.mode); origin {
		case idUnknown:
			return unplaced, nil
		case idGenerated:
			return 0, cannotGenerateIDs(r.table)
		}
	}
	for i, column := range r.table.ShardKey {
		v, ok := r.value(fields, column)
		if ok {
			r.key[i], ok = schema.StoredKey(&r.table.Columns[column], v)
		}
		if !ok {
			return unplaced, nil
		}
	}
	return r.table.Bucket(r.key), nil
}

func (r *loadRouter) value(fields []field, column int) (types.Value, bool) {
	at := r.fieldOf[column]
	if at < 0 || at >= len(fields) {
		return types.Value{}, false
	}
	text := fields[at].text
	return types.Value{Type: types.StringType(len(text), r.collation, types.Coercible), Bytes: text}, fields[at].plain
}

// place has the home node load the batch's unplaced rows into a probe, and gives them their buckets.
func (r *loadRouter) place(ctx context.Context, conns *shards.Conns, b *batch) error {
	data, numbers := b.pick(func(bucket int) bool { return bucket == unplaced })
	if len(numbers) == 0 {
		return nil
	}
	p := probe{conns: conns, text: r.load.text, table: r.table}
	for column := range r.table.Columns {
		p.columns = append(p.columns, column)
	}
	outputs := []string{p.bucketOutput(false)}
	if r.id >= 0 {
		outputs = append(outputs, p.valueOutput(r.id))
	}
	stored, err := p.run(ctx, len(numbers), func() error {
		head := r.load.text.Source(statement.Span{To: r.load.text.Find(0, "INTO", "TABLE")}) + " INTO TABLE " + probeTable
		_, err := conns.Load(ctx, schema.Home, r.load.sqlFor(head, r.table), bytes.NewReader(data))
		return numbers.translateError(err)
	}, outputs)
	if err != nil {
		return err
	}
	for i, fields := range stored {
		if r.id >= 0 && string(fields[1]) == "0" {
			return cannotGenerateIDs(r.table)
		}
		if b.buckets[numbers[i]-b.first], err = parseBucket(fields[0]); err != nil {
			return err
		}
	}
	return nil
}
