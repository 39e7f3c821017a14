package ddl

import (
	"context"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// alterTable changes a table in place if the home node's verdict holds for all nodes, and otherwise
// rebuilds it. To tell which, and to vet the outcome, the change is first tried on an empty copy.
func (j *job) alterTable(ctx context.Context, i int) error {
	if err := j.checkSyntax(ctx); err != nil {
		return err
	}
	name, table, body, err := j.target(ctx, i)
	if err == nil && table != nil {
		// A column that was added directly on the home node must not be left out of a copy.
		table, err = j.change.Read(ctx, name)
	}
	if err != nil {
		return err
	} else if table == nil || table.View != "" {
		return j.onHome(ctx, string(withoutPlacement(j.Input))) // for its error
	} else if at := j.Find(body, "EXCHANGE", "PARTITION"); at >= 0 {
		return j.exchangePartition(ctx, table, j.Find(at, "TABLE"))
	}
	a, err := j.readAlteration(ctx, table, body)
	if err != nil {
		return err
	} else if err := j.awaitUsers(ctx, a); err != nil {
		return err
	} else if table.Placement == schema.Single && a.placement.kind == schema.Single {
		return j.alterSingle(ctx, a)
	} else if j.IsAny(body, "DISCARD", "IMPORT") {
		return sqlerr.Unsupported("%s TABLESPACE of a %s table", j.Raw(body), table.Placement)
	}
	online, keepsValues := j.only(a, j.goesUnnoticed), j.keepsValues(a)
	if !online && !keepsValues {
		if err := j.excludeWriters(ctx, a); err != nil {
			return err
		}
	}
	t, err := j.try(ctx, a)
	if err != nil {
		return err
	}
	if !j.fitsInPlace(a, t) {
		err := j.copyRows(ctx, a, t, !online && !keepsValues)
		const references = "REFERENCES " // MySQL leaves out the database of a parent beside its child
		return reworded(err, j.scratch(altered).Database, table.Database, j.scratch(placed).Database, table.Database,
			references+lex.QuoteName(table.Database)+".", references)
	}
	if err := j.shareClock(ctx); err != nil {
		return err
	}
	j.result.sumsNodes = table.Placement == schema.Sharded
	unused := slices.DeleteFunc(entryNames(table), func(name schema.Name) bool {
		return slices.Contains(entryNames(t.table), name)
	})
	j.plan.Steps = append(j.plan.Steps, dropTablesStep(j.all(), unused...))
	return j.alterInPlace(ctx, a, t.table, online)
}

// copyRows carries out an alteration that takes a new table: under load if it can, and otherwise with
// the writers waiting, as they may be already.
func (j *job) copyRows(ctx context.Context, a *alteration, t *trial, excluded bool) (err error) {
	var reasons []string
	if j.keepsValues(a) {
		reasons, err = j.whyNotOnline(ctx, a, t)
		if err != nil {
			return err
		} else if len(reasons) == 0 {
			return j.reshape(ctx, a, t)
		}
	}
	if a.lock == "NONE" {
		reasons = append(reasons, "rows are copied, because more changes than the table's placement and keys")
		return sqlerr.New(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON,
			"LOCK=NONE is not supported. Reason: Writers must wait while %s. Try LOCK=SHARED.", reasons[0])
	}
	if !excluded {
		err = j.excludeWriters(ctx, a)
	}
	if err == nil {
		err = j.rebuild(ctx, a, t)
	}
	j.warnOfWaiting(reasons)
	return err
}

// affected returns the names that an alteration is about.
func (j *job) affected(a *alteration) []schema.Name {
	return append(parentsOf(j.Input, a.to.Database), a.table.Name, a.to)
}

// awaitUsers waits for open transactions here, where the job can give way, rather than on the nodes,
// where it would hold up all other changes.
func (j *job) awaitUsers(ctx context.Context, a *alteration) error {
	family, err := j.withRelatives(ctx, j.affected(a)...)
	// A move waits only at its cut-over, unless the trial must get at a parent.
	if err != nil || len(family) == 1 && j.keepsValues(a) &&
		(a.placement.kind != schema.Single || a.table.Placement != schema.Single && (a.places || j.addsUnique(a))) {
		return err
	}
	return j.change.AwaitUsers(ctx, family...)
}

// excludeWriters keeps the table's rows as they are while it is copied.
func (j *job) excludeWriters(ctx context.Context, a *alteration) error {
	family, err := j.withRelatives(ctx, j.affected(a)...)
	if err != nil {
		return err
	}
	shown, err := j.definitionOf(ctx, a.table.Name)
	if err != nil {
		return err
	}
	if len(parentsOf(shown.Input, a.table.Database))+len(parentsOf(j.Input, a.to.Database)) > 0 {
		// To give a copy a foreign key, a node waits for the parent's readers, and they might wait to write.
		return j.exclude(ctx, j.affected(a)...)
	}
	return j.change.BlockWriters(ctx, family...)
}

// alterSingle changes a table whose rows stay on the home node.
func (j *job) alterSingle(ctx context.Context, a *alteration) error {
	self := a.table.Name
	self.Database = a.to.Database
	if err := j.vetParents(ctx, j.Input, self, a.table); err != nil {
		return err
	}
	// A node that cannot have the table holds none of its rows, and is skipped.
	if err := j.spreadDefinition(ctx, a.table.Name); err != nil && !isRefusal(err) {
		return err
	}
	// Plans made for the old definition are right for the new one if it only has more at its end.
	adds := func(i int) bool { return j.Is(i, "ADD") || j.goesUnnoticed(i) }
	online := j.only(a, adds) && len(parentsOf(j.Input, a.to.Database)) == 0 && j.Find(0, "FIRST") < 0 &&
		j.Find(0, "AFTER") < 0
	if !online || !j.only(a, j.addsColumn) {
		return j.alterInPlace(ctx, a, a.table, online)
	}
	// That is quick, so it can start again if a transaction has come in the way meanwhile.
	client := j.Settings
	j.Settings = client.WithVariables(map[string]string{"lock_wait_timeout": "1"})
	err := j.alterInPlace(ctx, a, a.table, online)
	j.Settings = client
	if sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) && j.stored.Phase == deciding {
		return mdl.ErrBusy
	}
	return err
}

