package catalog

import (
	"context"
	"fmt"
	"strconv"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

// store runs the catalog's own SQL on one node, with settings that no client has touched.
type store struct {
	conns *shards.Conns
	node  int
}

func newStore(cluster *shards.Cluster) store {
	return store{conns: cluster.NewConns(), node: schema.Home}
}

func (db store) on(node int) store { return store{conns: db.conns, node: node} }

func (db store) query(ctx context.Context, sql string) ([]row, error) {
	result, err := db.conns.Fetch(ctx, db.node, sql)
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(result.Rows))
	for i, fields := range result.Rows {
		rows[i] = fields
	}
	return rows, nil
}

func (db store) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := db.conns.Fetch(ctx, db.node, sql); err != nil {
			return err
		}
	}
	return nil
}

// commit runs the statements as one transaction.
func (db store) commit(ctx context.Context, statements ...string) error {
	err := db.exec(ctx, "BEGIN")
	if err == nil {
		err = db.exec(ctx, statements...)
	}
	if err != nil {
		_ = db.exec(context.WithoutCancel(ctx), "ROLLBACK") // a broken connection rolls back by itself
		return err
	}
	return db.exec(ctx, "COMMIT")
}

// row is a row of text fields. A NULL reads as the zero value.
type row [][]byte

func (r row) text(i int) string { return string(r[i]) }

func (r row) int(i int) int64 {
	n, _ := strconv.ParseInt(r.text(i), 10, 64)
	return n
}

func (r row) float(i int) float64 {
	f, _ := strconv.ParseFloat(r.text(i), 64)
	return f
}

// name reads the database and table that begin the row.
func (r row) name() schema.Name { return schema.Name{Database: r.text(0), Table: r.text(1)} }

// literal returns text as SQL that stays data whatever it holds.
func literal(text string) string { return fmt.Sprintf("_utf8mb4 X'%X'", text) }

// scope is the tables that a read or a change is about: one, a database's or all.
type scope schema.Name

var everything scope

// where returns the scope as a predicate over table_schema and table_name, which is what both
// information_schema and the catalog's tables call those columns.
func (s scope) where() string {
	switch {
	case s == everything:
		return "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema', 'shoal')"
	case s.Table == "":
		return "table_schema = " + literal(s.Database)
	}
	return "table_schema = " + literal(s.Database) + " AND table_name = " + literal(s.Table)
}

func (s scope) holds(name schema.Name) bool {
	return s.Database == name.Database && (s.Table == "" || s.Table == name.Table)
}
