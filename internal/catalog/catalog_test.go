package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/schema"
)

func TestScopesContainTheirTables(t *testing.T) {
	orders := schema.Name{Database: "shop", Table: "orders"}
	for scope, want := range map[Scope]bool{
		Everything: true, {Database: "shop"}: true, Scope(orders): true,
		{Database: "other"}: false, {Database: "shop", Table: "items"}: false, Topic("orders").Scope(): false,
	} {
		assert.Equal(t, want, scope.Contains(orders), scope)
	}
}

func TestOnlyNewStatisticsKeepTheSchemaVersion(t *testing.T) {
	name := schema.Name{Database: "shop", Table: "orders"}
	snapshot := func(change func(*schema.Snapshot, *schema.Table)) *schema.Snapshot {
		table := &schema.Table{Name: name, Rows: 10, Columns: []schema.Column{{Name: "id"}}}
		s := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{name: table}}
		change(s, table)
		return s
	}
	before, table := snapshot(func(*schema.Snapshot, *schema.Table) {}), []Scope{Scope(name)}
	analyzed := snapshot(func(_ *schema.Snapshot, t *schema.Table) { t.Rows, t.Columns[0].Stats.Distinct = 20, 20 })
	assert.True(t, onlyStatisticsDiffer(before, analyzed, table))

	assert.False(t, onlyStatisticsDiffer(before, before, table), "the change was one that snapshots do not show")
	assert.False(t, onlyStatisticsDiffer(before, analyzed, append(table, variablesTopic.Scope())))
	assert.False(t, onlyStatisticsDiffer(before, analyzed, []Scope{{Database: "shop"}}))
	for what, change := range map[string]func(*schema.Snapshot, *schema.Table){
		"a column":   func(_ *schema.Snapshot, t *schema.Table) { t.Rows, t.Columns[0].NotNull = 20, true },
		"the layout": func(s *schema.Snapshot, t *schema.Table) { t.Rows, s.Moving = 20, true },
		"a drop":     func(s *schema.Snapshot, _ *schema.Table) { clear(s.Tables) },
	} {
		assert.False(t, onlyStatisticsDiffer(before, snapshot(change), table), what)
	}
}
