// Package segment marks a transaction's changes in the nodes' binary logs, so that the logs can be merged.
//
// A node logs only its own part of a transaction. That does not say in which order the nodes were written, or which
// rows are Shoal's copies. So each part is divided into segments, which are numbered across the nodes. A segment is
// ended by a savepoint whose name describes it, since a node logs a savepoint's name and nothing else is as cheap. The
// mark must follow its segment, because a node does not log a savepoint that precedes its first change.
//
// Changes that no mark follows are the client's, and are the last of their transaction. So a transaction that stays on
// one node needs no marks.
package segment

import (
	"fmt"
	"strconv"
	"strings"
)

// Kind says what the rows of a segment are. The values are stored in the logs.
type Kind uint8

// The kinds.
const (
	// Unknown is for a request of which the caller says nothing. It is taken to change the client's rows.
	Unknown Kind = iota
	// Client is rows as the client has changed them.
	Client
	// Copy is rows that repeat or remove what another node has.
	Copy
	// Arrival is the insertion of rows that come from another node. Departure deletes them there, in that order.
	Arrival
	Departure
	// None is for a request that changes none of the client's tables, and so may be part of any segment.
	None
)

// Segment is some consecutive changes on one node.
type Segment struct {
	Kind Kind
	// Number orders the segments of a transaction. Those with the same number do not depend on each other.
	Number int
	// Arrival is the number of the segment that inserts a Departure's rows.
	Arrival int
}

// The segments that have no number.
var (
	Copies    = Segment{Kind: Copy}
	NoChanges = Segment{Kind: None}
)

// Mark ends a segment.
type Mark struct {
	Segment
	// Prepared is the number of the transaction's prepared branches in its decider's last mark, and otherwise 0.
	Prepared int
}

const prefix = "shoal_log_"

func (m Mark) name() string {
	return fmt.Sprintf("%s%d_%d_%d_%d", prefix, m.Kind, m.Number, m.Arrival, m.Prepared)
}

// SQL returns the statement that logs the mark.
func (m Mark) SQL() string { return "SAVEPOINT " + m.name() }

// ParseMark returns the mark that a savepoint stands for, if it is one.
func ParseMark(savepoint string) (Mark, bool) {
	rest, ok := strings.CutPrefix(savepoint, prefix)
	fields := strings.Split(rest, "_")
	var numbers [4]int
	if !ok || len(fields) != len(numbers) {
		return Mark{}, false
	}
	for i, field := range fields {
		var err error
		if numbers[i], err = strconv.Atoi(field); err != nil {
			return Mark{}, false
		}
	}
	return Mark{Segment{Kind(numbers[0]), numbers[1], numbers[2]}, numbers[3]}, true
}
