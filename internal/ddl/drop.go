package ddl

import (
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

func quoteTables(names []schema.Name) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quoteTable(name)
	}
	return strings.Join(quoted, ", ")
}

func dropTablesStep(nodes []int, names ...schema.Name) step {
	if len(names) == 0 {
		return step{}
	}
	return own(nodes, "DROP TABLE IF EXISTS "+quoteTables(names))
}

// drop carries out DROP TABLE and DROP VIEW, whose second word is token subject.
func (j *job) drop(ctx context.Context, subject int) error {
	i := j.Skip(subject+1, "IF", "EXISTS")
	ifExists, views := i > subject+1, j.Is(subject, "VIEW")
	var names []schema.Name
	var dropped []*schema.Table
	fails := false
	for more := true; more; more = j.Is(i-1, ",") {
		name, table, next, err := j.target(ctx, i)
		if err != nil {
			return err
		}
		i = next + 1
		if table != nil && views == (table.View != "") {
			names, dropped = append(names, name), append(dropped, table)
			continue
		}
		fails = fails || !ifExists
		// A table that only other nodes have is dropped too, but never outside the cluster's databases.
		if ours, err := j.exists(ctx, shards.MetadataStore, schema.Name{Database: name.Database}); err != nil {
			return err
		} else if ours && table == nil {
			names = append(names, name)
		}
	}
	end := max(j.Skip(i-1, "RESTRICT"), j.Skip(i-1, "CASCADE"))
	if subject != 1 || end < len(j.Tokens) {
		return j.SyntaxError(end)
	}
	if fails || len(names) == 0 {
		return j.onHome(ctx, string(j.SQL)) // for its error or its notes
	}
	if err := j.exclude(ctx, names...); err != nil {
		return err
	}
	decision, elsewhere := asClient(home, string(j.SQL)), dropTablesStep(j.others(), names...)
	if views {
		elsewhere = own(j.others(), "DROP VIEW IF EXISTS "+quoteTables(names))
		elsewhere.Tolerates = []uint16{mysql.ER_WRONG_OBJECT}
	}
	for _, table := range dropped {
		decision = decision.while(table.Name)
		j.record(table.Name, nil)
		if hasCounter(table) {
			j.count(table.Name, 0)
		}
	}
	return j.commit(ctx, &decision, elsewhere, dropTablesStep(j.all(), entryNames(dropped...)...))
}

func (j *job) truncate(ctx context.Context) error {
	name, table, _, err := j.target(ctx, j.Skip(1, "TABLE"))
	if err != nil {
		return err
	} else if table == nil || table.View != "" {
		return j.onHome(ctx, string(j.SQL)) // for its error
	}
	if err := j.exclude(ctx, name); err != nil {
		return err
	}
	var steps []step
	if table.Placement != schema.Single {
		steps = append(steps, own(j.others(), "TRUNCATE "+quoteTable(name)))
	}
	for _, entries := range entryNames(table) {
		steps = append(steps, own(j.all(), "TRUNCATE "+quoteTable(entries)))
	}
	emptied := *table
	emptied.Rows = -1
	j.record(name, &emptied)
	if hasCounter(table) {
		j.count(name, 0)
	}
	decision := asClient(home, string(j.SQL))
	return j.commit(ctx, &decision, steps...)
}
