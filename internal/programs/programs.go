// Package programs refuses triggers, routines and events that would give wrong results on the one node that runs them.
//
// A stored program lives and runs on the node that holds the single tables. It may use those and read broadcast
// tables. It would see only some rows of a sharded table, and change only one copy of a broadcast one. That is checked
// when a program is defined ([Check]), when a table changes ([CheckChange]) and before a CALL ([CheckCall]).
package programs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Check refuses a program that is unsafe with the tables of a snapshot, or that has a statement it cannot check.
func Check(p *syntax.Program, snapshot *schema.Snapshot) error {
	if p.Body.Err != nil {
		return p.Body.Err
	}
	if p.Body.Unchecked != "" {
		return refuse(p, "which has "+p.Body.Unchecked)
	}
	return checkTables(p, snapshot)
}

func checkTables(p *syntax.Program, snapshot *schema.Snapshot) error {
	written := p.Body.Written
	if p.Table != nil {
		if table := snapshot.Table(p.Table.Name); table != nil && table.Placement != schema.Single {
			return refuse(p, "on the "+table.Placement.String()+" table "+table.Table)
		}
		written = append(slices.Clip(written), p.Table.Name)
	}
	tables, err := syntax.BaseTables(snapshot, written...)
	for _, table := range tables {
		if table.Placement != schema.Single {
			return refuse(p, "which changes the "+table.Placement.String()+" table "+table.Table)
		}
		if err := snapshot.CheckWritable(table.Database); err != nil {
			return err
		}
	}
	for i := 0; i < len(p.Body.Parts) && err == nil; i++ {
		part := p.Body.Parts[i]
		tables, err = part.Input.Reads(part.Span, snapshot)
		for _, table := range tables {
			if table.Placement == schema.Sharded {
				return refuse(p, "which reads the sharded table "+table.Table)
			}
		}
	}
	return err
}

func refuse(p *syntax.Program, fault string) error {
	return sqlerr.Unsupported("the %s %s %s: a stored program runs on the home node, where it can use single tables "+
		"and read broadcast ones; do the rest in the application", strings.ToLower(p.Object), p.Name.Name.Table, fault)
}

const listPrograms = `
	SELECT CAST(routine_type AS BINARY), CAST(routine_schema AS BINARY), CAST(routine_name AS BINARY)
		FROM information_schema.routines WHERE routine_schema <> 'sys'
	UNION ALL SELECT 'TRIGGER', CAST(trigger_schema AS BINARY), CAST(trigger_name AS BINARY)
		FROM information_schema.triggers
	UNION ALL SELECT 'EVENT', CAST(event_schema AS BINARY), CAST(event_name AS BINARY)
		FROM information_schema.events`

// CheckChange refuses a change of the catalog that would make a safe program unsafe.
func CheckChange(ctx context.Context, nodes *jobs.Executor, before, after *schema.Snapshot) error {
	rows, err := nodes.Query(ctx, shards.MetadataStore, listPrograms)
	if err != nil {
		return err
	}
	for _, row := range rows {
		name := schema.Name{Database: row.Text(1), Table: row.Text(2)}
		if before.IsSystem(name.Database) {
			continue
		}
		p, err := load(ctx, nodes.Conns, row.Text(0), name)
		if err != nil {
			return err
		}
		// A program that was created directly on the node may be unsafe already, and must not stop all changes.
		if p == nil || checkTables(p, before) != nil {
			continue
		}
		if err := checkTables(p, after); err != nil {
			return err
		}
	}
	return nil
}

// CheckCall refuses a procedure that is unsafe or calls an unsafe one. Shoal creates none such, but the node may have
// had them before. conns is left with the settings given.
func CheckCall(
	ctx context.Context, conns *shards.Conns, settings *shards.Settings, snapshot *schema.Snapshot, name schema.Name,
) error {
	if allSingle(snapshot) {
		return nil
	}
	conns.Use(settings.WithVariables(map[string]string{
		"character_set_client": "'utf8mb4'", "character_set_results": "'utf8mb4'",
	}))
	defer conns.Use(settings)
	called := []schema.Name{name}
	for i := 0; i < len(called); i++ { // the list grows
		p, err := load(ctx, conns, "PROCEDURE", called[i])
		if err != nil {
			return err
		}
		if p == nil {
			continue
		}
		if err := Check(p, snapshot); err != nil {
			return err
		}
		for _, next := range p.Body.Calls {
			if !slices.Contains(called, next) {
				called = append(called, next)
			}
		}
	}
	return nil
}

func allSingle(snapshot *schema.Snapshot) bool {
	for _, table := range snapshot.Tables {
		if table.Placement != schema.Single {
			return false
		}
	}
	return true
}

// load returns a stored program, or nil if there is none of that name. It uses SHOW CREATE, because information_schema
// shows a program's strings without their escapes.
func load(ctx context.Context, conns *shards.Conns, kind string, name schema.Name) (*syntax.Program, error) {
	shown, err := conns.Fetch(ctx, shards.MetadataStore, "SHOW CREATE "+kind+" "+jobs.Quote(name))
	if sqlerr.Is(err, mysql.ER_SP_DOES_NOT_EXIST) || sqlerr.Is(err, mysql.ER_EVENT_DOES_NOT_EXIST) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	row := shown.Rows[0]
	sql, modes := row[2], strings.Split(row.Text(1), ",")
	if kind == "EVENT" {
		sql = row[3]
	}
	if sql == nil {
		return nil, sqlerr.Unsupported(
			"the %s %s, whose text the home node hides: Shoal's account needs the SHOW_ROUTINE privilege", kind, name)
	}
	in, err := syntax.Scan(string(sql), name.Database, lex.Mode{
		ANSIQuotes:         slices.Contains(modes, "ANSI_QUOTES"),
		NoBackslashEscapes: slices.Contains(modes, "NO_BACKSLASH_ESCAPES"),
		Version:            syntax.BroadcastVersion, // reveals every versioned comment
	})
	if err != nil {
		return nil, err
	}
	p, ok := syntax.Parse(in).(*syntax.Program)
	if !ok {
		return nil, fmt.Errorf("the definition of %s is not that of a stored program", name)
	}
	p.Name.Name = name
	return p, p.Body.Err
}
