package ddl

import (
	"context"
	"slices"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A replica of the cluster's binary log runs an ALTER TABLE itself, and numbers the rows in the order in which it
// stores them. That is the nodes' order only if a key decides it. And its counter lacks the ids that were rolled back.

// mayNumberOtherwise reports whether the statement may generate ids, and a replica may then generate others.
func (a alter) mayNumberOtherwise() bool {
	in := a.tree.Input
	// The words may also be those of the table option, or be within the parentheses of ADD (...).
	mayNumber := false
	for i := a.tree.Table.To; i < in.All().To; i++ {
		mayNumber = mayNumber || in.IsAny(i, "AUTO_INCREMENT", "SERIAL")
	}
	return mayNumber && a.job.Services.Nodes.HasGTIDs() && a.nodes.ClientSettings.SQLLogBin() &&
		(!isStoredByKey(a.table) || a.mayInheritCounter())
}

// mayInheritCounter reports whether new ids would go on from those of a column that the table has now.
func (a alter) mayInheritCounter() bool {
	column := tabledef.IDColumn(a.table)
	return column >= 0 && a.newName(a.table.Columns[column].Name) != "" && a.tree.Counter == 0
}

// isStoredByKey reports whether InnoDB keeps a table's rows in the order of a key.
func isStoredByKey(table *schema.Table) bool {
	cannotOrder := func(part schema.KeyPart) bool {
		return part.Column < 0 || part.Prefix > 0 || !table.Columns[part.Column].NotNull ||
			table.Columns[part.Column].Virtual
	}
	return !table.Unversioned && slices.ContainsFunc(table.UniqueKeys, func(key schema.UniqueKey) bool {
		return key.Name == "PRIMARY" || !slices.ContainsFunc(key.Parts, cannotOrder)
	})
}

// checkNumbering refuses a change that could give a replica other ids. It blocks the writers to look at the rows.
func (a alter) checkNumbering(ctx context.Context, o *outcome) error {
	if !o.numbersRows() || !a.mayNumberOtherwise() {
		return nil
	}
	if err := a.blockWriters(ctx); err != nil {
		return err
	}
	needsID := "TRUE"
	if origin := o.origins[tabledef.IDColumn(o.table)]; origin >= 0 {
		// A value below 1 in a column of another type may become 0.
		needsID = "IFNULL(" + lex.QuoteName(o.old.Columns[origin].Name) + " + 0 < 1, TRUE)"
	}
	rows, unnumbered := 0, 0
	for _, node := range rowcopy.Holders(a.snapshot, a.table) {
		from := " FROM " + jobs.Quote(a.table.Name)
		found, err := a.nodes.Query(ctx, shards.On(node),
			"SELECT EXISTS (SELECT 1"+from+" WHERE "+needsID+")"+from+" LIMIT 2")
		if err != nil {
			return err
		}
		if rows += len(found); len(found) > 0 && found[0].Text(0) == "1" {
			unnumbered++
		}
	}
	switch {
	case unnumbered == 0:
		return nil
	case a.mayInheritCounter():
		return sqlerr.Unsupported("numbering rows from the counter of another column on nodes with GTIDs, since a " +
			"replica may have another counter: give the first id with AUTO_INCREMENT = n, or set sql_log_bin = 0")
	case rows < 2:
		return nil
	}
	return sqlerr.Unsupported("numbering the rows of a table without a primary key on nodes with GTIDs, since a " +
		"replica would give them other ids: add a primary key first, copy the rows into a new table with " +
		"INSERT ... SELECT, or set sql_log_bin = 0")
}
