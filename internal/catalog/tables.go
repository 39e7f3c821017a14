package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/poll"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// readTables reads the tables and views in a scope, keyed as the snapshot keys them.
func (db Store) readTables(
	ctx context.Context, snapshot *schema.Snapshot, in Scope,
) (map[schema.Name]*schema.Table, error) {
	closed, err := db.readClosed(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := db.readDefinitions(ctx, snapshot, in, closed)
	if err == nil {
		err = db.addGlobalIndexes(ctx, snapshot, tables)
	}
	return tables, err
}

// Read returns a table as the metadata store has it now, or nil.
func (c *Change) Read(ctx context.Context, name schema.Name) (*schema.Table, error) {
	in := c.Scope(name)
	tables, err := c.db.readTables(ctx, c.Snapshot(), in)
	return tables[schema.Name(in)], err
}

// Definition returns a table that the catalog does not describe yet, as the metadata store has it now.
func (c *Change) Definition(ctx context.Context, name schema.Name) (*schema.Table, error) {
	in := c.Scope(name)
	tables, err := c.db.readDefinitions(ctx, c.Snapshot(), in, nil)
	table := tables[schema.Name(in)]
	if err == nil && table == nil {
		err = fmt.Errorf("the home node does not show the table %s that it created", name)
	}
	return table, err
}

// beingChanged is MySQL's error for a table whose definition another connection is changing.
const beingChanged = 1684

// readDefinitions retries if a concurrent schema change gets in its way. MySQL gives a connection that holds a named
// lock, as a lease's does, an error instead of letting it wait.
func (db Store) readDefinitions(
	ctx context.Context, snapshot *schema.Snapshot, in Scope, closed []closedScope,
) (map[schema.Name]*schema.Table, error) {
	const maxVanished = 3
	var tables map[schema.Name]*schema.Table
	vanished := 0
	err := poll.Until(ctx, poll.Every(10*time.Millisecond), func() (done bool, err error) {
		tables, err = db.readDefinitionsOnce(ctx, snapshot, in, closed)
		if (isMissing(err) || sqlerr.Is(err, mysql.ER_WRONG_OBJECT)) && vanished < maxVanished {
			vanished++
			return false, nil
		}
		if sqlerr.Is(err, beingChanged) {
			return false, nil
		}
		return true, err
	})
	return tables, err
}

func (db Store) readDefinitionsOnce(
	ctx context.Context, snapshot *schema.Snapshot, in Scope, closed []closedScope,
) (map[schema.Name]*schema.Table, error) {
	names, err := db.Query(ctx,
		"SELECT table_schema, table_name, engine FROM information_schema.tables WHERE "+in.Where())
	if err != nil {
		return nil, err
	}
	tables := make(map[schema.Name]*schema.Table, len(names))
	for _, r := range names {
		if scratch := in == Everything && snapshot.IsSystem(r.Text(0)); !scratch {
			tables[snapshot.Fold(nameOf(r))] = &schema.Table{
				Name: nameOf(r), Rows: -1, Closed: closingJob(closed, snapshot.Fold(nameOf(r))) != 0,
				Unversioned: r.Text(2) != "InnoDB",
			}
		}
	}
	for _, c := range closed {
		// A closed table may be missing from the metadata store for now.
		name := schema.Name(c.Scope)
		if name.Table != "" && tables[name] == nil && in.Contains(name) {
			tables[name] = &schema.Table{Name: name, Rows: -1, Closed: true}
		}
	}
	if len(tables) == 0 {
		return tables, nil
	}
	for _, step := range db.definitionSteps(ctx) {
		rows, err := db.Query(ctx, step.sql+" WHERE "+in.Where()+step.order)
		if err != nil {
			return nil, err
		}
		byTable := make(map[*schema.Table][]shards.Row)
		for _, r := range rows {
			if table := tables[snapshot.Fold(nameOf(r))]; table != nil {
				byTable[table] = append(byTable[table], r)
			}
		}
		for table, rows := range byTable {
			if err := step.apply(table, rows); err != nil {
				return nil, err
			}
		}
	}
	if in.Database != schema.CatalogDatabase {
		if err := db.addForeignKeys(ctx, snapshot, in, tables); err != nil {
			return nil, err
		}
	}
	for _, table := range tables {
		if err := db.orderIndexes(ctx, table); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

// definitionStep adds one aspect to the tables. Its query begins with table_schema and table_name.
type definitionStep struct {
	sql, order string
	// apply gets a table and its rows of the query.
	apply func(*schema.Table, []shards.Row) error
}

// definitionSteps returns the steps in the order in which they build on each other.
func (db Store) definitionSteps(ctx context.Context) []definitionStep {
	d := db.conns.Dialect()
	return []definitionStep{{
		sql:   fmt.Sprintf(selectColumns, d.Queries().ColumnExtraAndDefault),
		order: " ORDER BY ordinal_position",
		apply: func(t *schema.Table, rows []shards.Row) error { return addColumns(t, rows, d) },
	}, {
		sql: "SELECT table_schema, table_name, placement, shard_key, partitions, global_indexes " +
			"FROM shoal.catalog_placements",
		apply: addPlacement,
	}, {
		sql:   fmt.Sprintf(selectIndexes, d.Queries().IndexVisibleAndExpression),
		order: " ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
		apply: addIndexes,
	}, {
		sql: "SELECT * FROM (" + d.Queries().CheckClauses + ") c", apply: addChecks,
	}, {
		sql: "SELECT * FROM (SELECT event_object_schema table_schema, event_object_table table_name, " +
			syntax.IsGuardedSQL("action_statement") + " guarded FROM information_schema.triggers) t",
		apply: func(t *schema.Table, rows []shards.Row) error {
			for _, row := range rows {
				guarded := row.Text(2) == "1"
				t.HasTriggers, t.GuardedTriggers = t.HasTriggers || !guarded, t.GuardedTriggers || guarded
			}
			return nil
		},
	}, {
		sql:   "SELECT table_schema, table_name, view_definition FROM information_schema.views",
		apply: func(t *schema.Table, rows []shards.Row) error { return db.addView(ctx, t, rows[0].Text(2)) },
	}, {
		sql: selectStatistics, apply: addStatistics,
	}, {
		sql: selectDistributions, apply: addDistributions,
	}}
}

func addPlacement(t *schema.Table, rows []shards.Row) error {
	if t.Closed {
		return nil // the placement may be for another definition
	}
	var key []string
	var entries map[string]string
	var placement string
	var partitions int
	var keyJSON, entriesJSON []byte
	if err := rows[0].Scan(nil, nil, &placement, &keyJSON, &partitions, &entriesJSON); err != nil {
		return err
	}
	if err := errors.Join(json.Unmarshal(keyJSON, &key), json.Unmarshal(entriesJSON, &entries)); err != nil {
		return fmt.Errorf("the catalog's placement of %s is damaged: %w", t.Name, err)
	}
	for index, table := range entries {
		name := schema.Name{Database: schema.CatalogDatabase, Table: table}
		t.GlobalIndexes = append(t.GlobalIndexes, schema.GlobalIndex{Name: index, Entries: &schema.Table{Name: name}})
	}
	switch placement {
	case schema.Sharded.String():
		t.Placement, t.Partitions = schema.Sharded, partitions
	case schema.Broadcast.String():
		t.Placement = schema.Broadcast
	default:
		return fmt.Errorf("the catalog gives %s the unknown placement %q", t.Name, placement)
	}
	for _, name := range key {
		column := t.Column(name)
		if column < 0 || schema.KeyKind(t.Columns[column].Type) == "" {
			return fmt.Errorf("%s is sharded by %q, but that column was changed on the home node: change it back",
				t.Name, name)
		}
		t.ShardKey = append(t.ShardKey, column)
	}
	return nil
}

func (db Store) addView(ctx context.Context, t *schema.Table, definition string) error {
	if definition == "" {
		return fmt.Errorf("the home node hides the definition of %s: Shoal's account needs the SHOW VIEW privilege",
			t.Name)
	}
	// information_schema drops introducers and characters beyond utf8mb3; SHOW keeps them.
	shown, err := db.Query(ctx, "SHOW CREATE VIEW "+quote(t.Name))
	if IsBrokenView(ctx, err) {
		t.View, t.ViewBroken = definition, true
		return nil
	}
	if err != nil {
		return err
	}
	var text lex.Text
	if err := text.Scan(shown[0][1], lex.Mode{}); err != nil {
		return err
	}
	end := len(text.Tokens)
	t.ViewChecked = text.Is(end-2, "CHECK", "OPTION")
	if t.ViewChecked {
		t.ViewCascades = text.Is(end-3, "CASCADED")
		end -= 4 // WITH CASCADED CHECK OPTION
	}
	t.View = string(text.Append(nil, text.Find(0, "AS")+1, end))
	t.ViewCollation, _ = types.CollationByName(shown[0].Text(3))
	if at := text.Find(0, "DEFINER", "="); at >= 0 && text.Find(0, "SQL", "SECURITY", "DEFINER") >= 0 {
		t.ViewDefiner = text.Name(at+2) + "@" + text.Name(at+3)
	}
	t.ViewStored = text.Is(1, "ALGORITHM", "=", "TEMPTABLE")
	return nil
}

// IsBrokenView reports whether a failure of SHOW CREATE VIEW is the view's own, as when it names a partition or an
// index that is gone. The other failures may pass by themselves.
func IsBrokenView(ctx context.Context, err error) bool {
	nodeErr, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || ctx.Err() != nil {
		return false
	}
	switch nodeErr.Code {
	case mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK,
		mysql.ER_QUERY_INTERRUPTED, mysql.ER_OUTOFMEMORY, mysql.ER_OUT_OF_RESOURCES, mysql.ER_WRONG_OBJECT,
		mysql.ER_NO_SUCH_TABLE, beingChanged:
		return false
	}
	return true
}

func quote(name schema.Name) string {
	return lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
}
