package ddl

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// alter is an ALTER TABLE being carried out.
type alter struct {
	*statement
	*alteration
}

// changeIndex carries out CREATE INDEX and DROP INDEX as the ALTER TABLE that they stand for.
func (s *statement) changeIndex(ctx context.Context, index *syntax.Index) error {
	if err := s.checkSyntax(ctx, index); err != nil {
		return err
	}
	if index.Table.Err != nil {
		return index.Table.Err
	}
	tree, err := rescan[*syntax.AlterTable](index.Input, index.AlterSQL())
	if err != nil {
		return err
	}
	return s.alterTable(ctx, tree)
}

func (s *statement) alterTable(ctx context.Context, tree *syntax.AlterTable) error {
	if err := s.checkSyntax(ctx, tree); err != nil {
		return err
	}
	table, err := s.target(ctx, tree.Table)
	if err == nil && table != nil {
		// The snapshot may lack a column that was added directly on the node, and a copy would then lose it.
		table, err = s.job.Change.Read(ctx, tree.Table.Name)
	}
	switch {
	case err != nil:
		return err
	case table == nil || table.View != "":
		return s.job.Forward(ctx, syntax.WithoutBroadcast(tree)) // for MySQL's error
	case tree.Exchange != nil:
		return s.exchangePartition(ctx, tree, table)
	case tree.Placement.Err != nil:
		return tree.Placement.Err
	}
	return alter{s, newAlteration(tree, table, s.snapshot)}.carryOut(ctx)
}

func (a alter) carryOut(ctx context.Context) error {
	if err := a.resolvePartitioning(ctx); err != nil {
		return err
	}
	a.logAlteration()
	if err := a.nodes.FreezeClock(ctx); err != nil {
		return err
	}
	for _, change := range a.tree.Changes {
		if change.Kind != syntax.RenameTable {
			continue
		}
		if _, err := a.target(ctx, change.NewName); err != nil {
			return err
		}
	}
	if err := a.awaitUsers(ctx); err != nil {
		return err
	}
	if a.table.Placement == schema.Single && a.tree.Placement.Kind == schema.Single {
		return a.alterSingle(ctx)
	}
	if a.tree.Transport != "" {
		return sqlerr.Unsupported("%s TABLESPACE of a %s table", a.tree.Transport, a.table.Placement)
	}
	return a.alterDistributed(ctx)
}

// resolvePartitioning handles a clause that is about Shoal's sharding. For the nodes, it removes MySQL's own partitions
// if the table has any, and is otherwise nothing.
func (a alter) resolvePartitioning(ctx context.Context) error {
	becomesSingle := a.tree.RemovesPartitioning && a.table.Placement != schema.Single
	if a.tree.Placement.Kind != schema.Sharded && !becomesSingle {
		return nil
	}
	shown, err := tabledef.Read(ctx, a.job, a.table.Name)
	if err != nil {
		return err
	}
	a.partitioning = ""
	if shown.Partitioned {
		a.partitioning = "REMOVE PARTITIONING"
	}
	return nil
}

// mayMove reports whether rows, if they must be copied, may be copied online. A cut-over would wait for ever for the
// client's own LOCK TABLES.
func (a alter) mayMove() bool { return a.allowsMove() && !a.request.HasLocks && !a.request.avoidsMove }

// awaitUsers waits for open transactions in Shoal, where the job can give up the DDL lock meanwhile. Waiting on the
// nodes would hold up all other schema changes.
func (a alter) awaitUsers(ctx context.Context) error {
	relatives, err := tabledef.WithRelatives(ctx, a.job, a.affected()...)
	if err != nil {
		return err
	}
	isDistributed := a.tree.Placement.Kind != schema.Single || a.table.Placement != schema.Single
	if isDistributed && !a.isInvisible() && a.mayMove() && len(relatives) == 1 {
		return nil // a move waits only at its cut-over, unless its dry run must lock a parent
	}
	return a.job.Change.AwaitUsers(ctx, relatives...)
}

