package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
)

// shopSchema has a table of each placement, and three that join in place.
var shopSchema = []string{
	"DROP DATABASE IF EXISTS shop",
	"CREATE DATABASE shop",
	"USE shop",
	`CREATE TABLE countries (code CHAR(2) PRIMARY KEY, name VARCHAR(40) NOT NULL)`,
	`CREATE TABLE products (
		id INT PRIMARY KEY, name VARCHAR(60) NOT NULL, category VARCHAR(20) NOT NULL, price DECIMAL(8,2) NOT NULL
	) BROADCAST`,
	`CREATE TABLE customers (
		id INT PRIMARY KEY, name VARCHAR(60) NOT NULL, country CHAR(2) NOT NULL
	) PARTITION BY KEY(id)`,
	`CREATE TABLE orders (
		customer_id INT NOT NULL, id INT NOT NULL, placed DATE NOT NULL, total DECIMAL(10,2) NOT NULL,
		PRIMARY KEY (customer_id, id)
	) PARTITION BY KEY(customer_id)`,
	`CREATE TABLE order_items (
		customer_id INT NOT NULL, order_id INT NOT NULL, line INT NOT NULL,
		product_id INT NOT NULL, quantity INT NOT NULL,
		PRIMARY KEY (customer_id, order_id, line)
	) PARTITION BY KEY(customer_id)`,
}

var shopQueries = []struct{ purpose, sql string }{
	{"One customer's orders: relayed to the one node that has them.",
		"SELECT id, placed, total FROM orders WHERE customer_id = 42 ORDER BY placed"},
	{"Revenue by category: a sharded table joined to one that every node has a copy of.",
		"SELECT p.category, SUM(i.quantity * p.price) AS revenue FROM order_items i\n" +
			"    JOIN products p ON p.id = i.product_id GROUP BY p.category ORDER BY revenue DESC"},
	{"Who placed the largest orders: a subquery and a join that span nodes.",
		"SELECT n.name, COUNT(DISTINCT c.id) AS customers FROM orders o\n" +
			"    JOIN customers c ON c.id = o.customer_id JOIN countries n ON n.code = c.country\n" +
			"    WHERE o.total > (SELECT 2 * AVG(total) FROM orders) GROUP BY n.name ORDER BY customers DESC, n.name"},
}

// loadShop creates the sample database through the proxy at address.
func loadShop(ctx context.Context, address string) error {
	conn, err := client.ConnectWithContext(ctx, address, "root", "", "", 0)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, sql := range slices.Concat(shopSchema, shopInserts(),
		[]string{"ANALYZE TABLE countries, products, customers, orders, order_items"}) {
		if _, err := conn.Execute(sql); err != nil {
			return fmt.Errorf("%.40s: %w", sql, err)
		}
	}
	return nil
}

// shopInserts makes up the same data every time.
func shopInserts() []string {
	const products, customers, orders, rowsPerInsert = 200, 2000, 10000, 1000
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words string) string {
		choices := strings.Fields(words)
		return choices[random.IntN(len(choices))]
	}
	rows := map[string][]string{}
	add := func(table, format string, values ...any) {
		rows[table] = append(rows[table], fmt.Sprintf("("+format+")", values...))
	}

	const codes = "BR CA DE IN JP KE NO PT"
	for i, name := range strings.Fields("Brazil Canada Germany India Japan Kenya Norway Portugal") {
		add("countries", "'%s','%s'", strings.Fields(codes)[i], name)
	}
	var cents [products + 1]int
	for id := 1; id <= products; id++ {
		cents[id] = 199 + 100*random.IntN(120)
		category := pick("rods reels lures nets boots jackets")
		add("products", "%d,'%s %s no. %[1]d','%[3]s',%s", id, pick("Harbour Reef Estuary Lagoon Fjord"), category,
			money(cents[id]))
	}
	for id := 1; id <= customers; id++ {
		add("customers", "%d,'%s %s','%s'", id, pick("Ada Björn Chen Dalia Emeka Inês Kenji Mara Noor Ravi"),
			pick("Berg Costa Ito Kamau Müller Okafor Rao Silva Tremblay"), pick(codes))
	}
	for id := 1; id <= orders; id++ {
		customer, total := 1+random.IntN(customers), 0
		for line := range 1 + random.IntN(4) {
			product, quantity := 1+random.IntN(products), 1+random.IntN(3)
			total += quantity * cents[product]
			add("order_items", "%d,%d,%d,%d,%d", customer, id, line+1, product, quantity)
		}
		placed := time.Date(2025, time.January, 1+id*365/(orders+1), 0, 0, 0, 0, time.UTC)
		add("orders", "%d,%d,'%s',%s", customer, id, placed.Format(time.DateOnly), money(total))
	}

	var inserts []string
	for table, values := range rows {
		for chunk := range slices.Chunk(values, rowsPerInsert) {
			inserts = append(inserts, "INSERT INTO "+table+" VALUES "+strings.Join(chunk, ","))
		}
	}
	return inserts
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }
