package dml

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sequence"
)

// autoIncrement returns the table's AUTO_INCREMENT column, or -1.
func autoIncrement(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.AutoIncrement })
}

// idGenerator generates the AUTO_INCREMENT values of one statement. It follows the steps of MySQL and InnoDB within a
// range that it has taken from the table's sequence, and returns the ids that they would not use up.
type idGenerator struct {
	table    *schema.Table
	column   int
	sequence *sequence.Sequence
	// increment and offset are the auto_increment variables.
	increment, offset uint64
	// rows is the number of rows that MySQL expects, or 0 for a bulk insert.
	rows  uint64
	taken sequence.Range
	idState
}

// idState is the part of a generator that is restored when rows are undone in order to be repeated.
type idState struct {
	// next is the statement's next id, or 0 before its first. It is in the interval from first up to limit.
	next, first, limit uint64
	intervals          int
	// pending is how many more rows InnoDB expects, and counter the table's counter as it would have it.
	pending, counter uint64
}

// newIDs returns nil unless the table has ids that are Shoal's to generate.
func (w *Writer) newIDs(table *schema.Table, rows int) *idGenerator {
	column := autoIncrement(table)
	if column < 0 || table.Placement == schema.Single {
		return nil
	}
	variable := func(name string) uint64 {
		n, _ := strconv.ParseUint(w.Settings().Variable(name), 10, 64) // empty unless the client has set it
		return max(n, 1)
	}
	return &idGenerator{
		table: table, column: column, sequence: w.Sequences.For(table.Name), rows: uint64(rows),
		increment: variable("auto_increment_increment"), offset: variable("auto_increment_offset"),
	}
}

// aligned returns the least id that is at least n and that the variables allow.
func (g *idGenerator) aligned(n uint64) uint64 {
	if n <= g.offset && g.increment > 1 {
		return g.offset
	}
	return sequence.Add(n, (g.increment-(n-g.offset)%g.increment)%g.increment)
}

// generate returns the id of the next row. remaining counts the rows that are known to follow it,
// whose ids are taken now so that they are consecutive.
func (g *idGenerator) generate(ctx context.Context, remaining int) (uint64, error) {
	if g.next == 0 || g.next >= g.limit {
		if err := g.nextInterval(ctx, uint64(remaining)); err != nil {
			return 0, err
		}
	}
	id := g.next
	g.next, g.pending = sequence.Add(id, g.increment), max(g.pending, 1)-1
	return min(id, sequence.MaxID(&g.table.Columns[g.column])), nil
}

func (g *idGenerator) nextInterval(ctx context.Context, remaining uint64) error {
	if g.pending == 0 {
		g.pending = min(uint64(1)<<min(g.intervals, 16), math.MaxUint16)
		if g.intervals == 0 && g.rows > 0 {
			g.pending = g.rows
		}
	}
	least := max(g.next, g.counter)
	start := func() {
		g.next = g.aligned(max(least, g.taken.From))
		g.limit = sequence.Add(g.next, g.pending*g.increment)
	}
	start()
	if g.limit > g.taken.To {
		count := g.pending
		if g.rows == 0 {
			count += 2 * remaining // enough for the doubled intervals
		}
		more, err := g.sequence.Reserve(ctx, g.table, max(least, g.offset), count*g.increment+g.increment-1)
		if err != nil {
			return err
		}
		if more.From != g.taken.To {
			g.taken.From = more.From
		}
		g.taken.To = more.To
		start()
	}
	g.first, g.counter, g.intervals = g.next, g.limit, g.intervals+1
	return nil
}

// given notes that the next row brings its own id, which is 0 unless it is positive.
func (g *idGenerator) given(id uint64) {
	after := sequence.Add(id, 1)
	if g.next > 0 && id >= g.next {
		g.next = g.aligned(after)
	}
	g.counter, g.pending = max(g.counter, after), max(g.pending, 1)-1
}

// skipped notes that the last row, before which the state was the given one, was not inserted. raises says
// that its explicit id has moved the counter all the same.
func (g *idGenerator) skipped(before idState, generated, raises bool) {
	switch {
	case generated:
		g.next -= g.increment
	case raises:
		g.next = before.next
	default:
		g.next, g.counter = before.next, before.counter
	}
}

// protect must be called before explicit ids are stored, and advance after that.
func (g *idGenerator) protect(ctx context.Context, explicit []uint64) error {
	if len(explicit) == 0 {
		return nil
	}
	return g.sequence.Protect(ctx, g.table, explicit)
}

func (g *idGenerator) advance(explicit []uint64) {
	if len(explicit) > 0 {
		g.sequence.Advance(slices.Max(explicit))
	}
}

func (g *idGenerator) finish() {
	g.sequence.Return(sequence.Range{From: max(g.counter, g.taken.From), To: g.taken.To})
}

// positiveID returns the id in a field, or 0 if it is not one that could be generated.
func positiveID(field []byte) uint64 {
	id, _ := strconv.ParseUint(string(field), 10, 64)
	return id
}

// reportedID returns the id in a field as a reply carries it.
func reportedID(field []byte) uint64 {
	if id, err := strconv.ParseInt(string(field), 10, 64); err == nil {
		return uint64(id)
	}
	return positiveID(field)
}

// withNewIDs moves the table's counter past the ids that write gives to rows.
func (tw *tableWriter) withNewIDs(
	ctx context.Context, changes []rowChange, write func() (uint64, error),
) (uint64, error) {
	g := tw.newIDs(tw.table, 0)
	if g == nil {
		return write()
	}
	var explicit []uint64
	for _, c := range changes {
		if c.after != nil && (c.before == nil || !sameField(c.before[g.column], c.after[g.column])) {
			explicit = append(explicit, positiveID(c.after[g.column]))
		}
	}
	if err := g.protect(ctx, explicit); err != nil {
		return 0, err
	}
	deleted, err := write()
	if err == nil {
		g.advance(explicit)
	}
	return deleted, err
}
