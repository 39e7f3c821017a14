package vexec

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
)

// Batch is some rows of a result. Its vectors belong to whoever made it, and are reused as soon as
// the call that passed it returns.
type Batch struct {
	Cols []*types.Vector
	Rows types.Sel
}

// emit receives batches, none of them empty.
type emit = func(*Batch) error

// layout says which column each vector of a batch holds.
type layout []*rel.Column

// positions returns where the columns are.
func (l layout) positions(columns []*rel.Column) []int {
	positions := make([]int, len(columns))
	for i, c := range columns {
		positions[i] = slices.Index(l, c)
	}
	return positions
}

func newVectors(columns []*rel.Column) []*types.Vector { return vectorsOf(typesOf(columns)) }

func vectorsOf(of []types.Type) []*types.Vector {
	vectors := make([]*types.Vector, len(of))
	for i, t := range of {
		vectors[i] = types.NewVector(t, 0)
	}
	return vectors
}

// pick appends the vectors at the positions.
func pick(dst, vectors []*types.Vector, positions []int) []*types.Vector {
	for _, at := range positions {
		dst = append(dst, vectors[at])
	}
	return dst
}

// table keeps rows beyond the life of their batches.
type table struct {
	cols []*types.Vector
	rows int
	// bytes is about what the rows take.
	bytes int
	// view is reused for reading.
	view Batch
}

func newTable(columns []*rel.Column) *table { return tableOf(typesOf(columns)) }

func tableOf(of []types.Type) *table {
	return &table{cols: vectorsOf(of), view: Batch{Cols: vectorsOf(of)}}
}

func (t *table) reset() {
	for _, v := range t.cols {
		v.Reset(0)
	}
	t.rows, t.bytes = 0, 0
}

// add copies rows of the given vectors.
func (t *table) add(vectors []*types.Vector, rows []int32) {
	for i, v := range t.cols {
		v.Append(vectors[i], rows)
		if v.Type.Kind.Storage() == types.InBytes {
			for row, value := range v.Bytes[t.rows:] {
				if !v.Nulls[t.rows+row] {
					t.bytes += len(value)
				}
			}
		}
	}
	t.rows += len(rows)
	t.bytes += slotSize * len(t.cols) * len(rows)
}

// slotSize is between what a vector takes for an integer and for a decimal.
const slotSize = 24

// read emits the listed rows in that order.
func (t *table) read(rows []int32, batchSize int, emit emit) error {
	for chunk := range slices.Chunk(rows, batchSize) {
		for i, v := range t.view.Cols {
			v.Gather(t.cols[i], chunk)
		}
		t.view.Rows = types.All(len(chunk))
		if err := emit(&t.view); err != nil {
			return err
		}
	}
	return nil
}
