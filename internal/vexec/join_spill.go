package vexec

import (
	"bytes"
	"context"
	"encoding/binary"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/shoal-sql/shoal/internal/types"
)

// joinSpill takes over when a join's table does not fit. Both inputs are sorted by the hash of their
// keys, and joined a range of hashes at a time. The rows of one key must still fit.
type joinSpill struct {
	lease         lease
	active        bool
	build, probes *externalSort

	// mu guards what the lanes of the probing pipeline share.
	mu sync.Mutex
	// lanes counts those that have not ended. The last does the joining.
	lanes int
}

func (s *joinSpill) reset() {
	s.active = false
	s.lease.release()
	s.build.reset()
}

// addByHash adds rows whose keys have been evaluated. One that can match nothing goes anywhere.
func addByHash(ctx context.Context, to *externalSort, keys *joinKeys, vectors []*types.Vector, rows []int32) error {
	var hash [8]byte
	for _, row := range rows {
		key, _ := keys.of(row)
		binary.BigEndian.PutUint64(hash[:], xxhash.Sum64(key))
		to.keys.addBytes(hash[:])
	}
	return to.addRows(ctx, vectors, rows)
}

// insertOrSpill is the sink of the table's pipeline.
func (h *hashTable) insertOrSpill(ctx context.Context, in *Batch) error {
	s := h.spill
	if s.active {
		if err := h.keys.evaluate(in); err != nil {
			return err
		}
		h.kept = h.kept[:0]
		for _, row := range in.Rows {
			if _, ok := h.keys.of(row); ok {
				h.kept = append(h.kept, row)
			} else {
				h.hasNull = true
			}
		}
		return addByHash(ctx, s.build, h.keys, in.Cols, h.kept)
	}
	if err := h.insert(in); err != nil {
		return err
	}
	// Without keys there is nothing to divide the rows by.
	if fits, err := s.lease.hold(h.size()); fits || err != nil || len(h.keys.op.Keys) == 0 || h.rows == 0 {
		return err
	}
	s.active = true
	s.lease.release()
	defer func() { h.table, h.distinct = tableOf(h.types()), keySet{} }()
	return h.read(types.All(h.rows), h.batchSize, func(in *Batch) error { return h.insertOrSpill(ctx, in) })
}

func (h *hashTable) size() int { return h.bytes + h.distinct.size() + 4*len(h.next) + 8*len(h.first) }

// spillingProbe is a probe whose table may have spilled.
type spillingProbe struct{ *probe }

func (p spillingProbe) expect(lanes int) {
	p.table.spill.lanes = lanes
	p.table.spill.probes.reset()
}

func (spillingProbe) reset() {}

func (p spillingProbe) push(ctx context.Context, in *Batch, emit emit) error {
	s := p.table.spill
	if !s.active {
		return p.probe.push(ctx, in, emit)
	} else if err := p.keys.evaluate(in); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return addByHash(ctx, s.probes, p.keys, in.Cols, in.Rows)
}

func (p spillingProbe) flush(ctx context.Context, emit emit) error {
	h, s := p.table, p.table.spill
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lanes--; !s.active || s.lanes > 0 || s.probes.isEmpty() {
		return nil
	}
	build, err := s.build.cursor(ctx)
	if err != nil {
		return err
	}
	probes, err := s.probes.cursor(ctx)
	for more := true; more && err == nil; {
		h.clear()
		full := false
		err = build.each(ctx, h.batchSize, until(&full), func(in *Batch) error {
			if err := h.insert(in); err != nil {
				return err
			}
			fits, err := s.lease.hold(h.size())
			full = full || !fits
			return err
		})
		var limit []byte
		if limit, more = build.peek(); err == nil {
			err = probes.each(ctx, h.batchSize, func(hash []byte) bool { return !more || bytes.Compare(hash, limit) < 0 },
				func(in *Batch) error { return p.probe.push(ctx, in, emit) })
		}
	}
	return err
}
