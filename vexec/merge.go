package vexec

import (
	"bytes"
	"context"

	"github.com/shoal-sql/shoal/internal/types"
)

// orderedMerge reads sorted streams from several nodes as one.
type orderedMerge struct {
	scan    *nodeScan
	key     *rowKey
	inputs  []*mergeInput
	staged  *table
	order   []int32
	offsets []int32
}

// mergeInput is a stream's current batch. Its rows from taken up to at are merged but not yet emitted.
type mergeInput struct {
	*reader
	keys      keyList
	taken, at int
}

func (b *builder) merge(scan *nodeScan) *orderedMerge {
	return &orderedMerge{scan: scan, key: b.orderKey(scan.op.Merge, scan.columns), staged: newTable(scan.columns)}
}

func (m *orderedMerge) open(ctx context.Context) (int, error) {
	lanes, err := m.scan.open(ctx)
	for lanes > 0 && len(m.inputs) < len(m.scan.nodes) {
		m.scan.addLanes(len(m.inputs) + 1)
		m.inputs = append(m.inputs, &mergeInput{reader: m.scan.lanes[len(m.inputs)]})
	}
	return min(lanes, 1), err
}

func (m *orderedMerge) produce(ctx context.Context, _ int, emit emit) error {
	inputs := m.inputs[:len(m.scan.nodes)]
	defer func() {
		for _, input := range inputs {
			if input.stream != nil {
				input.stream.Close()
			}
		}
	}()
	if err := m.start(ctx, inputs); err != nil {
		return err
	}
	var picks []int
	for {
		least := -1
		for i, input := range inputs {
			if input.at < len(input.batch.Rows) &&
				(least < 0 || bytes.Compare(input.keys.at(input.at), inputs[least].keys.at(inputs[least].at)) < 0) {
				least = i
			}
		}
		if least < 0 {
			return nil
		}
		picks = append(picks, least)
		input := inputs[least]
		input.at++
		if input.at < len(input.batch.Rows) {
			continue
		}
		// The batch is about to be reused, so the rows that were picked from it are emitted first.
		if err := m.send(inputs, picks, emit); err != nil {
			return err
		}
		if err := m.refill(input); err != nil {
			return err
		}
		picks = picks[:0]
	}
}

// start sends all nodes their queries. If the query locks rows, each node must answer before the next is asked.
func (m *orderedMerge) start(ctx context.Context, inputs []*mergeInput) (err error) {
	for i := 0; err == nil && i < len(inputs); i++ {
		err = m.scan.start(ctx, inputs[i].reader, i, m.scan.keys[m.scan.nodes[i]])
		if err == nil && m.scan.op.Locks {
			err = m.refill(inputs[i])
		}
	}
	for i := 0; err == nil && i < len(inputs) && !m.scan.op.Locks; i++ {
		err = m.refill(inputs[i])
	}
	return err
}

func (m *orderedMerge) refill(input *mergeInput) error {
	if err := input.next(); err != nil {
		return err
	}
	input.taken, input.at = 0, 0
	input.keys.reset()
	for _, row := range input.batch.Rows {
		input.keys.add(m.key, input.batch.Cols, row)
	}
	return nil
}

func (m *orderedMerge) send(inputs []*mergeInput, picks []int, emit emit) error {
	m.staged.reset()
	m.offsets, m.order = m.offsets[:0], m.order[:0]
	for _, input := range inputs {
		m.offsets = append(m.offsets, int32(m.staged.rows))
		m.staged.add(input.vectors, types.All(input.at)[input.taken:])
		input.taken = input.at
	}
	for _, i := range picks {
		m.order = append(m.order, m.offsets[i])
		m.offsets[i]++
	}
	return m.staged.read(m.order, m.scan.BatchSize, emit)
}
