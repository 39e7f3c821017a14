package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// readTables reads the tables and views in a scope, keyed as the snapshot keys them.
func (db store) readTables(
	ctx context.Context, snapshot *schema.Snapshot, in scope,
) (map[schema.Name]*schema.Table, error) {
	jobs, err := db.unfinishedJobs(ctx)
	if err != nil {
		return nil, err
	}
	tables, err := db.readDefinitions(ctx, snapshot, in, jobs)
	if err == nil {
		err = db.addGlobalIndexes(ctx, snapshot, tables)
	}
	if err == nil && len(tables) > 0 {
		err = db.addChildren(ctx, snapshot, in, tables)
	}
	return tables, err
}

// Read returns a table as the home node has it now, or nil.
func (c *Change) Read(ctx context.Context, name schema.Name) (*schema.Table, error) {
	in := c.scope(name)
	tables, err := c.db.readTables(ctx, c.Snapshot(), in)
	return tables[schema.Name(in)], err
}

// Definition returns a table that the catalog does not describe yet, as the home node has it now.
func (c *Change) Definition(ctx context.Context, name schema.Name) (*schema.Table, error) {
	in := c.scope(name)
	tables, err := c.db.readDefinitions(ctx, c.Snapshot(), in, nil)
	table := tables[schema.Name(in)]
	if err == nil && table == nil {
		err = fmt.Errorf("the home node does not show the table %s that it created", name)
	}
	return table, err
}

// readDefinitions starts again if a schema change gets in its way. A connection that has a named lock,
// such as the lease's, is not made to wait for one but given an error.
func (db store) readDefinitions(
	ctx context.Context, snapshot *schema.Snapshot, in scope, jobs []*Job,
) (map[schema.Name]*schema.Table, error) {
	const beingChanged, maxVanished = 1684, 3
	for vanished := 0; ; time.Sleep(busyInterval) {
		tables, err := db.readDefinitionsOnce(ctx, snapshot, in, jobs)
		gone := sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) || sqlerr.Is(err, mysql.ER_BAD_DB_ERROR) ||
			sqlerr.Is(err, mysql.ER_WRONG_OBJECT)
		if gone && vanished < maxVanished {
			vanished++
		} else if !sqlerr.Is(err, beingChanged) {
			return tables, err
		}
	}
}

func (db store) readDefinitionsOnce(
	ctx context.Context, snapshot *schema.Snapshot, in scope, jobs []*Job,
) (map[schema.Name]*schema.Table, error) {
	names, err := db.query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE "+in.where())
	if err != nil {
		return nil, err
	}
	tables := make(map[schema.Name]*schema.Table, len(names))
	for _, r := range names {
		if scratch := in == everything && snapshot.IsSystem(r.text(0)); !scratch {
			tables[snapshot.Fold(r.name())] = &schema.Table{
				Name: r.name(), Rows: -1, Closed: closer(jobs, snapshot, r.name()) != nil,
			}
		}
	}
	for _, job := range jobs {
		// The home node may lack such a table for now.
		for _, name := range job.Closed {
			if name.Table != "" && tables[name] == nil && (in == everything || in.holds(name)) {
				tables[name] = &schema.Table{Name: name, Rows: -1, Closed: true}
			}
		}
	}
	if len(tables) == 0 {
		return tables, nil
	}
	// Each step gets a table with its rows of one query, and builds on the steps before it.
	steps := []struct {
		sql, order string
		apply      func(*schema.Table, []row) error
	}{
		{selectColumns, " ORDER BY ordinal_position", addColumns},
		{
			"SELECT table_schema, table_name, placement, shard_key, partitions, global_indexes FROM " +
				"shoal.catalog_placements", "", addPlacement,
		},
		{
			"SELECT table_schema, table_name, index_name, non_unique, column_name, sub_part, index_type, " +
				"/*!80000 is_visible, expression */ /*M! IF(ignored = 'NO', 'YES', 'NO'), NULL */ " +
				"FROM information_schema.statistics", " ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
			func(t *schema.Table, rows []row) error { addIndexes(t, rows); return db.orderUniqueKeys(ctx, t) },
		},
		{
			"SELECT * FROM (SELECT event_object_schema table_schema, event_object_table table_name FROM " +
				"information_schema.triggers) t", "",
			func(t *schema.Table, _ []row) error { t.HasTriggers = true; return nil },
		},
		{"SELECT table_schema, table_name, view_definition FROM information_schema.views", "",
			func(t *schema.Table, rows []row) error { return db.addView(ctx, t, rows[0].text(2)) }},
		{
			"SELECT table_schema, table_name, row_count, column_name, distinct_count, null_count, min_position, " +
				"max_position " +
				"FROM shoal.catalog_table_statistics JOIN shoal.catalog_column_statistics USING (table_schema, " +
				"table_name)", "", addStatistics,
		},
		{selectDistributions, "", addDistributions},
	}
	for _, step := range steps {
		rows, err := db.query(ctx, step.sql+" WHERE "+in.where()+step.order)
		if err != nil {
			return nil, err
		}
		byTable := make(map[*schema.Table][]row)
		for _, r := range rows {
			if table := tables[snapshot.Fold(r.name())]; table != nil {
				byTable[table] = append(byTable[table], r)
			}
		}
		for table, rows := range byTable {
			if err := step.apply(table, rows); err != nil {
				return nil, err
			}
		}
	}
	return tables, nil
}

