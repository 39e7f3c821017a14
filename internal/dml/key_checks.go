package dml

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Every node has every foreign key, and enforces it on its own rows. Where that would be wrong, Shoal turns
// foreign_key_checks off for its statements, and enforces all the keys of their table itself.
//
// Invariant: a new child is written only while a shared lock is held on its parent, and children are searched for only
// after their parent has been changed, with a locking read. So of two such transactions, one waits for the other.

var keyChecksHint = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*foreign_key_checks\s*=\s*['"]?(ON|OFF|0|1)['"]?\s*\)`)

// checksKeys reports whether foreign_key_checks is on for the client's statement.
func (w *Writer) checksKeys() bool {
	if hinted := keyChecksHint.FindSubmatch(w.Text.Hint); hinted != nil {
		return slices.Contains([]string{"ON", "1"}, strings.ToUpper(string(hinted[1])))
	}
	return w.Settings().Variable("foreign_key_checks") != "0"
}

// enforcing returns a writer of the same table for which Shoal or else the nodes enforce the foreign keys.
func (tw *tableWriter) enforcing(inShoal bool) *tableWriter {
	return &tableWriter{Writer: tw.Writer, layout: tw.layout, enforcesKeys: inShoal}
}

// relative returns a writer for a table that Shoal reaches through a foreign key.
func (w *Writer) relative(table *schema.Table) *tableWriter {
	return &tableWriter{Writer: w, layout: newLayout(table), enforcesKeys: true}
}

const withoutKeyChecks = "foreign_key_checks=0"

// withKeyChecks adds to the assignments of a hint that of foreign_key_checks, unless the session's value is right.
func (tw *tableWriter) withKeyChecks(variables []string) []string {
	switch {
	case slices.Contains(variables, withoutKeyChecks):
		return variables
	case !tw.enforcesKeys && !keyChecksHint.Match(tw.Text.Hint):
		return variables
	case !tw.enforcesKeys && tw.checksKeys():
		return append(variables, "foreign_key_checks=1")
	}
	return append(variables, withoutKeyChecks)
}

// checkTriggers refuses a write for which the home node would run triggers without checking foreign keys.
func (tw *tableWriter) checkTriggers() error {
	if tw.enforcesKeys && tw.table.HasTriggers {
		return sqlerr.Unsupported("a write to %s until Shoal has taken its triggers over from the home node, which "+
			"takes a few seconds", tw.table.Name)
	}
	return nil
}

// For each index that a row's change concerns, InnoDB takes these steps in turn.
const (
	followsChildren = iota
	findsParents
	findsDuplicate
	stepsPerIndex
)

// rank orders the steps for one row. The earliest that fails gives the error.
func rank(indexPosition, step int) int { return indexPosition*stepsPerIndex + step }

// rankOfKey returns the rank of the search for a duplicate on the unique key at a position.
func (l *layout) rankOfKey(key int) int {
	return rank(slices.IndexFunc(l.table.IndexOrder, func(index schema.OrderedIndex) bool {
		return key >= 0 && index.Name == l.table.UniqueKeys[key].Name
	}), findsDuplicate)
}

func (l *layout) rankOfParent(key schema.ForeignKey) int {
	return rank(l.table.IndexPosition(key.Columns), findsParents)
}

// orderedParents returns the table's own foreign keys in the order in which InnoDB checks them.
func (l *layout) orderedParents() []schema.ForeignKey {
	return slices.SortedStableFunc(slices.Values(l.table.Parents), func(a, b schema.ForeignKey) int {
		return l.rankOfParent(a) - l.rankOfParent(b)
	})
}

func errNoParent(key schema.ForeignKey, child *schema.Table) *sqlerr.Error {
	return sqlerr.New(mysql.ER_NO_REFERENCED_ROW_2,
		"Cannot add or update a child row: a foreign key constraint fails (%.192s)", describeKey(key, child))
}

func errHasChildren(key schema.ForeignKey, child *schema.Table) *sqlerr.Error {
	return sqlerr.New(mysql.ER_ROW_IS_REFERENCED_2,
		"Cannot delete or update a parent row: a foreign key constraint fails (%.192s)", describeKey(key, child))
}

// describeKey prints a foreign key as InnoDB does. Some ORMs parse that.
func describeKey(key schema.ForeignKey, child *schema.Table) string {
	parent := lex.QuoteName(key.Parent.Table)
	if key.Parent.Database != key.Child.Database {
		parent = lex.QuoteName(key.Parent.Database) + "." + parent
	}
	columns := joined(key.Columns, ", ", func(column int) string { return lex.QuoteName(child.Columns[column].Name) })
	return fmt.Sprintf("%s.%s, CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s %s", lex.QuoteName(key.Child.Database),
		lex.QuoteName(key.Child.Table), lex.QuoteName(key.Name), columns, parent, key.Reference)
}
