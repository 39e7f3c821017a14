package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// stage is a table that has the rows of the one being rebuilt.
type stage struct {
	name schema.Name
	// holders together have each row once.
	holders []int
}

// rebuild makes the changed table beside the old one, which can be read meanwhile, and then puts it in
// the old one's place. The nodes first alter copies of their rows; then rows that belong elsewhere move.
func (j *job) rebuild(ctx context.Context, a *alteration, t *trial) (err error) {
	old, changed := a.table, t.table
	if err := j.prepareRebuild(ctx, a, t); err != nil {
		return err
	}
	sameValues := func(was, is schema.Column) bool { return sameType(was, is) && was.NotNull == is.NotNull }
	moves := changed.Placement != schema.Sharded || !t.keepsKey(old, sameValues) || t.numbersRows(old)
	rows := stage{old.Name, j.holders(old)}
	if len(a.changes) > 0 || a.partitioning != "" || !moves {
		rows, err = j.alterCopy(ctx, a, t, moves)
		if err != nil {
			return err
		}
	}
	if moves {
		rows, err = j.placeCopy(ctx, a, changed, rows)
		if err != nil {
			return err
		}
	}
	if err := j.makeEntries(ctx, changed, rows.name); err != nil {
		return err
	}
	if err := j.fillEntries(ctx, changed, rows.name); err != nil {
		return err
	}
	return j.cutOver(ctx, a, changed, rows.name)
}

// prepareRebuild vets a rebuild, and sees to it that all nodes have the table that they are to clone.
func (j *job) prepareRebuild(ctx context.Context, a *alteration, t *trial) error {
	if err := j.vetRebuild(ctx, a, t); err != nil {
		return err
	}
	j.foresee(a.table.Name, nil)
	j.foresee(a.to, t.table)
	if err := j.vetPrograms(ctx); err != nil || a.table.Placement != schema.Single {
		return err
	}
	return j.spreadDefinition(ctx, a.table.Name)
}

// vetRebuild finds what would stop the new table from taking the old one's place.
func (j *job) vetRebuild(ctx context.Context, a *alteration, t *trial) error {
	if a.table.HasTriggers {
		return sqlerr.Unsupported("triggers on a %s table: drop those of %s first", t.table.Placement, a.table.Table)
	}
	if _, err := j.defaultsOf(ctx, a.to.Database); err != nil {
		return err
	}
	// This drops nothing, but fails in a database that is read-only.
	for _, database := range slices.Compact([]string{a.table.Database, a.to.Database}) {
		if _, err := j.send(ctx, dropTablesStep(home, schema.Name{Database: database,
			Table: fillingPrefix})); err != nil {
			return err
		}
	}
	if err := j.vetRenaming(ctx, a, t.table); err != nil {
		return err
	}
	for _, key := range a.table.Children {
		for _, column := range key.ParentColumns {
			name := a.table.Columns[column].Name
			if key.Child != a.table.Name && !strings.EqualFold(a.newName(name), name) {
				return sqlerr.Unsupported("renaming %s, to which a foreign key refers, "+
					"in an ALTER TABLE that copies rows: use two statements", name)
			}
		}
	}
	if j.renames(a) {
		if waiting, err := j.childrenOf(ctx, a.to); err != nil {
			return err
		} else if len(waiting) > 0 {
			return sqlerr.Unsupported("taking a name that a foreign key of %s waits for, "+
				"in an ALTER TABLE that copies rows: use two statements", waiting[0])
		}
	}
	return j.vetConstraintNames(ctx, a, t)
}

func (j *job) vetConstraintNames(ctx context.Context, a *alteration, t *trial) error {
	// A constraint's name must be unique in its database, which the scratch one could not tell.
	others, err := j.ask(ctx, shards.MetadataStore,
		fmt.Sprintf("SELECT constraint_name, constraint_type FROM information_schema.table_constraints "+
			"WHERE table_schema IN (%s, %s) AND NOT (%s) AND constraint_type IN ('CHECK', 'FOREIGN KEY')",
			types.TextSQL(a.table.Database), types.TextSQL(a.to.Database), isTable(a.table.Name)))
	for _, item := range t.after.items {
		name, kind := t.after.Name(item.From+1), t.after.Name(item.From+2)
		renamed := name
		if rest, derived := strings.CutPrefix(name, a.table.Table+"_"); derived {
			renamed = a.to.Table + "_" + rest
		}
		if !t.after.Is(item.From, "CONSTRAINT") || !slices.ContainsFunc(others, func(other shards.Row) bool {
			taken := string(other[0])
			return (strings.EqualFold(taken, name) || strings.EqualFold(taken, renamed)) &&
				strings.HasPrefix(string(other[1]), kind)
		}) {
			continue
		}
		if kind == "CHECK" {
			const duplicateCheckName = 3822
			return sqlerr.New(duplicateCheckName, "Duplicate check constraint name '%s'.", name)
		}
		return sqlerr.New(mysql.ER_FK_DUP_NAME, "Duplicate foreign key constraint name '%s'", name)
	}
	return err
}

