package ddl

import (
	"context"
	"slices"
	"strconv"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sequence"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// counter is the AUTO_INCREMENT value that a job leaves a table with. The catalog counts for sharded
// and broadcast tables, and never below the greatest id that they hold.
type counter struct {
	Name schema.Name
	// Next is 0 if the catalog is not to remember one.
	Next uint64
}

func (c counter) store(ctx context.Context, change *mdl.Change) error {
	if c.Next == 0 {
		return sequence.Drop(ctx, change.Change, c.Name)
	}
	return sequence.Set(ctx, change.Change, c.Name, c.Next)
}

// count says where the ids of a table that was recorded go on.
func (j *job) count(name schema.Name, next uint64) {
	if table := j.future.Table(name); table == nil || table.Placement == schema.Single || idColumn(table) < 0 {
		next = 0
	}
	j.plan.Counters = append(j.plan.Counters, counter{name, next})
}

// idColumn returns the ordinal of a table's AUTO_INCREMENT column, or -1.
func idColumn(table *schema.Table) int {
	return slices.IndexFunc(table.Columns, func(column schema.Column) bool { return column.AutoIncrement })
}

// nextID returns the id that a table would generate next, or 0 if it has no such column.
func (j *job) nextID(ctx context.Context, table *schema.Table) (uint64, error) {
	if idColumn(table) < 0 {
		return 0, nil
	} else if table.Placement != schema.Single {
		return j.services.Sequences.For(table.Name).Peek(ctx, table)
	}
	shown, err := j.definitionOf(ctx, table.Name)
	if err != nil {
		return 0, err
	}
	if match := counterOption.FindSubmatch(shown.SQL); match != nil {
		return max(number(match[2]), 1), nil
	}
	return 1, nil
}

// givenCounter returns the value of a statement's AUTO_INCREMENT option, or 0.
func givenCounter(text syntax.Input, from int) (next uint64) {
	for at := text.Find(from, "AUTO_INCREMENT"); at >= 0; at = text.Find(at+1, "AUTO_INCREMENT") {
		if value := text.Skip(at+1, "="); text.Kind(value) == lex.Integer {
			next = max(number(text.Raw(value)), 1)
		}
	}
	return next
}

// withCounter returns a node's SHOW CREATE TABLE with the cluster's AUTO_INCREMENT value in place of its own.
func withCounter(definition []byte, next uint64) []byte {
	if next <= 1 {
		return counterOption.ReplaceAll(definition, []byte("${1}"))
	}
	return counterOption.ReplaceAll(definition, strconv.AppendUint([]byte("${1} AUTO_INCREMENT="), next, 10))
}

// hasCounter reports whether the catalog, rather than a node, generates a table's ids.
func hasCounter(table *schema.Table) bool {
	return table.Placement != schema.Single && idColumn(table) >= 0
}

// passCounter has the copy of a table that becomes single go on with its ids.
func (j *job) passCounter(ctx context.Context, a *alteration, changed *schema.Table, copied schema.Name) error {
	if changed.Placement != schema.Single || idColumn(changed) < 0 {
		return nil
	}
	next, err := j.counterAfter(ctx, a)
	if err != nil {
		return err
	}
	return j.exec(ctx, home, alterSQL(copied, []string{"AUTO_INCREMENT = " + strconv.FormatUint(max(next, 1), 10)}))
}
