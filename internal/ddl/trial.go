package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A job's scratch databases. In one, a copy of a table can have the table's own name, and so the same
// names for its constraints and in MySQL's messages.
const (
	tried   = "tried"
	altered = "altered"
	placed  = "placed"
	retired = "retired"
)

func (j *job) scratch(purpose string) schema.Name {
	return schema.Name{Database: fmt.Sprint(schema.ScratchPrefix, j.stored.ID, "_", purpose)}
}

// makeScratch creates a scratch database that goes when the job ends, and returns the name for a
// copy of a table in it.
func (j *job) makeScratch(ctx context.Context, nodes []int, purpose string, table schema.Name) (schema.Name, error) {
	defaults, err := j.defaultsOf(ctx, table.Database)
	if err == nil {
		err = j.begin(ctx)
	}
	name := j.scratch(purpose)
	drop := dropDatabaseStep(nodes, name).inTurn(true)
	j.plan.Steps = append(j.plan.Steps, drop)
	if err == nil {
		err = j.undoWith(ctx, drop)
	}
	if err == nil {
		err = j.exec(ctx, nodes, "CREATE DATABASE "+lex.QuoteName(name.Database)+defaults)
	}
	name.Table = table.Table
	return name, err
}

// reworded returns a node's error with the first of each pair of names replaced by the second.
func reworded(err error, pairs ...string) error {
	if err == nil {
		return nil
	}
	failure := *sqlerr.From(err)
	message := strings.NewReplacer(pairs...).Replace(failure.Message)
	if message == failure.Message {
		return err
	}
	failure.Message = message
	return &failure
}

// trial is the outcome of an alteration on an empty copy.
type trial struct {
	// table is the changed table, with its placement.
	table *schema.Table
	// origins holds for each of its columns the ordinal in the old table, or -1.
	origins       []int
	before, after definition
	// copies says that MySQL would write every row anew.
	copies bool
}

// try alters an empty copy of the table on the home node, and vets the outcome.
func (j *job) try(ctx context.Context, a *alteration) (*trial, error) {
	name, err := j.makeScratch(ctx, home, tried, a.table.Name)
	if err != nil {
		return nil, err
	}
	t := new(trial)
	err = j.tryOn(ctx, a, name, t)
	if err == nil {
		err = j.exec(ctx, home, "DROP DATABASE "+lex.QuoteName(name.Database))
	}
	if err != nil {
		return nil, reworded(err, name.Database, a.table.Database)
	}
	t.table.Name, t.table.Rows, t.origins = a.table.Name, a.table.Rows, a.origins(t.table)
	for i, origin := range t.origins {
		if origin >= 0 {
			t.table.Columns[i].Stats = a.table.Columns[origin].Stats
		}
	}
	return t, j.vetTrial(ctx, a, t)
}

func (j *job) tryOn(ctx context.Context, a *alteration, name schema.Name, t *trial) error {
	old, err := j.definitionOf(ctx, a.table.Name)
	if err == nil {
		err = j.clone(ctx, home, a.table.Name, name)
	}
	if err == nil {
		err = j.tie(ctx, home, old, name, false)
	}
	if err == nil {
		err = j.cloneChildren(ctx, a.table.Name, name)
	}
	if err == nil {
		t.before, err = j.definitionOf(ctx, name)
	}
	if err != nil {
		return err
	}
	manner := j.sources(a.manner)
	if a.places && a.lock == "NONE" && j.keepsValues(a) {
		// Whether that can be kept to is not for MySQL to say.
		manner = j.sources(slices.DeleteFunc(slices.Clone(a.manner), func(clause lex.Span) bool {
			return j.Is(clause.From, "LOCK")
		}))
	}
	t.copies = a.algorithm == "COPY"
	if a.algorithm == "" || a.algorithm == "DEFAULT" {
		_, err = j.send(ctx, asClient(home, j.alterSQL(a, name, append(manner, "ALGORITHM = INPLACE")...)))
		t.copies = sqlerr.Is(err, mysql.ER_ALTER_OPERATION_NOT_SUPPORTED) ||
			sqlerr.Is(err, mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON)
	}
	if t.copies || a.algorithm != "" && a.algorithm != "DEFAULT" {
		_, err = j.send(ctx, asClient(home, j.alterSQL(a, name, manner...)))
	}
	if err == nil {
		t.table, t.after, err = j.readNewTable(ctx, name)
	}
	if err == nil && len(a.table.Children)+len(t.after.foreignKeys(name, name)) > 0 {
		err = j.tryReplacing(ctx, t.after)
	}
	if err == nil && a.to.Table != name.Table {
		// MySQL judges the new name, and those that it derives for constraints. Whether it is free is seen later.
		rename := own(home, "RENAME TABLE "+quoteTable(name)+" TO "+quoteTable(schema.Name{
			Database: name.Database, Table: a.to.Table,
		}))
		rename.Tolerates = []uint16{mysql.ER_TABLE_EXISTS_ERROR}
		_, err = j.send(ctx, rename)
	}
	return err
}

// tryReplacing rehearses a cut-over. Without foreign_key_checks, ALTER TABLE can leave a foreign key
// between columns that do not match, which no new table could take over, now or in a later rebuild.
func (j *job) tryReplacing(ctx context.Context, shown definition) error {
	table, spare := quoteTable(shown.name), quoteTable(schema.Name{Database: shown.name.Database, Table: "#spare"})
	err := j.exec(ctx, home, "CREATE TABLE "+spare+" LIKE "+table, "DROP TABLE "+table,
		"RENAME TABLE "+spare+" TO "+table)
	if err == nil {
		err = j.tie(ctx, home, shown, shown.name, false)
	}
	if isRefusal(err) && ctx.Err() == nil && !sqlerr.Is(err, mysql.ER_LOCK_WAIT_TIMEOUT) {
		return sqlerr.Unsupported(
			"a change that leaves a foreign key invalid: drop the key, and add it again afterwards (%s)",
			sqlerr.From(err).Message)
	}
	return err
}

// cloneChildren gives a clone empty children like its model's, so that MySQL guards their foreign keys.
func (j *job) cloneChildren(ctx context.Context, model, clone schema.Name) error {
	children, err := j.childrenOf(ctx, model)
	if err != nil {
		return err
	}
	for n, child := range children {
		shown, err := j.definitionOf(ctx, child)
		if err != nil {
			return err
		}
		name := schema.Name{Database: clone.Database, Table: child.Table}
		if child.Database != j.snapshot.Fold(model).Database {
			name.Table = fmt.Sprint("child ", n)
		}
		keys := slices.DeleteFunc(shown.foreignKeys(model, clone), func(key string) bool {
			return !strings.Contains(key, quoteTable(clone))
		})
		if err := j.exec(ctx, home, "CREATE TABLE "+quoteTable(name)+" LIKE "+quoteTable(child),
			alterSQL(name, keys)); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) vetTrial(ctx context.Context, a *alteration, t *trial) error {
	p := a.placement
	if !a.places {
		p = placementOf(a.table)
		for i, column := range p.key {
			p.key[i] = a.newName(column)
			if p.key[i] == "" {
				return sqlerr.Unsupported(
					"dropping the shard key column %s without a PARTITION BY KEY that names another", column)
			}
		}
	}
	if err := j.vetTable(ctx, t.table, t.after, p); err != nil {
		return err
	}
	return j.vetChildren(ctx, a.table.Name, t.table, a.newName)
}
