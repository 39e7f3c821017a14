package tabledef

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// ScratchDatabase returns the name of a job's scratch database for a purpose. A scratch table has a database of its
// own so that it can have the real table's name, and so the same names for its constraints and in MySQL's messages.
func ScratchDatabase(j *jobs.Job, purpose string) string {
	return fmt.Sprint(schema.ScratchPrefix, j.ID(), "_", purpose)
}

// CreateScratchDatabase creates a database that is dropped when the job ends, and returns a table's name in it.
func CreateScratchDatabase(
	ctx context.Context, j *jobs.Job, nodes []int, purpose string, table schema.Name,
) (schema.Name, error) {
	defaults, err := DatabaseDefaults(ctx, j, table.Database)
	if err != nil {
		return schema.Name{}, err
	}
	if err := j.Begin(ctx); err != nil {
		return schema.Name{}, err
	}
	name := schema.Name{Database: ScratchDatabase(j, purpose), Table: table.Table}
	drop := jobs.DropDatabase(nodes, name.Database)
	drop.InTurn = true
	j.Plan.Steps = append(j.Plan.Steps, drop)
	if err := j.UndoWith(ctx, drop); err != nil {
		return schema.Name{}, err
	}
	return name, j.Nodes.Exec(ctx, nodes, "CREATE DATABASE "+lex.QuoteName(name.Database)+defaults)
}

// Clone creates an empty table like another, without its foreign keys. It uses LIKE, because the text of a definition
// can lose characters of an ENUM member, a default or a comment. LIKE renames CHECK constraints, which Clone repairs.
func Clone(ctx context.Context, j *jobs.Job, nodes []int, from, to schema.Name) error {
	if err := j.Nodes.Exec(ctx, nodes, "CREATE TABLE "+jobs.Quote(to)+" LIKE "+jobs.Quote(from)); err != nil {
		return err
	}
	wanted, _, err := checksOf(ctx, j.Nodes, from)
	if err != nil || len(wanted) == 0 {
		return err
	}
	copied, drops, err := checksOf(ctx, j.Nodes, to)
	if err != nil || slices.Equal(copied, wanted) {
		return err
	}
	return j.Nodes.Exec(ctx, nodes, AlterSQL(to, slices.Concat(drops, wanted)...))
}

// checksOf returns the clauses that add a table's CHECK constraints, and those that drop them.
func checksOf(ctx context.Context, nodes *jobs.Executor, name schema.Name) (adds, drops []string, err error) {
	query := fmt.Sprintf(nodes.Conns.Dialect().Queries().TableChecks, jobs.WhereTable(name))
	rows, err := nodes.Query(ctx, shards.MetadataStore, query)
	for _, row := range rows {
		constraint, expression, enforced := lex.QuoteName(row.Text(0)), row.Text(1), row.Text(2)
		add := "ADD CONSTRAINT " + constraint + " CHECK (" + catalog.Expression(expression) + ")"
		if enforced == "NO" {
			add += " NOT ENFORCED"
		}
		adds, drops = append(adds, add), append(drops, "DROP CONSTRAINT "+constraint)
	}
	return adds, drops, err
}

// CopyForeignKeys gives a clone the table's foreign keys. With verify, the nodes check its rows against them. The clone
// must be empty if the two sides of a key differ in their collations.
func (d Definition) CopyForeignKeys(
	ctx context.Context, j *jobs.Job, nodes []int, clone schema.Name, verify bool,
) error {
	if err := d.KeepIndexNames(ctx, j, nodes, clone); err != nil {
		return err
	}
	settings := rowcopy.ComputingAs(j.Nodes.ClientSettings) // a node copies the rows to verify them
	if verify {
		settings = settings.WithVariables(map[string]string{"foreign_key_checks": "1"})
	}
	for _, sql := range d.AddKeysSQL(j.Snapshot, clone, d.ForeignKeyClauses(d.Name, clone)) {
		if _, err := j.Nodes.SendWith(ctx, settings, jobs.OwnStep(nodes, sql)); err != nil {
			return err
		}
	}
	return nil
}

// AddKeysSQL returns the statements that give a clone some of the [Definition.ForeignKeyClauses].
//
// Without foreign_key_checks, ALTER TABLE can give the two sides of a key different collations, but no statement can
// add such a key. So its columns have the parent's collations while it is added.
func (d Definition) AddKeysSQL(snapshot *schema.Snapshot, clone schema.Name, clauses []string) []string {
	var plain, statements []string
	for _, clause := range clauses {
		matching, original := d.matchParent(snapshot, clause)
		if len(matching) == 0 {
			plain = append(plain, clause)
			continue
		}
		statements = append(statements,
			AlterSQL(clone, matching...), AlterSQL(clone, clause), AlterSQL(clone, original...))
	}
	if len(plain) > 0 {
		statements = append(statements, AlterSQL(clone, plain...))
	}
	return statements
}

// matchParent returns the clauses that give the columns of a key their parents' collations, and those that undo that.
func (d Definition) matchParent(snapshot *schema.Snapshot, keyClause string) (matching, original []string) {
	table := snapshot.Table(d.Name)
	if table == nil {
		return nil, nil
	}
	for _, key := range table.Parents {
		if !strings.HasPrefix(keyClause, "ADD CONSTRAINT "+lex.QuoteName(key.Name)+" ") {
			continue
		}
		for i, parentColumn := range key.ParentColumns {
			column, wanted := table.Columns[key.Columns[i]], snapshot.Table(key.Parent).Columns[parentColumn].Type
			at := slices.IndexFunc(d.Items, func(item syntax.TableItem) bool { return item.Name == column.Name })
			if at < 0 || wanted.Kind != types.String || wanted.Collation == column.Type.Collation {
				continue
			}
			const nameAndType = 5 // the tokens of `code` varchar(10)
			item := d.Items[at]
			rest := lex.Span{From: item.From + nameAndType, To: item.To}
			modify := "MODIFY " + d.Input.Source(lex.Span{From: item.From, To: rest.From})
			if d.Input.Is(rest.From, "COLLATE") {
				rest.From += 2 // the column inherits this collation, and naming it would change the definition
			}
			matching = append(matching, modify+" COLLATE "+wanted.Collation.Name())
			original = append(original, modify+" "+d.Input.Source(rest))
		}
	}
	return matching, original
}

// KeepIndexNames prepares a clone for the table's foreign keys. When a key is added, MySQL replaces an index that it
// once generated for it by one of another name. Renaming the index, even to its own name, prevents that.
func (d Definition) KeepIndexNames(ctx context.Context, j *jobs.Job, nodes []int, clone schema.Name) error {
	if len(d.ForeignKeyClauses(d.Name, clone)) == 0 {
		return nil
	}
	var renames []string
	for _, item := range d.Items {
		if item.Keyword == "KEY" {
			name := lex.QuoteName(item.Name)
			renames = append(renames, "RENAME INDEX "+name+" TO "+name)
		}
	}
	return j.Nodes.Exec(ctx, nodes, AlterSQL(clone, renames...))
}