// alterSingle changes a table that is single and stays so.
func (a alter) alterSingle(ctx context.Context) error {
	self := schema.Name{Database: a.to.Database, Table: a.table.Table}
	if err := a.checkParents(a.tree.ForeignKeys, self); err != nil {
		return err
	}
	// The cluster's binary log must show new columns exactly when the rows get them.
	online := a.keepsRowsValid() || a.onlyAppends() && !a.job.Services.Nodes.HasGTIDs()
	isLarge, err := a.isLarge(ctx)
	if err != nil {
		return err
	}
	mayBeLong := isLarge && !a.isInvisible() && (a.mayMove() || a.lock == "NONE")
	if (mayBeLong || a.mayTieToOtherNodes() || a.mayNumberOtherwise()) && a.hasWorkForNodes() {
		outcome, err := a.dryRun(ctx)
		if err != nil {
			return err
		}
		if err := a.checkNumbering(ctx, outcome); err != nil {
			return err
		}
		if outcome.copies && a.checksKeys() && outcome.hasSpanningParent(a.snapshot) {
			return a.rebuild(ctx, outcome, false) // the node would look for the parent of each row that it copies
		}
		draft := tabledef.NewDraft(a.job)
		draft.Assume(a.table.Name, outcome.table)
		if err := draft.CheckPrograms(ctx); err != nil {
			return err
		}
		online = online && !outcome.mayReplaceKeyIndex(a.snapshot)
		if !outcome.isQuick && (!online || outcome.copies) {
			if moved, err := a.moveIfLarge(ctx, outcome); moved || err != nil {
				return err
			}
		}
	}
	// A node that refuses the definition holds none of the table's rows, and is skipped.
	if err := tabledef.Spread(ctx, a.job, a.table.Name); err != nil && !jobs.IsRefusal(err) {
		return err
	}
	if !online || !a.addsOnlyColumns() {
		return a.alterInPlace(ctx, a.table, online)
	}
	// The job keeps the DDL lock, so that the catalog gets the new columns at once. It can start again if a new
	// transaction has come in its way.
	settings := a.nodes.ClientSettings
	a.nodes.ClientSettings = settings.WithVariables(map[string]string{"lock_wait_timeout": "1"})
	err = a.alterInPlace(ctx, a.table, online)
	a.nodes.ClientSettings = settings
	if sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) && a.job.Phase() == jobs.Deciding {
		return mdl.ErrBusy
	}
	return err
}

// addsOnlyColumns reports whether the statement does nothing else, so that a node need not read the rows.
func (a alter) addsOnlyColumns() bool { return len(a.changes) > 0 && a.hasOnly(syntax.AddColumn) }

// alterDistributed changes a table that is or becomes sharded or broadcast. A dry run on an empty clone shows the
// outcome. If the metadata store's answer will hold for all nodes, they change the table in place, unless that would
// keep clients waiting for long. Otherwise it is rebuilt.
func (a alter) alterDistributed(ctx context.Context) error {
	blocksWriters := !a.isInvisible() && !a.mayMove()
	if blocksWriters {
		if err := a.blockWriters(ctx); err != nil {
			return err
		}
	}
	outcome, err := a.dryRun(ctx)
	if err != nil {
		return err
	}
	if err := a.checkNumbering(ctx, outcome); err != nil {
		return err
	}
	inPlace := outcome.fitsInPlace(a.tree) && tabledef.ReuseEntryTables(a.table, outcome.table, outcome.origins)
	if a.algorithm == "INSTANT" && (!inPlace || !outcome.isQuick) {
		return errOption("ALGORITHM=INSTANT", "The rows of this "+outcome.table.Placement.String()+
			" table must be copied or checked", "ALGORITHM=DEFAULT")
	}
	if !inPlace {
		return a.rebuild(ctx, outcome, blocksWriters)
	}
	online := a.isInvisible() && !outcome.mayReplaceKeyIndex(a.snapshot)
	if !online && !outcome.isQuick {
		if moved, err := a.moveIfLarge(ctx, outcome); moved || err != nil {
			return err
		}
	}
	a.job.Result.SumsNodes = a.table.Placement == schema.Sharded
	unused := slices.DeleteFunc(tabledef.EntryTables(a.table), func(name schema.Name) bool {
		return slices.Contains(tabledef.EntryTables(outcome.table), name)
	})
	a.job.Plan.Steps = append(a.job.Plan.Steps, jobs.DropTables(a.nodes.All(), unused...))
	a.job.Plan.Steps = append(a.job.Plan.Steps, tabledef.WidenEntryTables(a.nodes.All(), outcome.table)...)
	return a.alterInPlace(ctx, outcome.table, online)
}

