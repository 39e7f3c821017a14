package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

// A job's scratch databases. In one, a copy of a table can have the table's own name, and so the same
// names for its constraints and in MySQL's messages.
const (
	tried   = "tried"
	altered = "altered"
	placed  = "placed"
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
	if j.plan.Steps = append(j.plan.Steps, drop); err == nil {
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
	if t.copies = a.algorithm == "COPY"; a.algorithm == "" || a.algorithm == "DEFAULT" {
		_, err = j.send(ctx, asClient(home, j.alterSQL(a, name, append(manner, "ALGORITHM = INPLACE")...)))
		t.copies = sqlerr.Is(err, mysql.ER_ALTER_OPERATION_NOT_SUPPORTED) || sqlerr.Is(err, mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON)
	}
	if t.copies || a.algorithm != "" && a.algorithm != "DEFAULT" {
		_, err = j.send(ctx, asClient(home, j.alterSQL(a, name, manner...)))
	}
	if err == nil {
		t.table, t.after, err = j.readNewTable(ctx, name)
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
		keys := slices.DeleteFunc(shown.foreignKeys(model, clone), func(key string) bool { return !strings.Contains(key, quoteTable(clone)) })
		if err := j.exec(ctx, home, "CREATE TABLE "+quoteTable(name)+" LIKE "+quoteTable(child), alterSQL(name, keys)); err != nil {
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
			if p.key[i] = a.newName(column); p.key[i] == "" {
				return sqlerr.Unsupported("dropping the shard key column %s without a PARTITION BY KEY that names another", column)
			}
		}
	}
	if err := j.vetTable(ctx, t.table, t.after, p); err != nil {
		return err
	}
	return j.vetChildren(ctx, a.table.Name, t.table, a.newName)
}

// keepsKey reports whether the changed table has the old one's placement, and key columns that are alike.
func (t *trial) keepsKey(old *schema.Table, alike func(was, is schema.Column) bool) bool {
	return t.table.Placement == old.Placement && slices.EqualFunc(old.ShardKey, t.table.ShardKey, func(was, is int) bool {
		return t.origins[is] == was && alike(old.Columns[was], t.table.Columns[is])
	})
}

// numbersRows reports whether the change generates ids for the rows that are there.
func (t *trial) numbersRows(old *schema.Table) bool {
	column := idColumn(t.table)
	return column >= 0 && (t.origins[column] < 0 || t.origins[column] != idColumn(old))
}

// fitsInPlace reports whether each node can change its own part of the table, and cannot fail on its
// rows. If so, the changed table has been given the entries of the old one's global indexes.
func (j *job) fitsInPlace(a *alteration, t *trial) bool {
	old := a.table
	sameHash := func(was, is schema.Column) bool { return schema.KeyKind(was.Type) == schema.KeyKind(is.Type) }
	if t.copies || !t.keepsKey(old, sameHash) || t.numbersRows(old) || t.testsColumns(old) || t.testsKeys(old) {
		return false
	}
	if j.Find(0, "WITH", "VALIDATION") >= 0 || j.Find(0, "ROW_FORMAT") >= 0 || j.Find(0, "KEY_BLOCK_SIZE") >= 0 {
		return false
	}
	// Nothing would show which nodes have emptied a partition, or replaced columns with their likes.
	inOrder := slices.IsSorted(t.origins) && !slices.Contains(t.origins, -1)
	if j.Find(0, "TRUNCATE", "PARTITION") >= 0 || !inOrder && slices.Equal(t.before.lines(), t.after.lines()) {
		return false
	}
	return keepEntries(old, t.table, t.origins)
}

// testsColumns reports whether a row can lack a value that a column now needs, or generates anew.
func (t *trial) testsColumns(old *schema.Table) bool {
	for i, column := range t.table.Columns {
		switch origin, kind := t.origins[i], column.Type.Kind; {
		case column.Generated && origin >= 0 && t.after.Source(t.after.items[i]) != t.before.Source(t.before.items[origin]):
			return true
		case !column.NotNull:
		case origin >= 0:
			if !old.Columns[origin].NotNull {
				return true
			}
		case kind.IsTemporal() || kind == types.Geometry:
			if item := t.after.items[i]; !has(t.after.Statement, item, "DEFAULT") {
				return true
			}
		}
	}
	return false
}

// testsKeys reports whether there is a new key that must be unique, or whose values must be computed.
func (t *trial) testsKeys(old *schema.Table) bool {
	samePart := func(was, is schema.KeyPart) bool {
		if is.Column < 0 {
			return was == is
		}
		origin := t.origins[is.Column]
		return origin >= 0 && was == schema.KeyPart{Column: origin, Prefix: is.Prefix} && old.Columns[origin].Type.Collation == t.table.Columns[is.Column].Type.Collation
	}
	for _, key := range t.table.UniqueKeys {
		if !slices.ContainsFunc(old.UniqueKeys, func(was schema.UniqueKey) bool { return slices.EqualFunc(was.Parts, key.Parts, samePart) }) {
			return true
		}
	}
	before, text := t.before.lines(), t.after.Statement
	for _, item := range t.after.items[len(t.table.Columns):] {
		if text.Is(item.From, "CONSTRAINT") || slices.Contains(before, text.Source(item)) {
			continue
		}
		open := item.From
		for !text.Is(open, "(") {
			open++
		}
		parts, _, _ := text.List(open)
		if text.Is(item.From, "SPATIAL") || slices.ContainsFunc(text.Identifiers(parts), func(name string) bool {
			column := t.table.Column(name)
			return column < 0 || t.table.Columns[column].Generated
		}) {
			return true
		}
	}
	return false
}

// has reports whether a keyword stands in a span, outside parentheses.
func has(text statement.Statement, span statement.Span, keyword string) bool {
	at := text.Find(span.From, keyword)
	return at >= 0 && at < span.To
}
