package ddl

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/schema"
)

func TestAForeignKeyIsLocalIfEachChildRowStaysWithItsParent(t *testing.T) {
	for _, c := range []struct {
		key           string
		child, parent schema.Placement
		local         bool
	}{
		{"(a) REFERENCES p (id)", schema.Single, schema.Single, true},
		{"(a) REFERENCES p (id)", schema.Sharded, schema.Broadcast, true},
		{"(a) REFERENCES p (id)", schema.Sharded, schema.Sharded, false},
		{"(a) REFERENCES p (id)", schema.Broadcast, schema.Single, false},
		{"(id) REFERENCES p (id)", schema.Single, schema.Sharded, false},
		{"(a, id) REFERENCES p (a, id)", schema.Sharded, schema.Sharded, true},
		{"(a, id) REFERENCES p (id, a)", schema.Sharded, schema.Sharded, false},
		{"(id) REFERENCES p (id) ON UPDATE CASCADE", schema.Sharded, schema.Sharded, true},
		{"(id) REFERENCES p (id) ON UPDATE CASCADE", schema.Sharded, schema.Broadcast, false},
		{"(id) REFERENCES p (id) ON DELETE SET NULL", schema.Sharded, schema.Sharded, false},
	} {
		placed := func(placement schema.Placement) *schema.Table {
			table, _ := shardedTable(t, oldItems)
			table.Placement = placement
			if placement != schema.Sharded {
				table.ShardKey = nil
			}
			return table
		}
		key := alterationOf(t, "ADD FOREIGN KEY "+c.key).tree.ForeignKeys[0]
		assert.Equal(t, c.local, isLocal(key, placed(c.child), placed(c.parent)), "%+v", c)
	}
}
