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
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// dryRunPurpose is part of the stored name of a dry run's scratch database.
const dryRunPurpose = "tried"

// spareTable is a name that no clone in that database has.
const spareTable = "#spare"

// outcome is what a dry run shows of an alteration.
type outcome struct {
	// table is the changed table with its placement, and old is the table as it is now.
	old, table *schema.Table
	// origins holds for each column of table its ordinal in old, or -1.
	origins       []int
	before, after tabledef.Definition
	// copies says that MySQL would write every row anew.
	copies bool
	// isQuick says that no node would read the rows.
	isQuick bool
	// hasMismatchedKey says that the two sides of a foreign key differ afterwards, so that no new table can have it.
	hasMismatchedKey bool
	// cannotRenameFirst says that the columns which children refer to can get their new names only with other changes.
	cannotRenameFirst bool
}

// dryRun alters an empty clone of the table on the metadata store, and validates the outcome.
func (a alter) dryRun(ctx context.Context) (*outcome, error) {
	clone, err := tabledef.CreateScratchDatabase(ctx, a.job, metadataStore, dryRunPurpose, a.table.Name)
	if err != nil {
		return nil, err
	}
	o, err := a.dryRunOn(ctx, clone)
	if err != nil {
		return nil, jobs.Reworded(err, clone.Database, a.table.Database)
	}
	o.table.Name, o.table.Rows = a.table.Name, a.table.Rows
	o.origins = a.origins(o.table)
	for i, origin := range o.origins {
		if origin >= 0 {
			o.table.Columns[i].Stats = a.table.Columns[origin].Stats
		}
	}
	placement, err := a.newPlacement()
	if err != nil {
		return nil, err
	}
	return o, a.placeAndValidate(o.table, o.after, placement)
}

// newPlacement returns the placement that the statement asks for, or else the old one with its columns' new names.
func (a *alteration) newPlacement() (syntax.Placement, error) {
	if a.setsPlacement {
		return a.tree.Placement, nil
	}
	p := tabledef.PlacementOf(a.table)
	for i, column := range p.Key {
		p.Key[i] = a.newName(column)
		if p.Key[i] == "" {
			return p, sqlerr.Unsupported(
				"dropping the shard key column %s without a PARTITION BY KEY that names another", column)
		}
	}
	return p, nil
}

func (a alter) dryRunOn(ctx context.Context, clone schema.Name) (o *outcome, err error) {
	if err := cloneWithForeignKeys(ctx, a.job, a.table.Name, clone); err != nil {
		return nil, err
	}
	o = &outcome{old: a.table}
	o.before, err = tabledef.Read(ctx, a.job, clone)
	if err != nil {
		return nil, err
	}
	if err := a.rehearseColumnRenaming(ctx, clone, o); err != nil {
		return nil, err
	}
	if err := a.alterClone(ctx, clone, o); err != nil {
		return nil, err
	}
	o.table, o.after, err = readNewTable(ctx, a.job, clone)
	if err != nil {
		return nil, err
	}
	if err := a.rehearseRenaming(ctx, clone); err != nil {
		return nil, err
	}
	if len(a.table.Children)+len(o.after.ForeignKeys) > 0 {
		err := rehearseSwap(ctx, a.job, o.after)
		o.hasMismatchedKey = jobs.IsRefusal(err) && ctx.Err() == nil && !sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT)
		if err != nil && !o.hasMismatchedKey {
			return nil, err
		}
	}
	return o, a.nodes.Exec(ctx, metadataStore, "DROP DATABASE "+lex.QuoteName(clone.Database))
}

// rehearseColumnRenaming finds out whether a swap could begin by renaming the columns that children refer to.
func (a alter) rehearseColumnRenaming(ctx context.Context, clone schema.Name, o *outcome) error {
	forth, back := a.referencedRenamings()
	if forth == nil {
		return nil
	}
	err := a.nodes.Exec(ctx, metadataStore, tabledef.AlterSQL(clone, append(forth, "ALGORITHM = INPLACE")...))
	if jobs.IsRefusal(err) && ctx.Err() == nil && !sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) {
		o.cannotRenameFirst = true
		return nil
	}
	if err != nil {
		return err
	}
	return a.nodes.Exec(ctx, metadataStore, tabledef.AlterSQL(clone, back...))
}

// rehearseRenaming has MySQL judge the table's new name, those that it derives for constraints, and whether the
// children's keys can follow. Whether the name is free is checked later.
func (a alter) rehearseRenaming(ctx context.Context, clone schema.Name) error {
	if a.to == a.table.Name {
		return nil
	}
	renamed := schema.Name{Database: clone.Database, Table: a.to.Table}
	if a.fold(renamed) == a.fold(clone) {
		renamed.Table = spareTable
	}
	rename := jobs.OwnStep(metadataStore,
		fmt.Sprintf("RENAME TABLE %s TO %s, %[2]s TO %[1]s", jobs.Quote(clone), jobs.Quote(renamed)))
	rename.Tolerates = []uint16{mysql.ER_TABLE_EXISTS_ERROR}
	_, err := a.nodes.Send(ctx, rename)
	return err
}

// rehearseSwap replaces an altered clone by a new table like it. Without foreign_key_checks, ALTER TABLE can leave a
// foreign key between columns that do not match, which no new table could take over.
func rehearseSwap(ctx context.Context, j *jobs.Job, clone tabledef.Definition) error {
	table, spare := jobs.Quote(clone.Name), jobs.Quote(schema.Name{Database: clone.Name.Database, Table: spareTable})
	err := j.Nodes.Exec(ctx, metadataStore,
		"CREATE TABLE "+spare+" LIKE "+table,
		"DROP TABLE "+table,
		"RENAME TABLE "+spare+" TO "+table)
	if err != nil {
		return err
	}
	return clone.CopyForeignKeys(ctx, j, metadataStore, clone.Name, false)
}

// cloneWithForeignKeys clones a table with its foreign keys and its children, so that MySQL guards the keys of both.
func cloneWithForeignKeys(ctx context.Context, j *jobs.Job, model, clone schema.Name) error {
	shown, err := tabledef.Read(ctx, j, model)
	if err != nil {
		return err
	}
	if err := tabledef.Clone(ctx, j, metadataStore, model, clone); err != nil {
		return err
	}
	if err := shown.CopyForeignKeys(ctx, j, metadataStore, clone, false); err != nil {
		return err
	}
	children, err := tabledef.Children(ctx, j, model)
	if err != nil {
		return err
	}
	for i, child := range children {
		shown, err := tabledef.Read(ctx, j, child)
		if err != nil {
			return err
		}
		name := schema.Name{Database: clone.Database, Table: child.Table}
		if child.Database != j.Snapshot.Fold(model).Database {
			name.Table = fmt.Sprint("child ", i) // children of several databases may have the same name
		}
		keys := slices.DeleteFunc(shown.ForeignKeyClauses(model, clone), func(key string) bool {
			return !strings.Contains(key, jobs.Quote(clone))
		})
		create := "CREATE TABLE " + jobs.Quote(name) + " LIKE " + jobs.Quote(child)
		statements := append([]string{create}, shown.AddKeysSQL(j.Snapshot, name, keys)...)
		if err := j.Nodes.Exec(ctx, metadataStore, statements...); err != nil {
			return err
		}
	}
	return nil
}
