package stats

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const (
	// A sample has about sampleRows rows, or fewer if they would have more than sampleFields fields.
	sampleRows   = 30_000
	sampleFields = 400_000
	// sampledChars is the length of the prefix of a string that is sampled.
	sampledChars = 128
	// scannedRows is about the most that a node reads for a sample.
	scannedRows = 250_000.0
)

// Sample returns a copy of a base table with statistics from a random sample. expected is an estimate of its rows.
// conns must use [shards.ServiceSettings].
func Sample(
	ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, table *schema.Table, expected int64,
) (*schema.Table, error) {
	nodes, rows := nodesOf(snapshot, table), float64(max(expected, 1))
	wanted := min(sampleRows, sampleFields/len(table.Columns))
	s := sampler{conns: conns, table: table, scanned: min(scannedRows*float64(nodes)/rows, 1), most: 2 * wanted}
	s.kept = min(float64(wanted)/(rows*s.scanned), 1)
	parts := make([][]shards.Row, nodes)
	group, ctx := errgroup.WithContext(ctx)
	for node := range nodes {
		group.Go(func() (err error) {
			parts[node], err = s.fetch(ctx, node, rowsOf(snapshot, table, node))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	sample := slices.Concat(parts...)
	measured := *table
	measured.Columns = slices.Clone(table.Columns)
	measured.Rows = int64(float64(len(sample)) / s.kept)
	if s.scanned < 1 || slices.ContainsFunc(parts, func(part []shards.Row) bool { return len(part) == s.most }) {
		measured.Rows = max(expected, int64(len(sample)))
	}
	for i := range measured.Columns {
		column := &measured.Columns[i]
		column.Stats = describe(column, sample, i, measured.Rows)
		if isUnique(table, i) {
			column.Stats.Distinct = measured.Rows - column.Stats.Nulls
		}
	}
	return &measured, nil
}

type sampler struct {
	conns *shards.Conns
	table *schema.Table
	// scanned is the share of the rows that a node reads, and kept the share of those that it sends.
	scanned, kept float64
	most          int
}

func (s sampler) fetch(ctx context.Context, node int, from string) ([]shards.Row, error) {
	fields := make([]string, len(s.table.Columns))
	for i := range fields {
		fields[i] = fmt.Sprint(sampledSQL(&s.table.Columns[i]), " c", i)
	}
	rows := "SELECT " + strings.Join(fields, ", ") + " FROM " + from
	if s.scanned < 1 {
		keyRanges, err := s.keyRanges(ctx, node)
		if err != nil {
			return nil, err
		}
		if keyRanges != "" {
			rows += " AND (" + keyRanges + ")"
		}
		// The limit bounds the scan even if most keys lie in one range.
		rows = fmt.Sprintf("SELECT * FROM (%s LIMIT %.0f) scanned WHERE TRUE", rows, 1.5*scannedRows)
	}
	// The seed makes the same rows give the same plans.
	sql := fmt.Sprintf("%s AND RAND(%d) < %g LIMIT %d", rows, node, s.kept, s.most)
	reply, err := s.conns.Fetch(ctx, shards.On(node), sql)
	if err != nil {
		return nil, err
	}
	return reply.Rows, nil
}

// keyRanges returns a condition for ranges from all over an integer primary key. With any other key it
// returns none, and a node reads its first rows.
func (s sampler) keyRanges(ctx context.Context, node int) (string, error) {
	const count = 256
	if len(s.table.Indexes) == 0 || s.table.Indexes[0].Name != "PRIMARY" {
		return "", nil
	}
	key := &s.table.Columns[s.table.Indexes[0].Columns[0]]
	if key.Bits == 0 {
		return "", nil
	}
	name := lex.QuoteName(key.Name)
	table := lex.QuoteName(s.table.Database) + "." + lex.QuoteName(s.table.Table)
	reply, err := s.conns.Fetch(ctx, shards.On(node), fmt.Sprintf("SELECT MIN(%s), MAX(%[1]s) FROM %s", name, table))
	if err != nil {
		return "", err
	}
	var low, high float64 // 0 for an empty table
	if err := reply.Rows[0].Scan(&low, &high); err != nil {
		return "", err
	}
	step := (high - low) / count
	places := rand.New(rand.NewPCG(uint64(node), 0))
	ranges := make([]string, count)
	for i := range ranges {
		start := low + step*(float64(i)+places.Float64()*(1-s.scanned))
		ranges[i] = fmt.Sprintf("%s BETWEEN %.0f AND %.0f", name, start, start+step*s.scanned)
	}
	return strings.Join(ranges, " OR "), nil
}

// isOpaque reports whether only a column's NULLs are counted.
func isOpaque(column *schema.Column) bool {
	return column.Type.Kind == types.JSON || column.Type.Kind == types.Geometry
}

func sampledSQL(column *schema.Column) string {
	switch name := lex.QuoteName(column.Name); {
	case isOpaque(column):
		return "IF(" + name + " IS NULL, NULL, 0)"
	case column.Type.Kind == types.String:
		return fmt.Sprintf("LEFT(%s, %d)", name, sampledChars)
	case column.Type.Kind == types.Bit:
		return name + " + 0"
	default:
		return name
	}
}
