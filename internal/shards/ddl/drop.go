package ddl

import (
	"context"
	"errors"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
)

// drop carries out DROP TABLE and DROP VIEW, whose second word is token subject.
func (j *job) drop(ctx context.Context, subject int) error {
	i := j.Skip(subject+1, "IF", "EXISTS")
	ifExists, views := i > subject+1, j.Is(subject, "VIEW")
	var names []schema.Name
	var quoted []string
	fails := false
	for more := true; more; more = j.Is(i-1, ",") {
		name, table, next, err := j.target(ctx, i)
		if err != nil {
			return err
		}
		i = next + 1
		fails = fails || !ifExists && (table == nil || views != (table.View != ""))
		// A table that only other nodes have is dropped too, but never outside the cluster's databases.
		if table == nil {
			if defaults, err := j.defaultsOf(ctx, name.Database); err != nil {
				return err
			} else if defaults == "" {
				continue
			}
		}
		names, quoted = append(names, name), append(quoted, j.QuoteTable(name))
	}
	if end := max(j.Skip(i-1, "RESTRICT"), j.Skip(i-1, "CASCADE")); subject != 1 || end < len(j.Tokens) {
		return j.SyntaxError(end)
	}
	if fails || len(names) == 0 {
		return j.onHome(ctx, string(j.SQL)) // for its error or its notes
	}
	for _, name := range names {
		if err := j.change.Exclude(ctx, name); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx)
	_, err := j.on(ctx, j.others(), "DROP "+j.Name(subject)+" IF EXISTS "+strings.Join(quoted, ", "))
	if err == nil {
		err = j.onHome(ctx, string(j.SQL))
	}
	return errors.Join(err, j.sweep(ctx, names...))
}

// dropProgram drops a trigger, routine or event, which only the home node can have.
func (j *job) dropProgram(ctx context.Context, i int) error {
	name, _, err := j.TableName(j.Skip(i, "IF", "EXISTS"))
	if err == nil {
		err = statement.CheckWritable(j.snapshot, name.Database)
	}
	if err != nil {
		return err
	}
	return j.onHome(ctx, string(j.SQL))
}

func (j *job) truncate(ctx context.Context) error {
	name, table, _, err := j.target(ctx, j.Skip(1, "TABLE"))
	if err != nil {
		return err
	}
	if table == nil {
		return j.onHome(ctx, string(j.SQL))
	}
	err = j.exclusively(ctx, table, func() error {
		if err := j.onHome(ctx, string(j.SQL)); err != nil || table.Placement == schema.Single {
			return err
		}
		_, err := j.finish(ctx, string(j.SQL))
		return err
	})
	if err != nil {
		return err
	}
	return j.change.SetStatistics(context.WithoutCancel(ctx), name, &schema.Table{Rows: -1})
}
