package vexec

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
)

type unnestSource struct {
	oneLane
	columns   []*rel.Column
	packed    evaluator
	vectors   []*types.Vector
	batchSize int
}

func (b *builder) unnest(n *physical.Node, op *physical.Unnest) openPipeline {
	packed := b.compileColumn(op.Packed, op.Packed.Type(), nil)
	return b.from(n, &unnestSource{
		columns: op.Cols, packed: packed, vectors: vectorsOf(typesOf(op.Cols)), batchSize: b.BatchSize,
	}, op.Cols)
}

func (s *unnestSource) produce(_ context.Context, _ int, emit emit) error {
	packed, err := s.packed(noInput, noInput.Rows)
	if err != nil || packed.Nulls[0] {
		return err
	}
	var all [][]*string
	if err := json.Unmarshal(packed.Bytes[0], &all); err != nil {
		return err
	}
	for rows := range slices.Chunk(all, s.batchSize) {
		for column, v := range s.vectors {
			v.Reset(len(rows))
			for i, row := range rows {
				if err := s.unpack(column, int32(i), row[column]); err != nil {
					return err
				}
			}
		}
		if err := emit(&Batch{s.vectors, types.All(len(rows))}); err != nil {
			return err
		}
	}
	return nil
}

func (s *unnestSource) unpack(column int, slot int32, field *string) (err error) {
	v := s.vectors[column]
	if field == nil {
		v.SetNull(slot)
		return nil
	}
	text := []byte(*field)
	if rel.PackedAsHex(s.columns[column]) {
		text, err = hex.DecodeString(*field)
		if err != nil {
			return err
		}
	} else if v.Type.Kind.IsText() {
		text = types.Transcode(text, types.Utf8mb4Default, v.Type.Collation)
	}
	return v.ParseText(slot, text)
}
