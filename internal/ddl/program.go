package ddl

import (
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// programKinds are the kinds of stored program. They live and run on the home node only, so they may
// use single tables and read broadcast ones.
var programKinds = []string{"TRIGGER", "PROCEDURE", "FUNCTION", "EVENT"}

// changeProgram creates, alters or drops a stored program, whose kind is token subject.
func (j *job) changeProgram(ctx context.Context, subject int) error {
	name, next, err := j.TableName(j.Skip(j.Skip(subject+1, "IF", "EXISTS"), "IF", "NOT", "EXISTS"))
	if err == nil {
		err = j.snapshot.CheckWritable(name.Database)
	}
	if err != nil {
		return err
	}
	at := j.Find(next, "RENAME", "TO")
	if j.Is(0, "ALTER") && at >= 0 {
		if to, _, err := j.TableName(at + 2); err == nil && to.Database != name.Database {
			return sqlerr.Unsupported("moving an event to another database: create it there")
		}
	}
	if j.Is(next, "RETURNS") && j.Is(next+2, "SONAME") {
		return sqlerr.Unsupported("loadable functions")
	}
	p, err := readProgram(j.Input, name)
	if err == nil && p.escape != "" {
		err = p.refuse("which has " + p.escape)
	}
	if err == nil {
		err = p.vet(j.snapshot)
	}
	if err != nil {
		return err
	}
	j.change.Touch(name) // for the new version, by which proxies know to look at the programs again
	if j.Is(subject, "TRIGGER") {
		// Snapshots say which tables have triggers.
		rows, err := j.ask(ctx, shards.MetadataStore,
			"SELECT event_object_table FROM information_schema.triggers WHERE trigger_schema = "+
				types.TextSQL(name.Database)+" AND trigger_name = "+types.TextSQL(name.Table))
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			p.table = schema.Name{Database: name.Database, Table: string(rows[0][0])}
		}
		if p.table.Table != "" {
			j.change.Touch(p.table)
		}
	}
	return j.onHome(ctx, string(j.SQL))
}

// vet refuses a program that would see part of a table's rows, or change one copy of them.
func (p *program) vet(snapshot *schema.Snapshot) error {
	written := p.written
	if p.table.Table != "" {
		if table := snapshot.Table(p.table); table != nil && table.Placement != schema.Single {
			return p.refuse("on the " + table.Placement.String() + " table " + table.Table)
		}
		written = append(slices.Clip(written), p.table)
	}
	tables, err := syntax.BaseTables(snapshot, written...)
	for _, table := range tables {
		if table.Placement != schema.Single {
			return p.refuse("which changes the " + table.Placement.String() + " table " + table.Table)
		} else if err := snapshot.CheckWritable(table.Database); err != nil {
			return err
		}
	}
	for _, part := range p.parts {
		if err == nil {
			tables, err = part.Reads(part.span, snapshot)
		}
		at := slices.IndexFunc(tables, func(table *schema.Table) bool { return table.Placement == schema.Sharded })
		if at >= 0 {
			return p.refuse("which reads the sharded table " + tables[at].Table)
		}
	}
	return err
}

func (p *program) refuse(fault string) error {
	return sqlerr.Unsupported("the %s %s %s: a stored program runs on the home node, where it can use single tables "+
		"and read broadcast ones; do the rest in the application", strings.ToLower(p.kind), p.name.Table, fault)
}

// vetPrograms refuses a job that would leave a stored program unsafe.
func (j *job) vetPrograms(ctx context.Context) error {
	if !j.spreads {
		return nil
	}
	j.spreads = false
	rows, err := j.ask(ctx, shards.MetadataStore,
		`SELECT CAST(routine_type AS BINARY), CAST(routine_schema AS BINARY), CAST(routine_name AS BINARY)
			FROM information_schema.routines WHERE routine_schema <> 'sys'
		UNION ALL SELECT 'TRIGGER', CAST(trigger_schema AS BINARY), CAST(trigger_name AS BINARY) FROM information_schema.triggers
		UNION ALL SELECT 'EVENT', CAST(event_schema AS BINARY), CAST(event_name AS BINARY) FROM information_schema.events`)
	if err != nil {
		return err
	}
	for _, row := range rows {
		name := schema.Name{Database: string(row[1]), Table: string(row[2])}
		if j.snapshot.IsSystem(name.Database) {
			continue
		}
		p, err := loadProgram(ctx, j.Conns, string(row[0]), name)
		if err != nil {
			return err
		}
		// One that was put on the home node directly may be unsafe already, and must not stop all changes.
		if p != nil && p.vet(j.snapshot) == nil {
			if err := p.vet(j.future); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadProgram reads a program from the home node, or returns nil if there is none of that name.
// information_schema would show its strings without their escapes.
func loadProgram(ctx context.Context, conns *shards.Conns, kind string, name schema.Name) (*program, error) {
	shown, err := conns.Fetch(ctx, shards.MetadataStore, "SHOW CREATE "+kind+" "+quoteTable(name))
	if sqlerr.Is(err, mysql.ER_SP_DOES_NOT_EXIST) || sqlerr.Is(err, mysql.ER_EVENT_DOES_NOT_EXIST) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	row := shown.Rows[0]
	sql, modes := row[2], strings.Split(string(row[1]), ",")
	if kind == "EVENT" {
		sql = row[3]
	}
	if sql == nil {
		return nil, sqlerr.Unsupported(
			"the %s %s, whose text the home node hides: Shoal's account needs the SHOW_ROUTINE privilege", kind, name)
	}
	text, err := syntax.Scan(string(sql), name.Database, lex.Mode{
		ANSIQuotes:         slices.Contains(modes, "ANSI_QUOTES"),
		NoBackslashEscapes: slices.Contains(modes, "NO_BACKSLASH_ESCAPES"), Version: broadcastVersion,
	})
	if err != nil {
		return nil, err
	}
	return readProgram(text, name)
}

// CheckCall refuses a procedure that cannot safely run on the home node. Shoal creates none such, but
// the home node may have had them before. conns is left with the settings given.
func CheckCall(
	ctx context.Context, conns *shards.Conns, settings *shards.Settings, snapshot *schema.Snapshot, name schema.Name,
) error {
	spread := false
	for _, table := range snapshot.Tables {
		spread = table.Placement != schema.Single
		if spread {
			break
		}
	}
	if !spread {
		return nil
	}
	conns.Use(settings.WithVariables(map[string]string{
		"character_set_client": "'utf8mb4'", "character_set_results": "'utf8mb4'",
	}))
	defer conns.Use(settings)
	for called, i := []schema.Name{name}, 0; i < len(called); i++ {
		p, err := loadProgram(ctx, conns, "PROCEDURE", called[i])
		switch {
		case err != nil:
			return err
		case p == nil:
			continue
		case p.escape != "":
			return p.refuse("which has " + p.escape)
		}
		if err := p.vet(snapshot); err != nil {
			return err
		}
		for _, next := range p.calls {
			if !slices.Contains(called, next) {
				called = append(called, next)
			}
		}
	}
	return nil
}
