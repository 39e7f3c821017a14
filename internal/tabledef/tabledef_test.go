package tabledef

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func named(table string) schema.Name { return schema.Name{Database: "shop", Table: table} }

func orders() *schema.Table {
	integer := types.Type{Kind: types.Int}
	return &schema.Table{
		Name: named("orders"),
		Columns: []schema.Column{
			{Name: "id", Type: integer, NotNull: true},
			{Name: "buyer", Type: integer},
			{Name: "total", Type: integer, Generated: true},
			{Name: "note", Type: types.Type{Kind: types.String}, Large: true},
		},
		Indexes: []schema.Index{{Unique: true, Columns: []int{1}}, {Unique: true, Columns: []int{0}}},
		UniqueKeys: []schema.UniqueKey{
			{Name: "PRIMARY", Parts: []schema.KeyPart{{Column: 0}}},
			{Name: "pair", Parts: []schema.KeyPart{{Column: 1}, {Column: 0}}},
		},
	}
}

func place(t *testing.T, clause string) (*schema.Table, error) {
	in, err := syntax.Scan("CREATE TABLE orders (id INT) "+clause, "shop", lex.Mode{})
	require.NoError(t, err)
	table := orders()
	return table, Place(table, syntax.Parse(in).(*syntax.CreateTable).Placement)
}

func TestAPlacementGivesTheShardKeyAndTheGlobalIndexes(t *testing.T) {
	for clause, want := range map[string]struct {
		kind    schema.Placement
		key     []int
		indexes []string
	}{
		"":                             {kind: schema.Single},
		"BROADCAST":                    {kind: schema.Broadcast},
		"PARTITION BY KEY ()":          {schema.Sharded, []int{0}, nil},
		"PARTITION BY HASH (BUYER)":    {schema.Sharded, []int{1}, []string{"PRIMARY"}},
		"PARTITION BY KEY (id, buyer)": {schema.Sharded, []int{0, 1}, []string{"PRIMARY"}},
	} {
		table, err := place(t, clause)
		require.NoError(t, err, clause)
		assert.Equal(t, want.kind, table.Placement, clause)
		assert.Equal(t, want.key, table.ShardKey, clause)

		indexes, err := GlobalIndexes(table)
		require.NoError(t, err)
		var names []string
		for _, index := range indexes {
			names = append(names, index.Name)
		}
		assert.Equal(t, want.indexes, names, clause)

		again := orders()
		require.NoError(t, Place(again, PlacementOf(table)))
		assert.Equal(t, table, again, clause)
	}
}

func TestBadShardKeysAreRefused(t *testing.T) {
	for clause, want := range map[string]string{
		"PARTITION BY KEY (missing)":  "Field in list of fields for partition function not found",
		"PARTITION BY HASH (missing)": "Unknown column 'missing' in 'partition function'",
		"PARTITION BY KEY (id, ID)":   "Duplicate partition field name 'ID'",
		"PARTITION BY KEY (total)":    "a generated column in a shard key (total)",
		"PARTITION BY KEY (note)":     "a TEXT or BLOB column in a shard key (note)",
	} {
		_, err := place(t, clause)
		assert.ErrorContains(t, err, want, clause)
	}
}

func TestRelativesAreAllAncestorsAndOnlyDirectChildren(t *testing.T) {
	references := []reference{
		{child: named("users"), parent: named("countries")},
		{child: named("orders"), parent: named("users")},
		{child: named("reviews"), parent: named("users")},
		{child: named("items"), parent: named("orders")},
		{child: named("refunds"), parent: named("items")},
	}
	assert.ElementsMatch(t,
		[]schema.Name{named("orders"), named("users"), named("countries"), named("items")},
		relativesOf(&schema.Snapshot{}, references, []schema.Name{named("orders")}))
}

func TestACloneRefersToItselfWhereItsModelDoes(t *testing.T) {
	shown, err := Parse(named("staff"), "CREATE TABLE `staff` (`id` int, `boss` int, `site` int, KEY `k` (`boss`), "+
		"CONSTRAINT `a` FOREIGN KEY (`boss`) REFERENCES `staff` (`id`) ON DELETE CASCADE, "+
		"CONSTRAINT `b` FOREIGN KEY (`site`) REFERENCES `sites` (`id`), CONSTRAINT `c` CHECK (`id` > 0)"+
		") ENGINE=InnoDB AUTO_INCREMENT=9", 80400)
	require.NoError(t, err)
	assert.EqualValues(t, 9, shown.Counter)
	clauses := shown.ForeignKeyClauses(named("staff"), schema.Name{Database: "scratch", Table: "staff"})
	require.Len(t, clauses, 2)
	assert.Regexp(t, "^ADD CONSTRAINT `a` .* REFERENCES +`scratch`.`staff` +\\(`id`\\) ON DELETE CASCADE$", clauses[0])
	assert.Regexp(t, "^ADD CONSTRAINT `b` .* REFERENCES +`shop`.`sites` ", clauses[1])
}