// blockWriters keeps the table's rows as they are while it is copied.
func (a alter) blockWriters(ctx context.Context) error {
	shown, err := tabledef.Read(ctx, a.job, a.table.Name)
	if err != nil {
		return err
	}
	if len(shown.ForeignKeys)+len(a.newParents()) > 0 {
		// To give a copy a foreign key, a node waits for the parent's readers. One of those might be waiting to write.
		return tabledef.LockExclusive(ctx, a.job, a.affected()...)
	}
	return tabledef.BlockWriters(ctx, a.job, a.affected()...)
}

// alterInPlace has every node run the statement, once the metadata store has. If online, clients keep using the table.
func (a alter) alterInPlace(ctx context.Context, changed *schema.Table, online bool) error {
	if !online {
		if err := tabledef.LockExclusive(ctx, a.job, a.affected()...); err != nil {
			return err
		}
	}
	if err := a.checkRenaming(ctx); err != nil {
		return err
	}
	if err := a.draft.RecordAlteration(ctx, a.resultingIn(changed)); err != nil {
		return err
	}
	decision, others := a.inPlaceSteps(changed.Placement, a.nodes.Others())
	others.InTurn = online
	if err := a.nodes.UntilChanged(ctx, a.table.Name, &decision, &others); err != nil {
		return err
	}
	if !online || a.addsOnlyColumns() {
		return a.draft.Commit(ctx, &decision, others)
	}
	relatives, err := tabledef.WithRelatives(ctx, a.job, a.affected()...)
	if err != nil {
		return err
	}
	// The change adds no table and keeps the placement, so it cannot make a stored program unsafe.
	return a.job.CommitOnline(ctx, relatives, &decision, others)
}

// inPlaceSteps returns the statement for the metadata store and that for the other nodes, given the new placement.
func (a *alteration) inPlaceSteps(placement schema.Placement, otherNodes []int) (decision, others jobs.Step) {
	in, name, rename := a.tree.Input, a.table.Name, a.renamingSQL()
	// The other nodes get no ALGORITHM or LOCK: whether a node can comply depends on the table's history there.
	others = jobs.ClientStep(otherNodes, a.sql(name, rename...))
	if placement != schema.Single {
		return jobs.ClientStep(metadataStore, a.sql(name, slices.Concat(rename, a.optionsSQL())...)), others
	}
	others.Tolerates = missingObjectErrors
	if a.tree.MovesTablespace {
		others.Nodes = nil
	}
	editor := rewrite.New(in.Text)
	editor.Blank(a.tree.Placement.Span)
	return jobs.ClientStep(metadataStore, string(editor.SQL())), others
}

func (a *alteration) resultingIn(changed *schema.Table) tabledef.Alteration {
	return tabledef.Alteration{Old: a.table, New: changed, To: a.to, Counter: a.tree.Counter}
}

// checkRenaming checks that the table can take its new name, if it gets one.
func (a alter) checkRenaming(ctx context.Context) error {
	if !a.renames() {
		return nil
	}
	taken, err := a.nodes.Exists(ctx, shards.MetadataStore, a.to)
	if err != nil {
		return err
	}
	if taken {
		return sqlerr.New(mysql.ER_TABLE_EXISTS_ERROR, "Table '%s' already exists", a.to.Table)
	}
	return tabledef.PrepareName(ctx, a.job, a.to)
}
