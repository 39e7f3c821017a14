package rowcopy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
)

func TestACascadeIsTracedThroughTheStartOfAForeignKey(t *testing.T) {
	snapshot := &schema.Snapshot{Tables: map[schema.Name]*schema.Table{}}
	table := func(name string, columns ...string) *schema.Table {
		made := &schema.Table{Name: schema.Name{Database: "shop", Table: name}}
		for _, column := range columns {
			made.Columns = append(made.Columns, schema.Column{Name: column})
		}
		snapshot.Tables[made.Name] = made
		return made
	}
	tie := func(child *schema.Table, columns []int, parent *schema.Table, parentColumns ...int) {
		parent.Children = append(parent.Children, schema.ForeignKey{
			Child: child.Name, Columns: columns, ParentColumns: parentColumns, OnDelete: schema.Cascade,
		})
	}
	users, shops := table("users", "id"), table("shops", "id")
	orders, items := table("orders", "id", "user", "shop"), table("items", "sale", "buyer")
	tie(items, []int{1, 0}, orders, 1, 0)
	tie(orders, []int{1}, users, 0)
	tie(orders, []int{2}, shops, 0)
	tie(shops, []int{0}, shops, 0)

	watches := watchesOf(snapshot, []*Transfer{{From: items}})
	require.Equal(t, "`buyer`, `sale`", watches[orders.Name][0].via.list())
	require.Equal(t, "`buyer`", watches[users.Name][0].via.list())
	require.NotEmpty(t, watches[shops.Name])
	for _, w := range watches[shops.Name] {
		require.Nil(t, w.via, "an item does not say which shop it is from")
	}
}
