package ddl

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// alteration is an ALTER TABLE taken apart.
type alteration struct {
	table *schema.Table
	// to is the table's name afterwards.
	to schema.Name
	// changes are the clauses other than RENAME TO, ALGORITHM, LOCK and partitioning.
	changes []lex.Span
	// manner holds the ALGORITHM and LOCK clauses, and algorithm and lock the words that they name.
	manner          []lex.Span
	algorithm, lock string
	// placement is the one that the statement asks for, if places is set.
	placement placement
	places    bool
	// partitioning is the clause that changes MySQL's own partitions, or empty.
	partitioning string
	// counter is the AUTO_INCREMENT option, or 0.
	counter uint64
	// newNames maps the lower-case names of columns to their new names, or to nothing if they are dropped.
	newNames map[string]string
}

// readAlteration reads the statement from the token after the table's name. Its syntax must be right.
func (j *job) readAlteration(ctx context.Context, table *schema.Table, body int) (a *alteration, err error) {
	a = &alteration{
		table: table, to: table.Name, counter: givenCounter(j.Input, body), newNames: map[string]string{},
	}
	list := j.From(body)
	a.placement, err = parsePlacement(j.Input, list)
	if err != nil {
		return nil, err
	}
	if a.placement.clause.From < a.placement.clause.To {
		list.To = a.placement.clause.From
	}
	remove := j.Find(body, "REMOVE", "PARTITIONING")
	a.places = a.placement.kind != schema.Single
	if at := max(j.Find(body, "PARTITION", "BY"), remove); at >= 0 && at < list.To {
		a.places, a.partitioning, list.To = true, j.Source(lex.Span{From: at, To: list.To}), at
	}
	if a.placement.kind == schema.Sharded || remove >= 0 && table.Placement != schema.Single {
		shown, err := j.definitionOf(ctx, table.Name)
		if err != nil {
			return nil, err
		}
		a.partitioning = ""
		if shown.isPartitioned() {
			a.partitioning = "REMOVE PARTITIONING"
		}
	}
	for _, change := range j.Split(list) {
		i := change.From
		switch column := j.Skip(i+1, "COLUMN"); {
		case j.IsAny(i, "ALGORITHM", "LOCK") && !j.Is(i+1, ",") && i+1 < change.To:
			a.manner = append(a.manner, change)
			if j.Is(i, "ALGORITHM") {
				a.algorithm = strings.ToUpper(j.Name(change.To - 1))
			} else {
				a.lock = strings.ToUpper(j.Name(change.To - 1))
			}
			continue
		case j.Is(i, "RENAME") && !j.IsAny(i+1, "COLUMN", "INDEX", "KEY"):
			a.to, _, _, err = j.target(ctx, j.Skip(j.Skip(j.Skip(i+1, "TO"), "AS"), "="))
			if err != nil {
				return nil, err
			}
			continue
		case j.Is(i, "RENAME", "COLUMN"):
			a.newNames[strings.ToLower(j.Identifier(column))] = j.Identifier(column + 2)
		case j.Is(i, "CHANGE"):
			a.newNames[strings.ToLower(j.Identifier(column))] = j.Identifier(column + 1)
		case j.Is(i, "DROP") && !j.IsAny(i+1, "INDEX", "KEY", "PRIMARY", "FOREIGN", "CHECK", "CONSTRAINT", "PARTITION"):
			a.newNames[strings.ToLower(j.Identifier(column))] = ""
		}
		a.changes = append(a.changes, change)
	}
	return a, nil
}

// newName returns what a column is called afterwards, or nothing if it is dropped.
func (a *alteration) newName(column string) string {
	if name, changed := a.newNames[strings.ToLower(column)]; changed {
		return name
	}
	return column
}

// origins returns for each column of the changed table its ordinal in the old one, or -1.
func (a *alteration) origins(changed *schema.Table) []int {
	origins := slices.Repeat([]int{-1}, len(changed.Columns))
	for old, column := range a.table.Columns {
		if at := changed.Column(a.newName(column.Name)); at >= 0 {
			origins[at] = old
		}
	}
	return origins
}

// only reports whether the table keeps its name and placement, and each change passes a test of its first token.
func (j *job) only(a *alteration, test func(i int) bool) bool {
	return !a.places && a.to == a.table.Name && !slices.ContainsFunc(a.changes, func(change lex.Span) bool {
		return !test(change.From)
	})
}

// goesUnnoticed reports whether statements mean the same on nodes with and without the change at token i.
func (j *job) goesUnnoticed(i int) bool {
	return j.Is(i, "ADD") && j.IsAny(i+1, "INDEX", "KEY", "FULLTEXT") || j.IsAny(i, "FORCE", "ENGINE", "COMMENT") &&
		j.Find(i, "AUTO_INCREMENT") < 0
}

func (j *job) addsColumn(i int) bool {
	return j.Is(i, "ADD") && !j.IsAny(i+1, "INDEX", "KEY", "FULLTEXT", "SPATIAL", "UNIQUE", "PRIMARY", "CONSTRAINT",
		"CHECK", "FOREIGN", "PARTITION")
}

// alterSQL returns the client's changes as a statement about a table, which is the client's or a clone.
func (j *job) alterSQL(a *alteration, name schema.Name, first ...string) string {
	clauses := first
	for _, change := range a.changes {
		clauses = append(clauses, retarget(j.Input, change, a.to.Database, func(parent schema.Name) schema.Name {
			folded := j.snapshot.Fold(parent)
			if folded == j.snapshot.Fold(a.to) || folded == j.snapshot.Fold(a.table.Name) {
				if name != a.table.Name {
					return name
				}
			}
			return parent
		}))
	}
	return "ALTER TABLE " + j.QuoteTable(name) + " " + strings.Join(clauses, ", ") + " " + a.partitioning
}

func (j *job) sources(spans []lex.Span) []string {
	sources := make([]string, len(spans))
	for i, span := range spans {
		sources[i] = j.Source(span)
	}
	return sources
}

// changeIndex carries out CREATE INDEX and DROP INDEX as the ALTER TABLE that they stand for.
func (j *job) changeIndex(ctx context.Context, subject int) error {
	if err := j.checkSyntax(ctx); err != nil {
		return err
	}
	on := j.Find(subject, "ON")
	_, next, err := j.TableName(on + 1)
	if err != nil {
		return err
	}
	sql := "ALTER TABLE " + j.Source(lex.Span{From: on + 1, To: next})
	if j.Is(0, "CREATE") {
		sql += " ADD " + j.Source(lex.Span{From: 1, To: on}) + " "
	} else {
		sql += " " + j.Source(lex.Span{From: 0, To: on}) + " "
	}
	for i := next; i < len(j.Tokens); i++ {
		if j.IsAny(i, "ALGORITHM", "LOCK") && j.Find(next, j.Name(i)) == i {
			sql, next = sql+j.Source(lex.Span{From: next, To: i})+", ", i
		}
	}
	j.Input, err = rescan(j.Input, sql+j.Source(j.From(next)))
	if err != nil {
		return err
	}
	return j.alterTable(ctx, 2)
}

func (j *job) checkSyntax(ctx context.Context) error {
	j.Conns.Use(j.Settings)
	defer j.Conns.TakeWarnings()
	return checkSyntax(ctx, j.Conns, j.Input)
}