func addColumns(t *schema.Table, rows []row) error {
	for _, r := range rows {
		t.Columns = append(t.Columns, columnOf(r))
		t.Opaque = cmp.Or(t.Opaque, opaquePart(r))
	}
	return nil
}

func addPlacement(t *schema.Table, rows []row) error {
	if t.Closed {
		return nil // the placement may be for another definition
	}
	var key []string
	var entries map[string]string
	if err := errors.Join(json.Unmarshal(rows[0][3], &key), json.Unmarshal(rows[0][5], &entries)); err != nil {
		return fmt.Errorf("the catalog's placement of %s is damaged: %w", t.Name, err)
	}
	for index, table := range entries {
		name := schema.Name{Database: schema.CatalogDatabase, Table: table}
		t.GlobalIndexes = append(t.GlobalIndexes, schema.GlobalIndex{Name: index, Entries: &schema.Table{Name: name}})
	}
	switch placement := rows[0].text(2); placement {
	case schema.Sharded.String():
		t.Placement, t.Partitions = schema.Sharded, int(rows[0].int(4))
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

func addIndexes(t *schema.Table, rows []row) {
	const name, nonUnique, columnName, prefix, indexType, visible, expression = 2, 3, 4, 5, 6, 7, 8
	for len(rows) > 0 {
		first := rows[0]
		index := schema.Index{Name: first.text(name)}
		var parts []schema.KeyPart
		for ; len(rows) > 0 && rows[0].text(name) == index.Name; rows = rows[1:] {
			r := rows[0]
			part := schema.KeyPart{
				Column: t.Column(r.text(columnName)), Prefix: int(r.int(prefix)),
				Expression: Expression(r.text(expression)),
			}
			if part.Column >= 0 && part.Prefix == 0 && len(index.Columns) == len(parts) {
				index.Columns = append(index.Columns, part.Column)
			}
			parts = append(parts, part)
		}
		if first.int(nonUnique) == 0 {
			t.UniqueKeys = append(t.UniqueKeys, schema.UniqueKey{Name: index.Name, Parts: parts})
			index.Unique = len(index.Columns) == len(parts)
		}
		if len(index.Columns) > 0 && first.text(indexType) == "BTREE" && first.text(visible) == "YES" {
			t.Indexes = append(t.Indexes, index)
		}
	}
}

// orderUniqueKeys puts a table's keys in the order in which MySQL checks them, which
// information_schema does not give. A single table's node does that by itself.
func (db store) orderUniqueKeys(ctx context.Context, table *schema.Table) error {
	if len(table.UniqueKeys) < 2 || table.Placement == schema.Single {
		return nil
	}
	shown, err := db.query(ctx, "SHOW INDEX FROM "+quote(table.Name))
	place := func(key schema.UniqueKey) int {
		return slices.IndexFunc(shown, func(r row) bool { return r.text(2) == key.Name })
	}
	slices.SortFunc(table.UniqueKeys, func(a, b schema.UniqueKey) int { return place(a) - place(b) })
	return err
}

func (db store) addView(ctx context.Context, t *schema.Table, definition string) error {
	if definition == "" {
		return fmt.Errorf("the home node hides the definition of %s: Shoal's account needs the SHOW VIEW privilege",
			t.Name)
	}
	// information_schema drops introducers and characters beyond utf8mb3; SHOW keeps them.
	shown, err := db.query(ctx, "SHOW CREATE VIEW "+quote(t.Name))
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
		end -= 4 // WITH CASCADED CHECK OPTION
	}
	t.View = string(text.Append(nil, text.Find(0, "AS")+1, end))
	t.ViewCollation, _ = types.CollationByName(shown[0].text(3))
	t.ViewStored = text.Is(1, "ALGORITHM", "=", "TEMPTABLE")
	return nil
}

func addStatistics(t *schema.Table, rows []row) error {
	for _, r := range rows {
		t.Rows = r.int(2)
		if column := t.Column(r.text(3)); column >= 0 {
			t.Columns[column].Stats = schema.ColumnStats{
				Distinct: r.int(4), Nulls: r.int(5), Min: r.float(6), Max: r.float(7),
			}
		}
	}
	return nil
}

func quote(name schema.Name) string {
	return lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
}
