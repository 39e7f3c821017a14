package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func (db store) userDatabases(ctx context.Context) ([]row, error) {
	return db.query(ctx, "SELECT * FROM (SELECT schema_name table_schema, default_collation_name FROM "+
		"information_schema.schemata) s WHERE "+everything.where())
}

// checkNoSharedTables makes sure that no statement about the home node's databases can reach tables
// that the other node had before it joined.
func (db store) checkNoSharedTables(ctx context.Context, other store) error {
	databases, err := db.userDatabases(ctx)
	if err != nil {
		return err
	}
	used, err := other.query(ctx, "SELECT DISTINCT table_schema FROM information_schema.tables WHERE "+
		everything.where())
	if err != nil {
		return err
	}
	for _, database := range databases {
		if slices.ContainsFunc(used, func(r row) bool { return r.text(0) == database.text(0) }) {
			return fmt.Errorf("it has tables in the database %q, which the home node has too", database.text(0))
		}
	}
	return nil
}

// copySchema gives another node the databases, empty tables and views that the home node has.
func (db store) copySchema(ctx context.Context, other store) error {
	databases, err := db.userDatabases(ctx)
	if err != nil {
		return err
	}
	for _, database := range databases {
		shown, err := db.query(ctx, "SHOW CREATE DATABASE IF NOT EXISTS "+lex.QuoteName(database.text(0)))
		if err != nil {
			return err
		}
		// It may have had an empty database of that name, whose defaults later tables would take.
		if err := other.exec(ctx, shown[0].text(1), "ALTER DATABASE "+lex.QuoteName(database.text(0))+" COLLATE "+
			database.text(1)); err != nil {
			return err
		}
	}
	if err := db.copyDefiners(ctx, other); err != nil {
		return err
	}
	pending, err := db.query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE "+
		everything.where())
	if err != nil {
		return err
	}
	// A view needs its tables first, so passes repeat for as long as any gets further. What
	// a node refuses to the end, such as a view that calls a stored function, stays at home only,
	// which is where its rows are read.
	for progress := true; progress; {
		var refused []row
		for _, table := range pending {
			if err := db.copyTable(ctx, other, table.name()); ctx.Err() != nil ||
				sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) {
				return errors.Join(err, context.Cause(ctx))
			} else if err != nil {
				refused = append(refused, table)
			}
		}
		progress, pending = len(refused) < len(pending), refused
	}
	return nil
}

// copyDefiners lets the copies of views work. Whether a view may be used is decided on the home node,
// so elsewhere its definer is a user that may do much but cannot log in.
func (db store) copyDefiners(ctx context.Context, other store) error {
	definers, err := db.query(ctx, "SELECT DISTINCT definer FROM information_schema.views WHERE "+everything.where())
	for i := 0; i < len(definers) && err == nil; i++ {
		definer := definers[i].text(0)
		at := strings.LastIndexByte(definer, '@')
		user := lex.QuoteName(definer[:at]) + "@" + lex.QuoteName(definer[at+1:])
		err = other.exec(ctx, "CREATE USER "+user+" ACCOUNT LOCK",
			"GRANT SELECT, INSERT, UPDATE, DELETE ON *.* TO "+user)
		if sqlerr.Is(err, mysql.ER_CANNOT_USER) {
			err = nil // it has that user already
		}
	}
	return err
}

// copyTable gives the other node a table or view, unless it has one of that name.
func (db store) copyTable(ctx context.Context, other store, name schema.Name) error {
	shown, err := db.query(ctx, "SHOW CREATE TABLE "+quote(name))
	if err == nil {
		// The node's own sql_mode may reject what the table was once created with, and tables may
		// refer to each other in a ring.
		other.conns.Use(shards.ServiceSettings.WithDatabase(name.Database).WithVariables(
			map[string]string{"sql_mode": "''", "foreign_key_checks": "0"}))
		defer other.conns.Use(shards.ServiceSettings)
		err = other.exec(ctx, shown[0].text(1))
	}
	if sqlerr.Is(err, mysql.ER_TABLE_EXISTS_ERROR) {
		return nil
	}
	return err
}
