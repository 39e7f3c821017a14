// Package plantest supports the planners' tests with a made-up cluster and with golden files. It
// needs no MySQL.
package plantest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/bind"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const database = "shop"

// Shop returns an analyzed cluster of four nodes. Customers and orders lie together, items and
// products do not, countries are broadcast, and tiers and notes are single.
func Shop() *schema.Snapshot {
	s := &schema.Snapshot{Nodes: []string{"n0", "n1", "n2", "n3"}, Tables: map[schema.Name]*schema.Table{}}
	for bucket := range s.Owners {
		s.Owners[bucket] = bucket % len(s.Nodes)
	}
	add := func(name string, placement schema.Placement, rows int64, shardKey, indexed []int,
		columns ...schema.Column) {
		t := &schema.Table{
			Name: schema.Name{Database: database, Table: name}, Placement: placement, Rows: rows, ShardKey: shardKey,
			Columns: append([]schema.Column{number("id", rows)}, columns...),
			Indexes: []schema.Index{{Name: "PRIMARY", Columns: []int{0}, Unique: true}},
		}
		t.Columns[0].NotNull = true
		for _, ordinal := range indexed {
			t.Indexes = append(t.Indexes, schema.Index{Name: t.Columns[ordinal].Name, Columns: []int{ordinal}})
		}
		s.Tables[t.Name] = t
	}
	add("customer", schema.Sharded, 100_000, []int{0}, nil, text("name", 90_000), number("country_id", 50))
	add("orders", schema.Sharded, 1_000_000, []int{1}, []int{1}, number("customer_id", 100_000), number("total", 1000))
	add("item", schema.Sharded, 4_000_000, []int{0}, []int{1}, number("order_id", 1_000_000),
		number("product_id", 20_000))
	add("product", schema.Sharded, 20_000, []int{0}, nil, text("name", 20_000), number("price", 500))
	add("member", schema.Sharded, 100_000, []int{0}, []int{1}, text("email", 100_000))
	s.Tables[schema.Name{Database: database, Table: "member"}].GlobalIndexes = []schema.GlobalIndex{{
		Name: "email", Parts: []schema.KeyPart{{Column: 1}},
	}}
	add("country", schema.Broadcast, 50, nil, nil, text("name", 50))
	add("tier", schema.Single, 5, nil, nil, number("least", 5))
	add("note", schema.Single, 1000, nil, nil, number("tier_id", 5))
	return s
}

func number(name string, distinct int64) schema.Column {
	stats := schema.ColumnStats{Distinct: distinct, Min: 1, Max: float64(distinct)}
	return schema.Column{Name: name, Type: types.Type{Kind: types.Int, Length: 10}, Bits: 32, Stats: stats}
}

func text(name string, distinct int64) schema.Column {
	return schema.Column{
		Name: name, Type: types.StringType(30, types.Utf8mb4Default, types.Implicit),
		Stats: schema.ColumnStats{Distinct: distinct},
	}
}

// Bind returns the logical plan of a query that calls only functions with kernels, and its builder.
func Bind(t testing.TB, snapshot *schema.Snapshot, sql string) (rel.Query, *rel.Builder) {
	t.Helper()
	builder := &rel.Builder{
		Settings: &functions.Settings{
			Collation: types.Utf8mb4Default, DivPrecisionIncrement: 4, GroupConcatMaxLen: 1024,
			MaxAllowedPacket: 1 << 26,
		},
		Typer: func(call *rel.Call) (types.Type, error) {
			return types.Type{}, fmt.Errorf("only a node knows the type of %s", call.Fn.Name)
		},
	}
	var tokens lex.Text
	require.NoError(t, tokens.Scan([]byte(sql), lex.Mode{}), sql)
	statement, err := sqlparse.Parse(&tokens, lex.Charsets{
		Client: types.Utf8mb4Default, Connection: types.Utf8mb4Default,
	}, 0)
	require.NoError(t, err, sql)
	bound, err := bind.Bind(statement, bind.Env{Schema: snapshot, Database: database}, builder)
	require.NoError(t, err, sql)
	return bound.Query, builder
}
