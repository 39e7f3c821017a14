package rowcopy

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// A node closes a connection that sends more than its max_allowed_packet. That would look like a failure of the node
// and be tried again for ever, so statements are cut to fit.

// packetSlack is the room that a statement leaves in a packet, for its fixed words.
const packetSlack = 200

// insertStatements returns statements that insert rows, given the start of an INSERT and each row's values. None is
// longer than limit. It returns false if a row cannot be sent so.
func insertStatements(insert string, rows [][]byte, limit int) (statements []string, ok bool) {
	room := limit - packetSlack - len(insert)
	var list []byte
	flush := func() {
		if len(list) > 0 {
			statements, list = append(statements, insert+string(list[1:])), list[:0]
		}
	}
	for _, values := range rows {
		if len(list)+len(values) > room {
			flush()
		}
		if len(values) <= room {
			list = append(append(list, ','), values...)
			continue
		}
		assignments, short, ok := throughVariables(values, limit)
		if !ok || len(short) > room {
			return nil, false
		}
		statements = append(append(statements, assignments...), insert+string(short))
	}
	flush()
	return statements, true
}

// throughVariables returns statements that build a row's long strings piece by piece in user variables, and the row's
// values with those variables in their place. It returns false if a string is too long for a node to build.
func throughVariables(values []byte, limit int) (assignments []string, short []byte, ok bool) {
	const longLiteral = 100
	var text lex.Text
	if text.Scan(values, lex.Mode{LegacyCharset: true}) != nil || limit < 2*packetSlack {
		return nil, nil, false
	}
	edits := rewrite.New(&text)
	for n, token := range text.Literals {
		i := int(token)
		if len(text.Raw(i)) < longLiteral || !text.IsAny(i-1, "_binary", "_utf8mb4") {
			continue
		}
		value, err := bytesOf(&text, i)
		if err != nil || len(value) > limit {
			return nil, nil, false
		}
		variable := fmt.Sprint("@shoal_value_", n)
		assignments = append(assignments, "SET "+variable+" = _binary''")
		for piece := range slices.Chunk(value, (limit-packetSlack)/2) {
			assignments = append(assignments, fmt.Sprintf("SET %s = CONCAT(%[1]s, X'%X')", variable, piece))
		}
		if text.Is(i-1, "_utf8mb4") {
			variable = "CONVERT(" + variable + " USING utf8mb4)"
		}
		edits.Replace(lex.Span{From: i - 1, To: i + 1}, variable)
	}
	return assignments, edits.SQL(), true
}

func bytesOf(text *lex.Text, literal int) ([]byte, error) {
	if text.Kind(literal) == lex.Hex {
		return hex.DecodeString(strings.Trim(string(text.Raw(literal)), "X'"))
	}
	return text.Unquoted(literal), nil
}

func errRowTooLong(t *Transfer, limit int) error {
	return sqlerr.Unsupported("moving a row of %s that does not fit a node's max_allowed_packet of %d: raise that",
		t.From.Table, limit)
}

// keyBatches cuts values of a key into runs whose condition fits a packet on any node.
func (a *Applier) keyBatches(k *key, values []string) (batches [][]string) {
	const wordsPerPart = len(" =  AND ")
	room := slices.Min(slices.Collect(maps.Values(a.packetLimits))) / 2
	// A node reads the whole index for a condition that is too large for its range_optimizer_max_mem_size.
	const maxComparisons = 4 * batchKeys
	most := min(batchKeys, maxComparisons/len(k.names))
	names, start, size := len(k.list())+wordsPerPart*len(k.names), 0, 0
	for i, value := range values {
		size += names + len(value)
		if i+1-start == most || size >= room || i+1 == len(values) {
			batches = append(batches, values[start:i+1])
			start, size = i+1, 0
		}
	}
	return batches
}
