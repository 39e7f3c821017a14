package ddl

import (
	"slices"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// alteration is what matters about a change to a sharded or broadcast table.
type alteration struct {
	// body is the statement after the table's name.
	body statement.Span
	// onlyAdds says that dropping whatever is new undoes the change.
	onlyAdds bool
	// testsRows says that a node's rows can make the change fail.
	testsRows bool
	// namesConstraints says that the change depends on constraints that a copy of the table lacks.
	namesConstraints bool
}

// readAlteration vets the list of changes in an ALTER TABLE.
func readAlteration(text statement.Statement, body statement.Span, table *schema.Table) (alteration, error) {
	a := alteration{body: body, onlyAdds: true}
	if text.Find(body.From, "PARTITION", "BY") >= 0 || text.Find(body.From, "REMOVE", "PARTITIONING") >= 0 {
		return a, errPlacementChange
	}
	for _, change := range text.Split(body) {
		if err := a.read(text, change, table); err != nil {
			return a, err
		}
	}
	if volatility, culprit := text.Volatility(body); volatility >= functions.Volatile && table.Placement == schema.Broadcast && a.testsRows {
		return a, sqlerr.Unsupported("filling a column of a broadcast table with %s, as its copies would differ", culprit)
	}
	return a, nil
}

var errPlacementChange = sqlerr.Unsupported("changing the placement of a table: create a new one and copy the rows")

func (a *alteration) read(text statement.Statement, change statement.Span, table *schema.Table) error {
	i := change.From
	if text.IsAny(i, "ALGORITHM", "LOCK") {
		return nil
	}
	a.onlyAdds = a.onlyAdds && text.Is(i, "ADD")
	a.namesConstraints = a.namesConstraints || text.IsAny(i, "DROP", "ALTER") && text.IsAny(i+1, "CHECK", "CONSTRAINT")
	for n := i; n < change.To; n++ {
		a.namesConstraints = a.namesConstraints || text.Is(n, "FOREIGN", "KEY")
	}
	switch {
	case text.IsAny(i, "DISCARD", "IMPORT"):
		return sqlerr.Unsupported("%s TABLESPACE of a %s table", text.Raw(i), table.Placement)
	case text.Is(i, "CONVERT"):
		a.testsRows = true
		for _, column := range table.ShardKey {
			if t := table.Columns[column].Type; t.Kind.IsText() && t.Collation.Charset() != "binary" {
				return changesKey(table, column)
			}
		}
	case text.IsAny(i, "ADD", "MODIFY", "CHANGE"):
		a.testsRows = true
		return checkDefinition(text, change, table)
	case text.Is(i, "ALTER"):
		a.testsRows = a.testsRows || text.IsAny(i+1, "CHECK", "CONSTRAINT") && !text.Is(i+3, "NOT")
	case text.Is(i, "RENAME", "COLUMN"), text.Is(i, "DROP") && !text.IsAny(i+1, "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK", "CONSTRAINT"):
		column := table.Column(text.Identifier(text.Skip(i+1, "COLUMN")))
		if slices.Contains(table.ShardKey, column) {
			return changesKey(table, column)
		}
		// A unique key that loses a column may no longer hold.
		a.testsRows = a.testsRows || text.Is(i, "DROP") && slices.ContainsFunc(table.Indexes, func(index schema.Index) bool {
			return len(index.Columns) > 1 && slices.Contains(index.Columns, column)
		})
	case !text.IsAny(i, "DROP", "RENAME", "ORDER"):
		return checkEngine(text, change, table)
	}
	return nil
}

// checkDefinition vets an ADD, MODIFY or CHANGE.
func checkDefinition(text statement.Statement, change statement.Span, table *schema.Table) error {
	column, name := -1, text.Skip(change.From+1, "COLUMN")
	if !text.Is(change.From, "ADD") {
		if column = table.Column(text.Identifier(name)); slices.Contains(table.ShardKey, column) {
			return changesKey(table, column)
		}
	}
	if column >= 0 && table.Columns[column].AutoIncrement {
		return nil
	}
	for i := name + 1; i < change.To; i++ {
		if text.IsAny(i, "AUTO_INCREMENT") || text.IsAny(i, "SERIAL") && (text.IsName(i-1) || text.Is(i+1, "DEFAULT")) {
			return sqlerr.Unsupported("adding AUTO_INCREMENT to a %s table", table.Placement)
		}
	}
	return nil
}

func changesKey(table *schema.Table, column int) error {
	return sqlerr.Unsupported("changing the shard key column %s", table.Columns[column].Name)
}
