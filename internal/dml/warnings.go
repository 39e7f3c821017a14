package dml

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
)

// MySQL lists a statement's warnings in the order of its rows. Each node lists only its own, so they are merged by the
// rows that they are about.

// warning is a warning with the number of its row. If guessed is set, the row may be a later one of the same request.
type warning struct {
	sqlerr.Warning
	row     int
	guessed bool
}

// warningList collects the warnings of a statement's parts.
type warningList struct {
	list []warning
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

// warningsOf returns a reply's warnings, with the client's numbers for the rows that they name.
func warningsOf(reply shards.Reply, rows rowNumbers) warningList {
	found, row := warningList{raised: int(reply.OK.Warnings)}, 0
	if len(rows) > 0 {
		row = rows[0]
	}
	for _, w := range reply.Warnings {
		var named int
		w.Message, named = rows.translate(w.Message)
		if IsAboutText(w) {
			found.list = append(found.list, warning{Warning: w})
			continue
		}
		row = cmp.Or(named, row)
		found.list = append(found.list, warning{w, row, named == 0 && len(rows) > 1})
	}
	return found
}

// placeDuplicates finds the rows of the warnings about duplicates, which name only a key and its value. valueOf returns
// how MySQL would print that key of one of the request's rows.
func (n *warningList) placeDuplicates(rows rowNumbers, valueOf func(position int, w sqlerr.Warning) (string, bool)) {
	defer n.keepOrder()
	// The search goes backwards, since of two new rows with one key the later is the duplicate.
	end := len(rows)
	for i := len(n.list) - 1; i >= 0; i-- {
		w := &n.list[i]
		for at := end - 1; at >= 0 && w.guessed && w.Code == mysql.ER_DUP_ENTRY; at-- {
			value, known := valueOf(at, w.Warning)
			if !known {
				return
			}
			if strings.HasPrefix(w.Message, "Duplicate entry '"+value+"' for key '") {
				w.row, w.guessed, end = rows[at], false, at
			}
		}
	}
}

// keepOrder moves each guess up to the row of the warning before it.
func (n *warningList) keepOrder() {
	for i := 1; i < len(n.list); i++ {
		if n.list[i].guessed {
			n.list[i].row = max(n.list[i].row, n.list[i-1].row)
		}
	}
}

// shiftPastChecks adds a step to the row number in a message for each earlier warning about a broken CHECK. MySQL does
// not count the rows of VALUES that it skips for that.
func shiftPastChecks(warnings []sqlerr.Warning, step int) {
	shift := 0
	for i, w := range warnings {
		if shift != 0 {
			warnings[i].Message, _ = renumbered(w.Message, func(row int) int { return row + shift })
		}
		if dialect.IsCheckViolation(sqlerr.New(w.Code, "")) {
			shift += step
		}
	}
}

// canMerge reports whether the order is known of the warnings that several requests have raised.
func canMerge(parts []warningList) bool {
	var sources int
	var guessed bool
	distinct := map[sqlerr.Warning]bool{}
	for _, part := range parts {
		ofRows := slices.DeleteFunc(slices.Clone(part.list), func(w warning) bool { return IsAboutText(w.Warning) })
		sources += min(len(ofRows), 1)
		for _, w := range ofRows {
			guessed, distinct[w.Warning] = guessed || w.guessed, true
		}
	}
	return sources < 2 || !guessed || len(distinct) < 2
}

// add appends warnings, but not those about the text that the list has already.
func (n *warningList) add(more warningList) {
	earlier := n.list
	n.raised += more.raised
	for _, w := range more.list {
		if IsAboutText(w.Warning) && slices.Contains(earlier, w) {
			n.raised--
		} else {
			n.list = append(n.list, w)
		}
	}
}

// dropRepeats keeps only the first of equal warnings of a kind.
func (n *warningList) dropRepeats(isOfKind func(sqlerr.Warning) bool) {
	var seen []sqlerr.Warning
	listed := len(n.list)
	n.list = slices.DeleteFunc(n.list, func(w warning) bool {
		isRepeat := slices.Contains(seen, w.Warning)
		if !isRepeat && isOfKind(w.Warning) {
			seen = append(seen, w.Warning)
		}
		return isRepeat
	})
	n.raised -= listed - len(n.list)
}

// merge adds warnings in the order of their rows, and keeps only the first few. Those of some kinds are given once.
func (n *warningList) merge(more warningList, limit int, once ...func(sqlerr.Warning) bool) {
	n.add(more)
	if len(more.list) > 0 {
		slices.SortStableFunc(n.list, func(a, b warning) int { return cmp.Compare(a.row, b.row) })
		for _, isOfKind := range once {
			n.dropRepeats(isOfKind)
		}
		n.list = n.list[:min(len(n.list), limit)]
	}
}

// replaceTextWarnings puts the warnings about the client's text in place of those about Shoal's SQL.
func (n *warningList) replaceTextWarnings(notices warningList) {
	rest := slices.DeleteFunc(slices.Clone(n.list), func(w warning) bool { return IsAboutText(w.Warning) })
	n.list, n.raised = slices.Concat(notices.list, rest), n.raised-len(n.list)+len(rest)+notices.raised
}

func (n *warningList) result(ok wire.OK) Result {
	result := Result{OK: ok}
	result.OK.Warnings = saturated(n.raised)
	for _, w := range n.list {
		result.Warnings = append(result.Warnings, w.Warning)
	}
	return result
}

// ignored returns the error of a row as the warning that IGNORE makes of it.
func ignored(err *sqlerr.Error, row int) warningList {
	return warningList{[]warning{{Warning: err.AsWarning(), row: row}}, 1}
}

// textNotices remembers that the validator has accepted the statements of a plan, and its warnings about their text.
type textNotices struct{ known atomic.Pointer[warningList] }

func (t *textNotices) get(ctx context.Context, w *Writer) (warningList, error) {
	if known := t.known.Load(); known != nil {
		return *known, nil
	}
	if err := w.Conns.Validate(ctx, w.Text.SQL); err != nil {
		return warningList{}, err
	}
	shown, err := w.Conns.ShowWarnings(ctx, shards.Validator)
	w.Conns.TakeWarnings()
	shown = slices.DeleteFunc(shown, func(w sqlerr.Warning) bool { return !IsAboutText(w) })
	found := warningsOf(shards.Reply{Warnings: shown}, nil)
	found.raised = len(shown)
	// A syntax error in a hint quotes the rest of the statement, with its literals.
	quotesText := func(w sqlerr.Warning) bool { return w.Code == mysql.ER_PARSE_ERROR }
	if err == nil && !slices.ContainsFunc(shown, quotesText) {
		t.known.Store(&found)
	}
	return found, err
}

// validateLiterals is for a statement whose assignments no node has seen, since it had no rows. The validator has
// accepted its fingerprint, but a literal such as DATE '2020-13-01' is an error even so.
func (w *Writer) validateLiterals(ctx context.Context) error {
	return w.Conns.Validate(ctx, w.Text.SQL)
}
