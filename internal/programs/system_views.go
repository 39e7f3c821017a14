package programs

import (
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// summedColumns are those of information_schema in which the home node counts only its own rows of a table.
var summedColumns = []string{"TABLE_ROWS", "DATA_LENGTH", "INDEX_LENGTH", "DATA_FREE", "AUTO_INCREMENT", "CARDINALITY"}

// ErrTotalsInView refuses a statement with a view that reads those. The caller may put the view's query in its place.
var ErrTotalsInView error = sqlerr.Unsupported(
	"information_schema's sizes and next ids in this use of a view, where they would count only the home node's rows")

// readsTotals reports whether the body of a view or a program reads one of those, unless the only tables that its
// strings name are single. Shoal corrects them only in the text of a statement that it runs.
func (inv *Inventory) readsTotals(b *syntax.ProgramBody) bool {
	isSystemView := func(name schema.Name) bool { return strings.EqualFold(name.Database, "information_schema") }
	if inv.allSingle || !slices.ContainsFunc(b.Read, isSystemView) {
		return false
	}
	for _, part := range b.Parts {
		var namesColumn, namesSingle, namesOther bool
		for i := part.From; i < part.To; i++ {
			switch in := part.Input; {
			case in.IsName(i) && slices.Contains(summedColumns, strings.ToUpper(in.Name(i))):
				namesColumn = true
			case in.Kind(i) == lex.String:
				table := inv.snapshot.Table(schema.Name{Database: in.Database, Table: string(in.Unquoted(i))})
				if table != nil {
					namesSingle = namesSingle || table.Placement == schema.Single
					namesOther = namesOther || table.Placement != schema.Single
				}
			}
		}
		if namesColumn && (namesOther || !namesSingle) && slices.ContainsFunc(part.Input.TableNames(part.Span),
			isSystemView) {
			return true
		}
	}
	return false
}
