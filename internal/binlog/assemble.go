package binlog

import (
	"errors"
	"slices"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/shards/segment"
)

// assemble passes on the rows of a transaction's branches in the order in which the client changed them. It leaves out
// copies, and turns the insertion and the deletion of a row that has changed its node into one update.
func assemble(branches []*transaction, emit func(event.Rows) error) error {
	// An arrival has several parts if a copy had to be evicted in the middle of it.
	heads, arrivals := make([]*storedSegment, 0, len(branches)), map[int][]*storedSegment{}
	advance := func(store *rowStore, offset int64) error {
		next, err := store.segmentAt(offset)
		if next != nil {
			heads = append(heads, next)
		}
		return err
	}
	for _, branch := range branches {
		if err := advance(&branch.rows, 0); err != nil {
			return err
		}
	}
	for len(heads) > 0 {
		s := slices.MinFunc(heads, func(a, b *storedSegment) int { return a.Number - b.Number })
		heads = slices.DeleteFunc(heads, func(other *storedSegment) bool { return other == s })
		err := advance(s.store, s.end)
		switch s.Kind {
		case segment.Copy:
		case segment.Arrival:
			arrivals[s.Number] = append(arrivals[s.Number], s)
		case segment.Departure:
			err = errors.Join(err, emitUpdates(s, arrivals[s.Arrival], emit))
			delete(arrivals, s.Arrival)
		default:
			err = errors.Join(err, emitAll(s, emit))
		}
		if err != nil {
			return err
		}
	}
	if len(arrivals) > 0 {
		return errUnpaired
	}
	return nil
}

var errUnpaired = errUnreadable("The nodes' logs disagree about a row that has changed its node")

func emitAll(s *storedSegment, emit func(event.Rows) error) error {
	for s.more() {
		rows, err := s.read()
		if err == nil {
			err = emit(rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func emitUpdates(departure *storedSegment, arrival []*storedSegment, emit func(event.Rows) error) (err error) {
	var deleted, inserted *event.Images
	for {
		if deleted, err = refill(deleted, departure); err != nil {
			return err
		}
		if inserted, err = refill(inserted, arrival...); err != nil {
			return err
		}
		if deleted.More() != inserted.More() {
			return errUnpaired
		}
		if !deleted.More() {
			return nil
		}
		rows, err := event.Update(deleted, inserted)
		if err == nil {
			err = emit(rows)
		}
		if err != nil {
			return err
		}
	}
}

// refill returns the rows of the next event in some segments, once those of the last are used up.
func refill(images *event.Images, segments ...*storedSegment) (*event.Images, error) {
	next := slices.IndexFunc(segments, (*storedSegment).more)
	if images.More() || next < 0 {
		return images, nil
	}
	rows, err := segments[next].read()
	if err != nil {
		return nil, err
	}
	return rows.Images()
}
