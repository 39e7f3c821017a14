package ddl

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// database reads the name of a database that the statement changes, and asks whether it exists.
func (j *job) database(ctx context.Context, i int) (name string, exists bool, err error) {
	if !j.IsName(i) {
		return "", false, j.SyntaxError(i)
	}
	name = j.Identifier(i)
	if err := statement.CheckDatabaseName(name); err != nil {
		return "", false, err
	}
	if err := statement.CheckWritable(j.snapshot, name); err != nil {
		return "", false, err
	}
	defaults, err := j.defaultsOf(ctx, name)
	return name, defaults != "", err
}

// defaultsOf returns the options that give another database the character set of one on the home
// node, or nothing if there is no such database.
func (j *job) defaultsOf(ctx context.Context, database string) (string, error) {
	rows, err := j.ask(ctx, schema.Home, "SELECT default_character_set_name, default_collation_name "+
		"FROM information_schema.schemata WHERE schema_name = "+literal(database))
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return fmt.Sprintf(" CHARACTER SET `%s` COLLATE `%s`", rows[0][0], rows[0][1]), nil
}

func literal(text string) string { return fmt.Sprintf("_utf8mb4 X'%X'", text) }

func (j *job) createDatabase(ctx context.Context, i int) error {
	i = j.Skip(i, "IF", "NOT", "EXISTS")
	name, exists, err := j.database(ctx, i)
	if err != nil {
		return err
	}
	if !exists {
		// Dropping the database later must not take tables that were never Shoal's.
		for _, node := range j.others() {
			rows, err := j.ask(ctx, node, "SELECT 1 FROM information_schema.tables WHERE table_schema = "+literal(name)+" LIMIT 1")
			if err != nil {
				return err
			}
			if len(rows) > 0 {
				return sqlerr.New(mysql.ER_DB_CREATE_EXISTS, "Can't create database '%s'; node %s has tables in a database of that name",
					name, j.snapshot.Nodes[node])
			}
		}
	}
	if err := j.onHome(ctx, string(j.SQL)); err != nil || exists {
		return err
	}
	// The nodes' own default character sets may differ, but a table must be the same on all.
	ctx = context.WithoutCancel(ctx)
	defaults, err := j.defaultsOf(ctx, name)
	if err != nil {
		return j.undo(ctx, err, nil, "DROP DATABASE "+j.Quote(name))
	}
	done, err := j.on(ctx, j.others(), "CREATE DATABASE IF NOT EXISTS "+j.Source(j.From(i)))
	if err == nil {
		_, err = j.on(ctx, j.others(), "ALTER DATABASE "+j.Quote(name)+defaults)
	}
	if err != nil {
		return j.undo(ctx, err, done, "DROP DATABASE "+j.Quote(name))
	}
	return nil
}

func (j *job) alterDatabase(ctx context.Context, i int) error {
	name := j.Database
	if !j.IsAny(i, "DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "ENCRYPTION", "READ") {
		name = j.Identifier(i)
	}
	if err := statement.CheckWritable(j.snapshot, name); err != nil {
		return err
	}
	if err := j.onHome(ctx, string(j.SQL)); err != nil {
		return err
	}
	_, err := j.finish(ctx, string(j.SQL))
	return err
}

func (j *job) dropDatabase(ctx context.Context, i int) error {
	i = j.Skip(i, "IF", "EXISTS")
	name, exists, err := j.database(ctx, i)
	if err != nil {
		return err
	}
	if !exists || i+1 < len(j.Tokens) {
		return j.onHome(ctx, string(j.SQL)) // for its error or its note
	}
	if err := j.change.Exclude(ctx, schema.Name{Database: name}); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := j.on(ctx, j.others(), "DROP DATABASE IF EXISTS "+j.Quote(name)); err != nil {
		return err
	}
	if err := j.onHome(ctx, string(j.SQL)); err != nil {
		return err
	}
	j.result.DroppedDatabase = name
	return j.change.Forget(ctx, schema.Name{Database: name})
}
