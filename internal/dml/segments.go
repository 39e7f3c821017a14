package dml

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/shards/segment"
)

// This file gives a write's requests their segments, from which the cluster's binary log is put together.

// move is some rows that go from one node to one other. The log shows them as updated.
type move struct {
	changes            []rowChange
	arrival, departure segment.Segment
}

// numberSegments is called before a round's requests are sent.
func (r *round) numberSegments() {
	segments := r.Conns.Segments()
	for i := 0; i < len(r.steps) && segments != nil; i++ {
		s, shared := r.steps[i], segment.NoChanges
		if s.writesRows && s.requests[0].move == nil {
			shared = segments.Client(s.onlyNode())
		}
		for _, q := range s.requests {
			q.statement.Segment = shared
			if q.move != nil {
				q.statement.Segment = q.move.segmentIn(segments, s.departs)
			}
		}
	}
}

func (s *step) onlyNode() int {
	if slices.ContainsFunc(s.requests, func(q *request) bool { return q.node != s.requests[0].node }) {
		return segment.SeveralNodes
	}
	return s.requests[0].node
}

func (m *move) segmentIn(segments *segment.Numbering, departs bool) segment.Segment {
	if m.arrival.Kind == segment.Unknown {
		m.arrival = segments.Arrival()
	}
	if !departs {
		return m.arrival
	}
	if m.departure.Kind == segment.Unknown {
		m.departure = segments.Departure(m.arrival)
	}
	return m.departure
}

// groupMoves divides the rows that change their nodes. Without a log to mark, they all go together.
func (m *changeBatch) groupMoves(ctx context.Context) error {
	byRoute := map[[2]int]*move{}
	for _, c := range m.move {
		var route [2]int
		for i, row := range []image{c.before, c.after} {
			node, err := m.owner(ctx, row)
			if err != nil {
				return err
			}
			if m.Conns.Segments() != nil {
				route[i] = node
			}
		}
		if byRoute[route] == nil {
			byRoute[route] = new(move)
			m.moved = append(m.moved, byRoute[route])
		}
		byRoute[route].changes = append(byRoute[route].changes, c)
	}
	return nil
}

// insertMoved stores the rows on their new nodes.
func (m *changeBatch) insertMoved(ctx context.Context) error {
	s := m.writeStep(m.round, inOrder)
	return m.eachMove(s, func(changes []rowChange) error { return m.insert(ctx, s, images(changes, afterOf), "") })
}

// removeMoved deletes the rows from their old nodes. The log pairs them with the new ones by their order, which a node
// keeps only if each has its own statement.
func (m *changeBatch) removeMoved(ctx context.Context) error {
	s, size := m.writeStep(m.round, inParallel), max(len(m.move), 1)
	s.departs = true
	if m.Conns.Segments() != nil {
		size = 1
	}
	return m.eachMove(s, func(changes []rowChange) error {
		for some := range slices.Chunk(changes, size) {
			if err := m.remove(ctx, s, images(some, beforeOf)); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachMove calls add for each move, and notes which of the step's requests it has added.
func (m *changeBatch) eachMove(s *step, add func([]rowChange) error) error {
	for _, move := range m.moved {
		earlier := len(s.requests)
		if err := add(move.changes); err != nil {
			return err
		}
		for _, q := range s.requests[earlier:] {
			q.move = move
		}
	}
	return nil
}
