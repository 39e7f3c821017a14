package dml

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

// Result is the reply to a statement, with the warnings that were taken from the connections.
type Result struct {
	OK       wire.OK
	Warnings []sqlerr.Warning
	// GeneratedID is the new LAST_INSERT_ID(), or 0 if the statement stored no generated id.
	GeneratedID uint64
}

// SetWarningCount puts the number of all the statement's warnings at the end of the info text.
func (r *Result) SetWarningCount(count uint64) {
	if at := lastNumber.FindStringIndex(r.OK.Info); at != nil {
		r.OK.Info = r.OK.Info[:at[0]] + strconv.FormatUint(count, 10)
	}
}

// warningList collects the warnings of a statement's parts.
type warningList struct {
	list []sqlerr.Warning
	// raised also counts the warnings that are not in the list.
	raised int
}

// IsAboutText reports whether a warning is about how a statement is spelled, so that every node repeats it.
func IsAboutText(w sqlerr.Warning) bool { return slices.Contains(aboutText, w.Code) }

var aboutText = []uint16{
	mysql.ER_PARSE_ERROR, // in a hint
	mysql.ER_WARN_DEPRECATED_SYNTAX, mysql.ER_WARN_DEPRECATED_SYNTAX_NO_REPLACEMENT,
	mysql.WARN_NON_ASCII_SEPARATOR_NOT_IMPLEMENTED,
	mysql.ER_WARN_VIEW_WITHOUT_KEY,
	3005, // DELAYED is ignored
	3719, // utf8 means utf8mb3
}

func (n *warningList) add(more warningList) {
	earlier := n.list
	n.raised += more.raised
	for _, w := range more.list {
		if IsAboutText(w) && slices.Contains(earlier, w) {
			n.raised--
		} else {
			n.list = append(n.list, w)
		}
	}
}

// replaceTextWarnings puts the warnings about the client's text in place of those about Shoal's SQL.
func (n *warningList) replaceTextWarnings(textWarnings warningList) {
	rest := slices.DeleteFunc(slices.Clone(n.list), IsAboutText)
	n.list, n.raised = slices.Concat(textWarnings.list, rest), n.raised-len(n.list)+len(rest)+textWarnings.raised
}

// keep puts the warnings in the order of the rows that they name, and drops all but the first few.
func (n *warningList) keep(limit int) {
	if len(n.list) < 2 {
		return
	}
	rows := make(map[string]int, len(n.list))
	for _, w := range n.list {
		if match := rowMention.FindStringSubmatch(w.Message); match != nil {
			rows[w.Message], _ = strconv.Atoi(match[1])
		}
	}
	slices.SortStableFunc(n.list, func(a, b sqlerr.Warning) int {
		return cmp.Compare(rows[a.Message], rows[b.Message])
	})
	n.list = n.list[:min(len(n.list), limit)]
}

func (n *warningList) result(ok wire.OK) Result {
	ok.Warnings = saturated(n.raised)
	return Result{OK: ok, Warnings: n.list}
}

// warningList returns the reply's warnings, with the client's numbers for the rows that they name.
func (r reply) warningList(rows rowNumbers) warningList {
	for i := range r.warnings {
		r.warnings[i].Message, _ = rows.translate(r.warnings[i].Message)
	}
	return warningList{r.warnings, int(r.Warnings)}
}

// ignored returns an error as the warning that IGNORE makes of it.
func ignored(err error) warningList {
	e := sqlerr.From(err)
	return warningList{[]sqlerr.Warning{{Level: "Warning", Code: e.Code, Message: e.Message}}, 1}
}

var number, lastNumber = regexp.MustCompile(`\d+`), regexp.MustCompile(`\d+$`)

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

func consecutive(first, count int) rowNumbers {
	numbers := make(rowNumbers, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}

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
	return reworded(err, func(message string) string {
		message, _ = r.translate(message)
		return message
	})
}

// reworded returns the error with another message, or itself if that is the same.
func reworded(err error, reword func(message string) string) error {
	if err == nil {
		return nil
	}
	changed := *sqlerr.From(err)
	if message := reword(changed.Message); message != changed.Message {
		changed.Message = message
		return &changed
	}
	return err
}
