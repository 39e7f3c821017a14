package ddl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

func named(table string) schema.Name { return schema.Name{Database: "shop", Table: table} }

// shardedTable returns the table t, sharded by id, for the items of a definition. It knows just enough SQL for these
// tests.
func shardedTable(t *testing.T, items string) (*schema.Table, tabledef.Definition) {
	shown, err := tabledef.Parse(named("t"), "CREATE TABLE t ("+items+") ENGINE=InnoDB", 80400)
	require.NoError(t, err)
	table := &schema.Table{Name: named("t"), Placement: schema.Sharded}
	for i, line := range shown.Lines() {
		switch item := shown.Items[i]; item.Keyword {
		case "":
			kinds := map[string]types.Kind{"int": types.Int, "date": types.Date}
			table.Columns = append(table.Columns, schema.Column{
				Name:          item.Name,
				Type:          types.Type{Kind: kinds[strings.Fields(line)[1]]},
				NotNull:       strings.Contains(line, "NOT NULL"),
				AutoIncrement: strings.Contains(line, "AUTO_INCREMENT"),
				Generated:     strings.Contains(line, " AS "),
			})
		case "UNIQUE":
			parts := []schema.KeyPart{{Column: table.Column(item.Parts[0])}}
			table.UniqueKeys = append(table.UniqueKeys, schema.UniqueKey{Parts: parts})
		}
	}
	table.ShardKey = []int{table.Column("id")}
	return table, shown
}

const oldItems = "id int NOT NULL, a int"

func alterationOf(t *testing.T, clauses string) *alteration {
	in, err := syntax.Scan("ALTER TABLE t "+clauses, "shop", lex.Mode{})
	require.NoError(t, err)
	table, _ := shardedTable(t, oldItems)
	return newAlteration(syntax.Parse(in).(*syntax.AlterTable), table, &schema.Snapshot{})
}

func TestWhatAnAlterationAllowsWhileClientsWrite(t *testing.T) {
	type allows struct{ invisible, sameRows, appends, move bool }
	for clauses, want := range map[string]allows{
		"ADD INDEX (a)":                          {true, true, true, true},
		"ADD INDEX (a), ALGORITHM = COPY":        {invisible: true, sameRows: true, appends: true},
		"COMMENT 'x'":                            {true, true, true, true},
		"COMMENT 'x' AUTO_INCREMENT = 5":         {move: true},
		"ADD b INT":                              {appends: true, move: true},
		"ADD b INT, ALGORITHM = INSTANT":         {appends: true},
		"ADD b INT AFTER id":                     {move: true},
		"ADD CONSTRAINT u UNIQUE (a)":            {sameRows: true, appends: true, move: true},
		"ADD PRIMARY KEY (a)":                    {appends: true, move: true},
		"ADD PARTITION PARTITIONS 2":             {appends: true},
		"ADD FOREIGN KEY (a) REFERENCES p (id)":  {move: true},
		"DROP KEY k, ADD KEY (a), LOCK = NONE":   {invisible: true, sameRows: true, move: true},
		"DROP KEY U":                             {move: true},
		"DROP PARTITION p":                       {},
		"ORDER BY a":                             {},
		"BROADCAST":                              {move: true},
		"REMOVE PARTITIONING":                    {move: true},
		"LOCK = SHARED PARTITION BY KEY (a)":     {},
		"RENAME TO u PARTITION BY KEY (a)":       {move: true},
		"MODIFY a BIGINT PARTITION BY KEY (a)":   {move: true},
		"DROP PRIMARY KEY, ADD PRIMARY KEY (id)": {move: true},
	} {
		a := alterationOf(t, clauses)
		a.table.UniqueKeys = []schema.UniqueKey{{Name: "u"}}
		assert.Equal(t, want, allows{a.isInvisible(), a.keepsRowsValid(), a.onlyAppends(), a.allowsMove()}, clauses)
	}
}

func TestOnlyChangesThatNoRowCanFailAreMadeInPlace(t *testing.T) {
	for _, c := range []struct {
		clauses, newItems string
		inPlace           bool
	}{
		{"ADD b INT NOT NULL", oldItems + ", b int NOT NULL", true},
		{"ADD INDEX k (a)", oldItems + ", KEY k (a)", true},
		{"RENAME COLUMN a TO b", "id int NOT NULL, b int", true},
		{"ADD d DATE NOT NULL DEFAULT '2000-01-01'", oldItems + ", d date NOT NULL DEFAULT '2000-01-01'", true},
		{"ADD d DATE NOT NULL", oldItems + ", d date NOT NULL", false},
		{"MODIFY a INT NOT NULL", "id int NOT NULL, a int NOT NULL", false},
		{"MODIFY id DATE NOT NULL", "id date NOT NULL, a int", false},
		{"ADD UNIQUE (a)", oldItems + ", UNIQUE KEY a (a)", false},
		{"ADD g INT AS (a + 1), ADD KEY k (g)", oldItems + ", g int AS (a + 1), KEY k (g)", false},
		{"ADD n INT AUTO_INCREMENT", oldItems + ", n int AUTO_INCREMENT", false},
		{"DROP a, ADD a INT", oldItems, false},
		{"ROW_FORMAT = COMPACT", oldItems, false},
	} {
		a := alterationOf(t, c.clauses)
		var o outcome
		o.old, o.before = shardedTable(t, oldItems)
		o.table, o.after = shardedTable(t, c.newItems)
		o.origins = a.origins(o.table)
		assert.Equal(t, c.inPlace, o.fitsInPlace(a.tree), c.clauses)
	}
}

func TestTheShardKeyFollowsItsColumns(t *testing.T) {
	placement, err := alterationOf(t, "CHANGE ID code INT").newPlacement()
	require.NoError(t, err)
	assert.Equal(t, []string{"code"}, placement.Key)

	_, err = alterationOf(t, "DROP id").newPlacement()
	assert.ErrorContains(t, err, "dropping the shard key column id")

	placement, err = alterationOf(t, "DROP id PARTITION BY KEY (a)").newPlacement()
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, placement.Key)
}

func words(sql string) string { return strings.Join(strings.Fields(sql), " ") }

func TestOnlyTheMetadataStoreIsToldHowToAlter(t *testing.T) {
	a := alterationOf(t, "ADD b INT, ALGORITHM = INSTANT, RENAME u")
	decision, others := a.inPlaceSteps(schema.Sharded, []int{1, 2})
	text := func(step jobs.Step) string { return words(string(step.SQL)) }
	assert.Equal(t, "ALTER TABLE `shop`.`t` RENAME TO `shop`.`u`, ALGORITHM = INSTANT, ADD b INT", text(decision))
	assert.Equal(t, "ALTER TABLE `shop`.`t` RENAME TO `shop`.`u`, ADD b INT", text(others))
	assert.Equal(t, []int{1, 2}, others.Nodes)
	assert.Empty(t, others.Tolerates)

	_, others = a.inPlaceSteps(schema.Single, []int{1, 2})
	assert.Equal(t, missingObjectErrors, others.Tolerates)
}

func TestACloneIsAlteredToReferToItself(t *testing.T) {
	a := alterationOf(t, "ADD FOREIGN KEY (a) REFERENCES t (id), ADD FOREIGN KEY (a) REFERENCES p (id)")
	assert.Equal(t, "ALTER TABLE `x`.`t` ADD FOREIGN KEY (a) REFERENCES `x`.`t` (id), "+
		"ADD FOREIGN KEY (a) REFERENCES `shop`.`p` (id)", words(a.sql(schema.Name{Database: "x", Table: "t"})))
}
