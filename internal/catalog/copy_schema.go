package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/secrets"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func (db Store) userDatabases(ctx context.Context) ([]shards.Row, error) {
	return db.Query(ctx, "SELECT * FROM (SELECT schema_name table_schema, default_collation_name FROM "+
		"information_schema.schemata) s WHERE "+Everything.Where())
}

// checkNoSharedTables makes sure that no statement about the home node's databases can reach tables
// that the other node had before it joined.
func (db Store) checkNoSharedTables(ctx context.Context, other Store) error {
	databases, err := db.userDatabases(ctx)
	if err != nil {
		return err
	}
	used, err := other.Query(ctx, "SELECT DISTINCT table_schema FROM information_schema.tables WHERE "+
		Everything.Where())
	if err != nil {
		return err
	}
	for _, database := range databases {
		if slices.ContainsFunc(used, func(r shards.Row) bool { return r.Text(0) == database.Text(0) }) {
			return fmt.Errorf("it has tables in the database %q, which the home node has too", database.Text(0))
		}
	}
	return nil
}

// incompatibleColumns is MySQL's error for a foreign key whose columns differ. ALTER TABLE can leave one while
// foreign_key_checks is off, but CREATE TABLE never accepts it.
const incompatibleColumns = 3780

// copySchema gives another node the databases, empty tables and views that the home node has.
func (db Store) copySchema(ctx context.Context, other Store) error {
	databases, err := db.userDatabases(ctx)
	if err != nil {
		return err
	}
	for _, database := range databases {
		shown, err := db.Query(ctx, "SHOW CREATE DATABASE IF NOT EXISTS "+lex.QuoteName(database.Text(0)))
		if err != nil {
			return err
		}
		// It may have had an empty database of that name, whose defaults later tables would take.
		if err := other.Exec(ctx, shown[0].Text(1), "ALTER DATABASE "+lex.QuoteName(database.Text(0))+" COLLATE "+
			database.Text(1)); err != nil {
			return err
		}
	}
	if err := db.copyDefiners(ctx, other); err != nil {
		return err
	}
	pending, err := db.Query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE "+
		Everything.Where())
	if err != nil {
		return err
	}
	// A view needs its tables first, so the passes repeat for as long as one makes progress. What the node still
	// refuses then, such as a view that calls a stored function, is only ever read on the node of the single tables.
	for progress := true; progress; {
		var refused []shards.Row
		for _, table := range pending {
			err := db.copyTable(ctx, other, nameOf(table))
			if ctx.Err() != nil || sqlerr.Is(err, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE) {
				return errors.Join(err, context.Cause(ctx))
			}
			if sqlerr.Is(err, incompatibleColumns) {
				return sqlerr.Unsupported("copying %s to a node while the columns of a foreign key differ, so finish "+
					"converting its tables first (%s)", nameOf(table), sqlerr.From(err).Message)
			}
			if err != nil {
				refused = append(refused, table)
			}
		}
		progress, pending = len(refused) < len(pending), refused
	}
	return nil
}

// copyDefiners creates the definers that the copies of views need. The privilege checker decides whether a view may be
// used, so on the other nodes its definer is a user with wide privileges that cannot log in.
func (db Store) copyDefiners(ctx context.Context, other Store) error {
	definers, err := db.Query(ctx, "SELECT DISTINCT definer FROM information_schema.views WHERE "+Everything.Where())
	for i := 0; i < len(definers) && err == nil; i++ {
		definer := definers[i].Text(0)
		at := strings.LastIndexByte(definer, '@')
		user := lex.QuoteName(definer[:at]) + "@" + lex.QuoteName(definer[at+1:])
		err = other.Exec(ctx, "CREATE USER "+user+" IDENTIFIED BY '"+secrets.NewPassword()+"' ACCOUNT LOCK",
			"GRANT SELECT, INSERT, UPDATE, DELETE ON *.* TO "+user)
		if sqlerr.Is(err, mysql.ER_CANNOT_USER) {
			err = nil // it has that user already
		}
	}
	return err
}

// copyTable gives the other node a table or view, unless it has one of that name.
func (db Store) copyTable(ctx context.Context, other Store, name schema.Name) error {
	shown, err := db.Query(ctx, "SHOW CREATE TABLE "+quote(name))
	if err == nil {
		// The usual settings may reject what the table was once created with, and tables may
		// refer to each other in a ring.
		other.conns.Use(shards.ServiceSettings.WithDatabase(name.Database).WithVariables(map[string]string{
			"sql_mode": "''", "foreign_key_checks": "0",
			"innodb_strict_mode": "0", "restrict_fk_on_non_standard_key": "0",
		}))
		defer other.conns.Use(shards.ServiceSettings)
		err = other.Exec(ctx, shown[0].Text(1))
	}
	if sqlerr.Is(err, mysql.ER_TABLE_EXISTS_ERROR) {
		return nil
	}
	return err
}
