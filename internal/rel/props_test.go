package rel_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shoal-sql/shoal/internal/plantest"
	"github.com/shoal-sql/shoal/internal/rel"
)

func TestDerivedProperties(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT id, name FROM customer": "unique, id not null",
		// Each node enforces a key only on its own rows, and this one lacks the shard key.
		"SELECT id FROM orders":                                                             "id not null",
		"SELECT name FROM customer WHERE id = 1":                                            "at most one row, unique",
		"SELECT name FROM customer WHERE id = 1e0":                                          "",
		"SELECT name FROM customer WHERE id = country_id":                                   "",
		"SELECT name, price FROM product WHERE price + 1 > 2 OR price IN (1) AND name > ''": "price not null",
		"SELECT name, price FROM product WHERE name IS NOT NULL AND price <=> id":           "name not null",
		"SELECT price FROM product WHERE 1 IN (id, price) AND id NOT BETWEEN price AND 5":   "",
		"SELECT i.id FROM item i JOIN product p ON p.id = i.product_id":                     "unique, id not null",
		"SELECT i.id FROM item i JOIN product p ON p.price = i.product_id":                  "id not null",
		"SELECT p.id FROM item i LEFT JOIN product p ON p.id = i.product_id":                "",
		"SELECT price FROM product GROUP BY price":                                          "unique",
		"SELECT MAX(id) FROM product":                                                       "never empty, at most one row, unique",
		"SELECT MAX(id) FROM product HAVING MAX(id) + 0 <=> 1":                              "at most one row, unique",
		"SELECT MAX(id) FROM product LIMIT 1, 1":                                            "at most one row, unique",
		"SELECT name FROM product LIMIT 1":                                                  "at most one row, unique",
		"SELECT id FROM product UNION ALL SELECT id FROM product":                           "",
		"SELECT name FROM product WHERE EXISTS (SELECT 1 FROM item WHERE RAND() < price)":   "volatile",
	} {
		query, _ := plantest.Bind(t, plantest.Shop(), sql)
		p := query.Plan.Props()
		var facts []string
		note := func(holds bool, fact string) {
			if holds {
				facts = append(facts, fact)
			}
		}
		note(p.NeverEmpty, "never empty")
		note(p.AtMostOneRow(), "at most one row")
		note(p.UniqueOn(rel.SetOf(query.Cols...)), "unique")
		note(p.Volatile(), "volatile")
		for _, c := range p.NotNull.Keep(query.Cols) {
			note(true, c.Name+" not null")
		}
		assert.Equal(t, want, strings.Join(facts, ", "), sql)
	}
}

func TestOuterColumnsReachThroughEveryLevel(t *testing.T) {
	query, builder := plantest.Bind(t, plantest.Shop(),
		"SELECT (SELECT (SELECT MAX(i.id) FROM item i WHERE order_id = o.id AND product_id = c.country_id) FROM orders o) FROM customer c")
	outer := func(n rel.Node) (names []string) {
		for _, c := range builder.Columns(n.Props().Outer) {
			names = append(names, c.Table.Table+"."+c.Name)
		}
		return names
	}
	middle := rel.Subqueries(query.Plan.Exprs()...)[0].Plan
	assert.Empty(t, outer(query.Plan))
	assert.Equal(t, []string{"customer.country_id"}, outer(middle))
	assert.Equal(t, []string{"customer.country_id", "orders.id"}, outer(rel.Subqueries(middle.Exprs()...)[0].Plan))
}
