package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// definition is the home node's SHOW CREATE TABLE.
type definition struct {
	syntax.Input
	name schema.Name
	// items are the columns, in order, and then the keys and constraints.
	items []lex.Span
}

func (j *job) definitionOf(ctx context.Context, name schema.Name) (definition, error) {
	d := definition{name: name}
	rows, err := j.ask(ctx, shards.MetadataStore, "SHOW CREATE TABLE "+quoteTable(name))
	if err == nil {
		d.Input, err = syntax.Scan(string(rows[0][1]), name.Database, lex.Mode{Version: j.plan.Version})
	}
	if err == nil {
		d.items, _, err = d.List(3)
	}
	return d, err
}

func (d definition) isPartitioned() bool { return d.Find(0, "PARTITION", "BY") >= 0 }

func (d definition) lines() []string {
	lines := make([]string, len(d.items))
	for i, item := range d.items {
		lines[i] = d.Source(item)
	}
	return lines
}

// foreignKeys returns the clauses that give another table the same foreign keys, with those that
// refer to from turned to to.
func (d definition) foreignKeys(from, to schema.Name) []string {
	var clauses []string
	for _, item := range d.items {
		if d.Is(item.From, "CONSTRAINT") && d.Is(item.From+2, "FOREIGN") {
			clauses = append(clauses, "ADD "+retarget(d.Input, item, d.name.Database,
				func(parent schema.Name) schema.Name {
					if parent == from {
						return to
					}
					return parent
				}))
		}
	}
	return clauses
}

// spreadDefinition gives the other nodes the home node's definition of a single table, where they
// lack it or have another. That happens to a table that was made or changed directly on the home node.
func (j *job) spreadDefinition(ctx context.Context, name schema.Name) error {
	shown, err := j.definitionOf(ctx, name)
	if err != nil {
		return err
	}
	want, err := j.digest(ctx, shards.MetadataStore, name)
	if err != nil {
		return err
	}
	for _, node := range j.others() {
		have, err := j.digest(ctx, shards.On(node), name)
		if err != nil {
			return err
		}
		if have != "" {
			if rows, err := j.ask(ctx, shards.On(node), "SELECT 1 FROM "+quoteTable(name)+" LIMIT 1"); err != nil {
				return err
			} else if len(rows) > 0 {
				return fmt.Errorf("node %s has rows in the single table %s that Shoal did not put there",
					j.snapshot.Nodes[node], name)
			}
		}
		if have == want {
			continue
		}
		if err := j.shareDatabase(ctx, node, schema.Name{Database: name.Database}); err != nil {
			return err
		}
		create := "CREATE TABLE " + quoteTable(name) + string(withCounter(shown.SQL[shown.Tokens[2].End:], 0))
		if err := j.exec(ctx, []int{node}, "DROP TABLE IF EXISTS "+quoteTable(name), create); err != nil {
			return err
		}
	}
	return nil
}

// clone creates an empty table like another, but for its foreign keys. Unlike the text of a definition,
// LIKE loses no character of a member, default or comment. It does rename checks.
func (j *job) clone(ctx context.Context, nodes []int, from, to schema.Name) error {
	if err := j.exec(ctx, nodes, "CREATE TABLE "+quoteTable(to)+" LIKE "+quoteTable(from)); err != nil {
		return err
	}
	wanted, _, err := j.checksOf(ctx, from)
	if err != nil || len(wanted) == 0 {
		return err
	}
	copied, drops, err := j.checksOf(ctx, to)
	if err != nil || slices.Equal(copied, wanted) {
		return err
	}
	return j.exec(ctx, nodes, alterSQL(to, append(drops, wanted...)))
}

// checksOf returns the clauses that add a table's CHECK constraints, and those that drop them.
func (j *job) checksOf(ctx context.Context, name schema.Name) (adds, drops []string, err error) {
	rows, err := j.ask(ctx, shards.MetadataStore, fmt.Sprintf(j.Conns.Dialect().Queries().TableChecks, isTable(name)))
	for _, row := range rows {
		quoted := lex.QuoteName(string(row[0]))
		add := "ADD CONSTRAINT " + quoted + " CHECK (" + catalog.Expression(string(row[1])) + ")"
		if string(row[2]) == "NO" {
			add += " NOT ENFORCED"
		}
		adds, drops = append(adds, add), append(drops, "DROP CONSTRAINT "+quoted)
	}
	return adds, drops, err
}

// tie gives a clone the foreign keys of its model. With verify, the nodes check its rows against them.
func (j *job) tie(ctx context.Context, nodes []int, model definition, clone schema.Name, verify bool) error {
	keys := model.foreignKeys(model.name, clone)
	if len(keys) == 0 {
		return nil
	}
	if err := j.keepIndexes(ctx, nodes, model, clone); err != nil {
		return err
	}
	settings := ownSettings
	if verify {
		settings = settings.WithVariables(map[string]string{"foreign_key_checks": "1"})
	}
	_, err := j.sendWith(ctx, settings, own(nodes, alterSQL(clone, keys)))
	return err
}

// keepIndexes readies a clone for its model's foreign keys. An index that MySQL made for one would be
// replaced by one of another name, unless renamed.
func (j *job) keepIndexes(ctx context.Context, nodes []int, model definition, clone schema.Name) error {
	if len(model.foreignKeys(model.name, clone)) == 0 {
		return nil
	}
	var keep []string
	for _, item := range model.items {
		name := lex.QuoteName(model.Name(item.From + 1))
		if model.Is(item.From, "KEY") {
			keep = append(keep, "RENAME INDEX "+name+" TO "+name)
		}
	}
	return j.exec(ctx, nodes, alterSQL(clone, keep))
}

func alterSQL(name schema.Name, changes []string) string {
	return "ALTER TABLE " + quoteTable(name) + " " + strings.Join(changes, ", ")
}
