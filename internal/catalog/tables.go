package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
)

// readTables reads the tables and views in a scope, keyed as the snapshot keys them.
func (db store) readTables(ctx context.Context, snapshot *schema.Snapshot, in scope) (map[schema.Name]*schema.Table, error) {
	names, err := db.query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE "+in.where())
	if err != nil {
		return nil, err
	}
	tables := make(map[schema.Name]*schema.Table, len(names))
	for _, r := range names {
		tables[snapshot.Fold(r.name())] = &schema.Table{Name: r.name(), Rows: -1}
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
		{"SELECT table_schema, table_name, placement, shard_key, partitions FROM shoal.catalog_placements", "", addPlacement},
		{"SELECT table_schema, table_name, index_name, non_unique, column_name, sub_part, index_type, is_visible " +
			"FROM information_schema.statistics", " ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index", addIndexes},
		{"SELECT table_schema, table_name, view_definition FROM information_schema.views", "",
			func(t *schema.Table, rows []row) error { return db.addView(ctx, t, rows[0].text(2)) }},
		{"SELECT table_schema, table_name, row_count, column_name, distinct_count, null_count, min_position, max_position " +
			"FROM shoal.catalog_table_statistics JOIN shoal.catalog_column_statistics USING (table_schema, table_name)", "", addStatistics},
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
	}
	return nil
}

func addPlacement(t *schema.Table, rows []row) error {
	var key []string
	if err := json.Unmarshal(rows[0][3], &key); err != nil {
		return fmt.Errorf("the catalog's shard key of %s is damaged: %w", t.Name, err)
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
			return fmt.Errorf("%s is sharded by %q, but that column was changed on the home node: change it back", t.Name, name)
		}
		t.ShardKey = append(t.ShardKey, column)
	}
	return nil
}

func addIndexes(t *schema.Table, rows []row) error {
	const name, nonUnique, columnName, prefix, indexType, visible = 2, 3, 4, 5, 6, 7
	for len(rows) > 0 {
		first, parts := rows[0], 1
		for parts < len(rows) && rows[parts].text(name) == first.text(name) {
			parts++
		}
		index := schema.Index{Name: first.text(name)}
		var whole []int
		for n, part := range rows[:parts] {
			if column := t.Column(part.text(columnName)); column >= 0 && part[prefix] == nil {
				if whole = append(whole, column); len(whole) == n+1 {
					index.Columns = append(index.Columns, column)
				}
			}
		}
		unique := first.int(nonUnique) == 0
		if unique && slices.ContainsFunc(t.ShardKey, func(column int) bool { return !slices.Contains(whole, column) }) {
			t.UniquePerNode = true
		}
		index.Unique = unique && len(index.Columns) == parts
		if len(index.Columns) > 0 && first.text(indexType) == "BTREE" && first.text(visible) == "YES" {
			t.Indexes = append(t.Indexes, index)
		}
		rows = rows[parts:]
	}
	return nil
}

func (db store) addView(ctx context.Context, t *schema.Table, definition string) error {
	if definition == "" {
		return fmt.Errorf("the home node hides the definition of %s: Shoal's account needs the SHOW VIEW privilege", t.Name)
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
	if text.Is(end-2, "CHECK", "OPTION") {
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
			t.Columns[column].Stats = schema.ColumnStats{Distinct: r.int(4), Nulls: r.int(5), Min: r.float(6), Max: r.float(7)}
		}
	}
	return nil
}

func quote(name schema.Name) string {
	return lex.QuoteName(name.Database) + "." + lex.QuoteName(name.Table)
}
