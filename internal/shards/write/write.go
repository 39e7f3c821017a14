// Package write sends changes to the nodes that hold the rows: INSERT and LOAD DATA split by shard,
// and any statement applied to all shards or all copies of a table.
//
// A write to several nodes runs in a transaction on each, and commits only once all have succeeded.
// The commits themselves are separate, so a node that fails between them leaves the write partly done.
//
// Shoal works out a row's key only where there is one way to read it. Whatever needs rounding, a
// default, a time zone or evaluation is first stored in a temporary table on the home node.
package write

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Result is the reply to a statement, with the warnings that were taken from the connections.
type Result struct {
	OK       wire.OK
	Warnings []sqlerr.Warning
}

var number = regexp.MustCompile(`\d+`)

// Add adds one node's counts to a total, those in the info text too.
func Add(total *wire.OK, part wire.OK) {
	total.AffectedRows += part.AffectedRows
	total.Warnings = saturated(int(total.Warnings) + int(part.Warnings))
	counts := infoCounts(total.Info)
	total.Info = number.ReplaceAllStringFunc(cmp.Or(part.Info, total.Info), func(digits string) string {
		if part.Info == "" || len(counts) == 0 {
			return digits
		}
		n, _ := strconv.ParseUint(digits, 10, 64)
		n, counts = n+counts[0], counts[1:]
		return strconv.FormatUint(n, 10)
	})
}

// addWarnings adds the warnings of a node's reply, which r.OK counts already. Those about the
// statement's own text come from every node, and are kept only if the result lacks them.
func (r *Result) addWarnings(warnings []sqlerr.Warning) {
	earlier := r.Warnings
	for _, w := range warnings {
		if slices.Contains(aboutText, w.Code) && slices.Contains(earlier, w) {
			r.OK.Warnings--
		} else {
			r.Warnings = append(r.Warnings, w)
		}
	}
}

var aboutText = []uint16{
	mysql.ER_PARSE_ERROR, // in a hint
	mysql.ER_WARN_DEPRECATED_SYNTAX, mysql.ER_WARN_DEPRECATED_SYNTAX_NO_REPLACEMENT, mysql.WARN_NON_ASCII_SEPARATOR_NOT_IMPLEMENTED,
	3005, // DELAYED is ignored
	3719, // utf8 means utf8mb3
}

// setWarningCount makes the info text, whose last count is that of the warnings, agree with r.OK.
func (r *Result) setWarningCount() {
	if counted := strings.TrimRight(r.OK.Info, "0123456789"); counted != r.OK.Info && r.OK.Warnings < math.MaxUint16 {
		r.OK.Info = counted + strconv.Itoa(int(r.OK.Warnings))
	}
}

func saturated(warnings int) uint16 { return uint16(min(warnings, math.MaxUint16)) }

// infoCounts returns the numbers of a text such as "Records: 3  Duplicates: 1  Warnings: 0".
func infoCounts(info string) []uint64 {
	var counts []uint64
	for _, digits := range number.FindAllString(info, -1) {
		n, _ := strconv.ParseUint(digits, 10, 64)
		counts = append(counts, n)
	}
	return counts
}

// rowNumbers holds, for each row that a node was sent, its number in the client's statement.
type rowNumbers []int

var rowMention = regexp.MustCompile(`(?:^Row | at row )(\d+)(?:$| doesn't| was)`)

// translate returns a node's message with the client's number for the row it names, and that number.
func (r rowNumbers) translate(message string) (string, int) {
	at := rowMention.FindStringSubmatchIndex(message)
	if at == nil {
		return message, 0
	}
	n, err := strconv.Atoi(message[at[2]:at[3]])
	if err != nil || n < 1 || n > len(r) {
		return message, 0
	}
	return message[:at[2]] + strconv.Itoa(r[n-1]) + message[at[3]:], r[n-1]
}

func (r rowNumbers) translateError(err error) error {
	if err == nil {
		return nil
	}
	translated := *sqlerr.From(err)
	var row int
	if translated.Message, row = r.translate(translated.Message); row == 0 {
		return err
	}
	return &translated
}

func (r rowNumbers) translateWarnings(warnings []sqlerr.Warning) []sqlerr.Warning {
	for i := range warnings {
		warnings[i].Message, _ = r.translate(warnings[i].Message)
	}
	return warnings
}

// sortByRow puts the warnings of several nodes in the order of the rows that they name.
func sortByRow(warnings []sqlerr.Warning) {
	row := func(w sqlerr.Warning) (n int) {
		if match := rowMention.FindStringSubmatch(w.Message); match != nil {
			n, _ = strconv.Atoi(match[1])
		}
		return n
	}
	slices.SortStableFunc(warnings, func(a, b sqlerr.Warning) int { return cmp.Compare(row(a), row(b)) })
}

func exec(ctx context.Context, conns *shards.Conns, node int, sql string) (wire.OK, error) {
	result, err := conns.Fetch(ctx, node, sql)
	if err != nil {
		return wire.OK{}, err
	}
	return result.OK, nil
}