// alterInPlace has every node run the statement, once the home node has. An online one leaves the table in use.
func (j *job) alterInPlace(ctx context.Context, a *alteration, changed *schema.Table, online bool) error {
	name := a.table.Name
	if !online {
		if err := j.exclude(ctx, j.affected(a)...); err != nil {
			return err
		}
	}
	if err := j.vetRenaming(ctx, a, changed); err != nil {
		return err
	}
	if err := j.recordAltered(ctx, a, changed); err != nil {
		return err
	}
	var rename []string
	if a.to != name {
		rename = append(rename, "RENAME TO "+j.QuoteTable(a.to))
	}
	decision := asClient(home, string(blank(j.Input, a.placement.clause)))
	if changed.Placement != schema.Single {
		decision.SQL = []byte(j.alterSQL(a, name, slices.Concat(rename, j.sources(a.manner))...))
	}
	// Whether a node can do as ALGORITHM says depends on the table's past there.
	elsewhere := asClient(j.others(), j.alterSQL(a, name, rename...)).inTurn(online)
	if changed.Placement == schema.Single {
		elsewhere.Tolerates = absent
		if j.Find(0, "TABLESPACE") >= 0 && (j.Find(0, "DISCARD") >= 0 || j.Find(0, "IMPORT") >= 0) {
			elsewhere.Nodes = nil
		}
	}
	if err := j.untilChanged(ctx, name, &decision, &elsewhere); err != nil {
		return err
	}
	return j.commit(ctx, &decision, elsewhere)
}

func (j *job) renames(a *alteration) bool {
	return j.snapshot.Fold(a.to) != j.snapshot.Fold(a.table.Name)
}

func (j *job) vetRenaming(ctx context.Context, a *alteration, changed *schema.Table) error {
	if !j.renames(a) {
		return nil
	} else if taken, err := j.exists(ctx, shards.MetadataStore, a.to); err != nil {
		return err
	} else if taken {
		return sqlerr.New(mysql.ER_TABLE_EXISTS_ERROR, "Table '%s' already exists", a.to.Table)
	}
	return j.vetNewName(ctx, a.to, changed)
}

// recordAltered records the table as it will be, perhaps under a new name.
func (j *job) recordAltered(ctx context.Context, a *alteration, changed *schema.Table) error {
	renames := j.renames(a)
	if renames {
		j.record(a.table.Name, nil)
		j.count(a.table.Name, 0)
	}
	j.record(a.to, changed)
	if !hasCounter(changed) && !hasCounter(a.table) || hasCounter(changed) && hasCounter(a.table) && !renames &&
		a.counter == 0 {
		return nil
	}
	next, err := j.counterAfter(ctx, a)
	j.count(a.to, next)
	return err
}

func (j *job) counterAfter(ctx context.Context, a *alteration) (uint64, error) {
	if a.counter > 0 {
		return a.counter, nil
	}
	return j.nextID(ctx, a.table)
}

// shareClock gives a new column's DEFAULT CURRENT_TIMESTAMP one value on all nodes.
func (j *job) shareClock(ctx context.Context) error {
	if j.Settings.Variable("timestamp") != "" {
		return nil
	}
	now, err := j.ask(ctx, shards.Validator, "SELECT @@timestamp")
	if err == nil {
		j.Settings = j.Settings.WithVariables(map[string]string{"timestamp": string(now[0][0])})
	}
	return err
}

// exchangePartition swaps rows between two single tables, which changes no definition.
func (j *job) exchangePartition(ctx context.Context, table *schema.Table, keyword int) error {
	_, other, _, err := j.target(ctx, keyword+1)
	if err != nil {
		return err
	}
	if table.Placement != schema.Single || other != nil && other.Placement != schema.Single {
		return sqlerr.Unsupported("EXCHANGE PARTITION with a sharded or broadcast table")
	}
	return j.onHome(ctx, string(j.SQL))
}
