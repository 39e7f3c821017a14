package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rebuild"
	"github.com/shoal-sql/shoal/internal/reshard"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// rebuild carries out an alteration that takes a new table. That is filled online if it can be, and otherwise with the
// writers blocked, as they may be already.
func (a alter) rebuild(ctx context.Context, o *outcome, writersBlocked bool) (err error) {
	reasons, err := a.move(ctx, o)
	if err != nil || reasons == nil {
		return err
	}
	switch {
	case a.lock == "NONE":
		return errLockNone(reasons[0])
	case a.algorithm == "INPLACE" && a.lock == "DEFAULT" && !a.request.HasLocks:
		return errOption("ALGORITHM=INPLACE", "Writers must wait while "+reasons[0], "ALGORITHM=COPY")
	}
	if !writersBlocked {
		if err := a.blockWriters(ctx); err != nil {
			return err
		}
	}
	r := a.newRebuild(o)
	err = r.Reworded(a.rebuildBlocking(ctx, r, o))
	if a.changesOnlyKeys() && a.mayMove() {
		reshard.WarnOfBlocking(a.job, reasons) // even after an error, since the job may still be finished
	}
	return err
}

func (a alter) newRebuild(o *outcome) *rebuild.Rebuild {
	renamings, reversals := a.referencedRenamings()
	return &rebuild.Rebuild{
		Alteration: a.resultingIn(o.table), Job: a.job, Renamings: renamings, Reversals: reversals,
		Refills: o.hasMismatchedKey || o.cannotRenameFirst,
	}
}

func (a alter) rebuildBlocking(ctx context.Context, r *rebuild.Rebuild, o *outcome) error {
	if err := a.prepareRebuild(ctx, r, o); err != nil {
		return err
	}
	fill := rebuild.Fill{
		MovesRows:           o.movesRows(),
		NumbersRows:         o.numbersRows(),
		VerifiesForeignKeys: a.verifiesKeys(),
		HasSpanningParent:   o.hasSpanningParent(a.snapshot),
	}
	if a.hasWorkForNodes() || !fill.MovesRows {
		options := a.optionsSQL()
		if fill.VerifiesForeignKeys && a.algorithm == "DEFAULT" {
			options = append(options, "ALGORITHM = COPY") // so that a node counts the rows even without checking them
		}
		fill.Alter = func(scratch schema.Name) string { return a.sql(scratch, options...) }
		r.AlterOld = a.sql(a.table.Name)
	}
	if err := r.FillBlocking(ctx, fill); err != nil {
		return err
	}
	return r.Swap(ctx, func() error {
		a.job.Change.AvoidRestart() // starting again would throw the copy away
		return tabledef.LockExclusive(ctx, a.job, a.affected()...)
	})
}

// prepareRebuild finds what would stop the new table from taking the old one's place, since a swap cannot be undone.
func (a alter) prepareRebuild(ctx context.Context, r *rebuild.Rebuild, o *outcome) error {
	if (a.table.HasTriggers || a.table.GuardedTriggers) && a.to.Database != a.table.Database {
		return sqlerr.New(mysql.ER_TRG_IN_WRONG_SCHEMA, "Trigger in wrong schema")
	}
	if err := a.checkDatabases(ctx); err != nil {
		return err
	}
	if err := a.checkRenaming(ctx); err != nil {
		return err
	}
	if err := a.checkNoKeyAwaitsName(ctx); err != nil {
		return err
	}
	if err := a.checkConstraintNames(ctx, o.after); err != nil {
		return err
	}
	return r.Prepare(ctx)
}

// checkDatabases fails if the table's new database is missing, or if that or its old one is read-only.
func (a alter) checkDatabases(ctx context.Context) error {
	if _, err := tabledef.DatabaseDefaults(ctx, a.job, a.to.Database); err != nil {
		return err
	}
	for _, database := range slices.Compact([]string{a.table.Database, a.to.Database}) {
		// No table has this name, but MySQL refuses the statement in a read-only database.
		probe := jobs.DropTables(metadataStore, schema.Name{Database: database, Table: stagingPrefix})
		if _, err := a.nodes.Send(ctx, probe); err != nil {
			return err
		}
	}
	return nil
}

// referencedRenamings returns the clauses that rename the columns which the foreign key of another table must follow,
// and those that rename them back.
func (a alter) referencedRenamings() (forth, back []string) {
	for i, column := range a.table.Columns {
		isReferenced := slices.ContainsFunc(a.table.Children, func(key schema.ForeignKey) bool {
			return key.Child != a.table.Name && slices.Contains(key.ParentColumns, i)
		})
		if name := a.newName(column.Name); isReferenced && !strings.EqualFold(name, column.Name) {
			was, is := lex.QuoteName(column.Name), lex.QuoteName(name)
			forth, back = append(forth, "RENAME COLUMN "+was+" TO "+is), append(back, "RENAME COLUMN "+is+" TO "+was)
		}
	}
	return forth, back
}

// checkNoKeyAwaitsName refuses a new name that a foreign key refers to, since the dry run has not tried that key.
func (a alter) checkNoKeyAwaitsName(ctx context.Context) error {
	if !a.renames() {
		return nil
	}
	waiting, err := tabledef.Children(ctx, a.job, a.to)
	if len(waiting) > 0 {
		return sqlerr.Unsupported("taking a name that a foreign key of %s waits for, "+
			"in an ALTER TABLE that copies rows: use two statements", waiting[0])
	}
	return err
}

// checkConstraintNames checks that each constraint's name is unique in the table's database, which the dry run in its
// scratch database could not.
func (a alter) checkConstraintNames(ctx context.Context, after tabledef.Definition) error {
	others, err := a.nodes.Query(ctx, shards.MetadataStore, fmt.Sprintf(
		"SELECT constraint_name, constraint_type FROM information_schema.table_constraints "+
			"WHERE table_schema IN (%s, %s) AND NOT (%s) AND constraint_type IN ('CHECK', 'FOREIGN KEY')",
		types.TextSQL(a.table.Database), types.TextSQL(a.to.Database), jobs.WhereTable(a.table.Name)))
	if err != nil {
		return err
	}
	for _, item := range after.Items {
		renamed := item.Name
		if rest, derived := strings.CutPrefix(item.Name, a.table.Table+"_"); derived {
			renamed = a.to.Table + "_" + rest // MySQL renames it with the table
		}
		clashes := func(other shards.Row) bool {
			name, kind := other.Text(0), other.Text(1)
			return strings.HasPrefix(kind, item.Constraint) &&
				(strings.EqualFold(name, item.Name) || strings.EqualFold(name, renamed))
		}
		if item.Keyword != "CONSTRAINT" || !slices.ContainsFunc(others, clashes) {
			continue
		}
		if item.Constraint == "CHECK" {
			const duplicateCheckName = 3822
			return sqlerr.New(duplicateCheckName, "Duplicate check constraint name '%s'.", item.Name)
		}
		return sqlerr.New(mysql.ER_FK_DUP_NAME, "Duplicate foreign key constraint name '%s'", item.Name)
	}
	return nil
}
