package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/write"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
)

func (j *job) alterTable(ctx context.Context, i int) error {
	name, table, next, err := j.target(ctx, i)
	if err != nil {
		return err
	}
	body := j.From(next)
	p, err := parsePlacement(j.Statement, body)
	switch {
	case err != nil:
		return err
	case table == nil || table.View != "":
		return j.onHome(ctx, string(blank(j.Statement, p.clause))) // for its error
	case p.kind != schema.Single:
		return errPlacementChange
	case j.Find(next, "EXCHANGE", "PARTITION") >= 0:
		return sqlerr.Unsupported("EXCHANGE PARTITION")
	}
	changes := j.Split(body)
	for _, change := range changes {
		if !j.Is(change.From, "RENAME") || j.IsAny(change.From+1, "COLUMN", "INDEX", "KEY") {
			continue
		}
		to, _, end, err := j.target(ctx, j.Skip(j.Skip(change.From+1, "TO"), "AS"))
		if err != nil {
			return err
		}
		if len(changes) > 1 || end < change.To {
			return sqlerr.Unsupported("renaming a table and changing it in one ALTER TABLE")
		}
		return j.rename(ctx, []renaming{{name, to}})
	}
	if err := j.checkForeignKeys(ctx, j.Statement, table, nil); err != nil {
		return err
	}
	var a alteration
	if table.Placement != schema.Single {
		if a, err = readAlteration(j.Statement, body, table); err != nil {
			return err
		}
	}
	return j.exclusively(ctx, table, func() error { return j.alter(ctx, table, a) })
}

// changeIndex carries out CREATE INDEX and DROP INDEX.
func (j *job) changeIndex(ctx context.Context, i int) error {
	on := j.Find(i, "ON")
	if on < 0 {
		return j.SyntaxError(i)
	}
	_, table, _, err := j.target(ctx, on+1)
	if err != nil {
		return err
	}
	if table == nil {
		return j.onHome(ctx, string(j.SQL))
	}
	return j.exclusively(ctx, table, func() error { return j.alter(ctx, table, alteration{onlyAdds: j.Is(0, "CREATE")}) })
}

// alter changes a table on every node. Rows differ from shard to shard, so a change that the home
// node accepts may fail on another. An addition is then dropped again; anything else is rehearsed first.
func (j *job) alter(ctx context.Context, table *schema.Table, a alteration) (err error) {
	sql := string(j.SQL)
	if table.Placement == schema.Single {
		if err = j.onHome(ctx, sql); err == nil {
			_, err = j.finish(ctx, sql, absent...)
		}
		return err
	}
	var before []string
	if a.onlyAdds {
		before, err = j.partsOf(ctx, table.Name)
	} else if a.testsRows && table.Placement == schema.Sharded {
		err = j.rehearse(ctx, table, a)
	}
	if err == nil {
		err = j.shareClock(ctx)
	}
	if err == nil {
		err = j.onHome(ctx, sql)
	}
	if err != nil {
		return err
	}
	var done map[int]wire.OK
	if !a.onlyAdds {
		done, err = j.finish(ctx, sql)
	} else if done, err = j.on(ctx, j.others(), sql); err != nil {
		return j.dropAdditions(ctx, err, done, table.Name, before)
	}
	if table.Placement == schema.Sharded {
		for _, reply := range done {
			write.Add(&j.result.OK, wire.OK{AffectedRows: reply.AffectedRows, Info: recordsOnly(reply)})
		}
	}
	return err
}

// recordsOnly returns a node's info text without its warnings, which repeat the home node's.
func recordsOnly(reply wire.OK) string {
	if records, _, found := strings.Cut(reply.Info, "Warnings: "); found {
		return records + "Warnings: 0"
	}
	return reply.Info
}

// shareClock gives a new column's DEFAULT CURRENT_TIMESTAMP one value on all nodes.
func (j *job) shareClock(ctx context.Context) error {
	set, err := write.StopClock(ctx, j.Conns)
	if err == nil {
		_, err = j.on(ctx, j.others(), set)
	}
	return err
}

// partsOf returns the clauses that would drop each constraint, index and column of a table.
func (j *job) partsOf(ctx context.Context, name schema.Name) ([]string, error) {
	rows, err := j.ask(ctx, schema.Home, fmt.Sprintf(`
		SELECT CAST(constraint_type AS BINARY), CAST(constraint_name AS BINARY) FROM information_schema.table_constraints
			WHERE %[1]s AND constraint_type IN ('CHECK', 'FOREIGN KEY')
		UNION SELECT 'INDEX', CAST(index_name AS BINARY) FROM information_schema.statistics WHERE %[1]s
		UNION SELECT 'COLUMN', CAST(column_name AS BINARY) FROM information_schema.columns WHERE %[1]s`,
		"table_schema = "+literal(name.Database)+" AND table_name = "+literal(name.Table)))
	clauses := make([]string, len(rows))
	for i, row := range rows {
		clauses[i] = "DROP " + string(row[0]) + " " + j.Quote(string(row[1]))
	}
	return clauses, err
}

func (j *job) dropAdditions(ctx context.Context, cause error, done map[int]wire.OK, name schema.Name, before []string) error {
	after, err := j.partsOf(context.WithoutCancel(ctx), name)
	if err != nil {
		return sqlerr.New(sqlerr.From(cause).Code, "%s. The nodes now differ, because the home node cannot say what to undo: %s",
			sqlerr.From(cause).Message, sqlerr.From(err).Message)
	}
	added := slices.DeleteFunc(after, func(clause string) bool { return slices.Contains(before, clause) })
	return j.undo(ctx, cause, done, "ALTER TABLE "+j.QuoteTable(name)+" "+strings.Join(added, ", "))
}

const rehearsal = "rehearsal"

// rehearse tries a change on a copy of each shard but the home node's, which is the first to get the
// real one. An empty copy there finds mistakes in the statement before any row is copied.
func (j *job) rehearse(ctx context.Context, table *schema.Table, a alteration) error {
	if a.namesConstraints {
		return sqlerr.Unsupported("changing a sharded table's constraints in the same ALTER TABLE as its columns, or enforcing an existing one")
	}
	var columns []string
	for _, column := range table.Columns {
		if !column.Generated {
			columns = append(columns, j.Quote(column.Name))
		}
	}
	copied, list := schema.CatalogDatabase+"."+rehearsal, strings.Join(columns, ", ")
	drop := "DROP TABLE IF EXISTS " + copied
	create, alter := "CREATE TABLE "+copied+" LIKE "+j.QuoteTable(table.Name), "ALTER TABLE "+copied+" "+j.Source(a.body)
	fill := fmt.Sprintf("INSERT /*+ SET_VAR(sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES') */ INTO %s (%s) SELECT %[2]s FROM %s",
		copied, list, j.QuoteTable(table.Name))
	// A copy that is left behind goes with the next rehearsal.
	defer func() { _, _ = j.on(context.WithoutCancel(ctx), append(j.others(), schema.Home), drop) }()
	for _, step := range []struct {
		nodes      []int
		statements []string
	}{{[]int{schema.Home}, []string{drop, create, alter}}, {j.others(), []string{drop, create, fill, alter}}} {
		for _, sql := range step.statements {
			if _, err := j.on(ctx, step.nodes, sql); err != nil {
				failure := *sqlerr.From(err)
				failure.Message = strings.ReplaceAll(failure.Message, rehearsal, table.Table)
				return &failure
			}
		}
	}
	return nil
}