// alterCopy has the nodes run the client's changes on copies of their rows.
func (j *job) alterCopy(ctx context.Context, a *alteration, t *trial, moves bool) (copied stage, err error) {
	old := a.table
	copied.name, err = j.makeScratch(ctx, j.all(), altered, old.Name)
	if err != nil {
		return copied, err
	}
	if err := j.clone(ctx, j.all(), old.Name, copied.name); err != nil {
		return copied, err
	}
	copied.holders = j.holders(old)
	if t.numbersRows(old) && old.Placement == schema.Sharded {
		// Only a node that sees all rows can number them.
		gathered := schema.Table{Name: copied.name, Columns: old.Columns}
		copied.holders = home
		_, err = j.transfer(ctx, j.all(), quoteTable(old.Name), &gathered)
	} else {
		err = j.copyOnNodes(ctx, old, copied)
	}
	if err != nil {
		return copied, err
	}
	shown, err := j.definitionOf(ctx, old.Name)
	if err == nil {
		err = j.tie(ctx, j.all(), shown, copied.name, false)
	}
	if err == nil {
		err = j.shareClock(ctx)
	}
	if err != nil {
		return copied, err
	}
	settings := j.Settings
	if moves {
		settings = settings.WithVariables(map[string]string{"foreign_key_checks": "0"}) // a row may not be beside its parent yet
	}
	replies, err := j.sendWith(ctx, settings, asClient(j.all(), j.alterSQL(a, copied.name, j.sources(a.manner)...)))
	if err == nil {
		j.result.add(replies[:len(copied.holders)]...)
	}
	return copied, err
}

func (j *job) copyOnNodes(ctx context.Context, table *schema.Table, to stage) error {
	var columns []string
	for _, column := range table.Columns {
		if !column.Generated {
			columns = append(columns, lex.QuoteName(column.Name))
		}
	}
	replies, err := j.send(ctx, own(to.holders, fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s",
		quoteTable(to.name), strings.Join(columns, ", "), quoteTable(table.Name))))
	if err != nil {
		return err
	}
	var total Result
	total.add(replies...)
	return jobs.CountRows(ctx, j.change.Change, j.stored, int(total.OK.AffectedRows))
}

// placeCopy copies rows to the nodes on which the changed table has them.
func (j *job) placeCopy(
	ctx context.Context, a *alteration, changed *schema.Table, rows stage,
) (copied stage, err error) {
	copied.name, err = j.makeScratch(ctx, j.all(), placed, a.table.Name)
	if err != nil {
		return copied, err
	}
	shown, err := j.definitionOf(ctx, rows.name)
	if err == nil {
		err = j.clone(ctx, j.all(), rows.name, copied.name)
	}
	if err != nil {
		return copied, err
	}
	target := *changed
	target.Name, copied.holders = copied.name, j.holders(changed)
	count, err := j.transfer(ctx, rows.holders, quoteTable(rows.name), &target)
	if err != nil {
		return copied, err
	}
	if j.result.OK.Info == "" {
		j.result.OK = wire.OK{AffectedRows: count, Info: records(count)}
	}
	verify := len(parentsOf(j.Input, a.to.Database)) > 0 && j.Settings.Variable("foreign_key_checks") != "0"
	return copied, j.tie(ctx, j.all(), shown, copied.name, verify)
}

// cutOver drops the old table before the new one takes its name, since the foreign keys of other
// tables would follow the old one if it were renamed.
func (j *job) cutOver(ctx context.Context, a *alteration, changed *schema.Table, copied schema.Name) error {
	if err := j.passCounter(ctx, a, changed, copied); err != nil {
		return err
	}
	if err := j.exec(ctx, j.all(), "ANALYZE TABLE "+quoteTable(copied)); err != nil {
		return err
	}
	j.change.DisableRestart()
	if err := j.exclude(ctx, j.affected(a)...); err != nil {
		return err
	}
	if err := j.recordAltered(ctx, a, changed); err != nil {
		return err
	}
	name := a.table.Name
	rename := "RENAME TABLE " + quoteTable(copied) + " TO " + quoteTable(name)
	if j.renames(a) {
		rename += ", " + quoteTable(name) + " TO " + quoteTable(a.to)
	}
	return j.commit(ctx, nil,
		dropTablesStep(j.all(), name).while(copied), own(j.all(), rename).while(copied),
		dropTablesStep(j.all(), entryNames(a.table)...))
}
