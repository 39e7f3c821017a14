package shards

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"github.com/go-mysql-org/go-mysql/mysql"
)

// A node does not say in its reply how many rows it has examined, but performance_schema remembers that for the last
// ten statements of each connection. A trail finds them there afterwards, through another connection.

// Trail is the last requests of one statement on one connection.
type Trail struct {
	node       int
	connection uint32
	// sent counts the rows of the replies.
	sent uint64
	// count is the number of all requests, and last is a ring.
	count int
	last  [8]mark
}

// mark recognises a request: by a hash of the start of its text, or by the id of its prepared statement.
type mark struct{ text, prepared uint32 }

// markedBytes is less than performance_schema keeps of a text.
const markedBytes = 256

// markOf stops at the first byte beyond ASCII, since the node converts the text's character set.
func markOf(sql []byte) mark {
	sql = bytes.TrimLeft(sql, " \t\r\n")
	end := 0
	for end < min(len(sql), markedBytes) && sql[end] < utf8.RuneSelf {
		end++
	}
	return mark{text: uint32(xxhash.Sum64(bytes.TrimRight(sql[:end], " \t\r\n;")))}
}

func (n *nodeSession) noteRequest(command byte, argument []byte) {
	if string(argument) == showWarningsSQL {
		return // it examines nothing, but would be estimated once the node has forgotten it
	}
	t := &n.trail
	if t.count > 0 && t.connection != n.conn.ID() {
		n.earlierTrails, t.count = append(n.earlierTrails, *t), 0
	}
	switch place := &t.last[t.count%len(t.last)]; command {
	case mysql.COM_QUERY:
		*place = markOf(argument)
	case mysql.COM_STMT_EXECUTE:
		*place = mark{prepared: binary.LittleEndian.Uint32(argument)}
	default:
		return
	}
	t.connection = n.conn.ID()
	t.count++
}

// pastRequest is a request that a node remembers.
type pastRequest struct {
	mark
	// isExecution says that it ran a prepared statement, but not which.
	isExecution       bool
	rows, picoseconds uint64
}

// selectHistory lists a connection's requests from the latest back, and then the mean of each prepared statement.
const selectHistory = `SELECT event_id, CAST(sql_text AS BINARY), event_name = 'statement/com/Execute', 0,
		rows_examined, timer_wait
	FROM performance_schema.events_statements_history WHERE thread_id = PS_THREAD_ID(%d) AND nesting_event_level = 0
	UNION ALL SELECT 0, NULL, 0, statement_id, sum_rows_examined DIV count_execute, 0
	FROM performance_schema.prepared_statements_instances
	WHERE owner_thread_id = PS_THREAD_ID(%[1]d) AND count_execute > 0 ORDER BY 1 DESC`

// RowsExamined asks a node how many rows it examined for a trail's requests. It reports false if the node remembers
// none of them. wasSlow says that they are probably the slowest that the connection has had of late.
func (c *Conns) RowsExamined(ctx context.Context, t Trail, wasSlow bool) (rows uint64, found bool, err error) {
	result, err := c.Fetch(ctx, On(t.node), fmt.Sprintf(selectHistory, t.connection))
	if err != nil {
		return 0, false, err
	}
	history := make([]pastRequest, len(result.Rows))
	for i, row := range result.Rows {
		past := &history[i]
		var prepared uint64
		if err := row.Scan(nil, nil, &past.isExecution, &prepared, &past.rows, &past.picoseconds); err != nil {
			return 0, false, err
		}
		past.prepared = uint32(prepared)
		if row[1] != nil && !past.isExecution {
			past.mark = markOf(row[1])
		}
	}
	rows, found = t.rowsIn(history, wasSlow)
	return rows, found, nil
}

// rowsIn adds up the trail's requests. Those that the history lacks count as the mean of the others, but at
// least as the rows that were sent.
func (t *Trail) rowsIn(history []pastRequest, wasSlow bool) (rows uint64, found bool) {
	matched := 0
	for _, m := range t.last[:min(t.count, len(t.last))] {
		at := slices.IndexFunc(history, func(past pastRequest) bool { return past.mark == m })
		if m.prepared != 0 && wasSlow {
			at = slowestExecution(history)
		}
		if at < 0 {
			continue
		}
		rows, matched = rows+history[at].rows, matched+1
		if history[at].prepared == 0 {
			history = slices.Delete(history, at, at+1)
		}
	}
	if matched > 0 && matched < t.count {
		rows = max(rows*uint64(t.count)/uint64(matched), t.sent)
	}
	return rows, matched > 0
}

func slowestExecution(history []pastRequest) int {
	at := -1
	for i, past := range history {
		if past.isExecution && (at < 0 || past.picoseconds > history[at].picoseconds) {
			at = i
		}
	}
	return at
}
