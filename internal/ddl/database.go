package ddl

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// database reads the name of a database that the statement changes, and asks whether it exists.
func (j *job) database(ctx context.Context, i int) (name schema.Name, exists bool, err error) {
	if !j.IsName(i) {
		return name, false, j.SyntaxError(i)
	}
	name.Database = j.Identifier(i)
	if err := syntax.CheckDatabaseName(name.Database); err != nil {
		return name, false, err
	}
	if err := j.snapshot.CheckWritable(name.Database); err != nil {
		return name, false, err
	}
	exists, err = j.exists(ctx, shards.MetadataStore, name)
	return name, exists, err
}

// defaultsOf returns the options that give another database the character set of one on the home node.
func (j *job) defaultsOf(ctx context.Context, database string) (string, error) {
	rows, err := j.ask(ctx, shards.MetadataStore, "SELECT default_character_set_name, default_collation_name "+
		"FROM information_schema.schemata WHERE schema_name = "+types.TextSQL(database))
	if err != nil {
		return "", err
	} else if len(rows) == 0 {
		return "", sqlerr.New(mysql.ER_BAD_DB_ERROR, "Unknown database '%s'", database)
	}
	return fmt.Sprintf(" CHARACTER SET `%s` COLLATE `%s`", rows[0][0], rows[0][1]), nil
}

func dropDatabaseStep(nodes []int, name schema.Name) step {
	return own(nodes, "DROP DATABASE "+lex.QuoteName(name.Database)).while(name)
}

func (j *job) createDatabase(ctx context.Context, i int) error {
	i = j.Skip(i, "IF", "NOT", "EXISTS")
	name, exists, err := j.database(ctx, i)
	if err != nil {
		return err
	} else if exists {
		return j.onHome(ctx, string(j.SQL)) // for its error or its note
	}
	// Dropping the database later must not take tables that were never Shoal's.
	for _, node := range j.others() {
		rows, err := j.ask(ctx, shards.On(node), "SELECT 1 FROM information_schema.tables WHERE table_schema = "+
			types.TextSQL(name.Database)+" LIMIT 1")
		if err != nil {
			return err
		}
		if len(rows) > 0 {
			return sqlerr.New(mysql.ER_DB_CREATE_EXISTS,
				"Can't create database '%s'; node %s has tables in a database of that name",
				name.Database, j.snapshot.Nodes[node])
		}
	}
	if err := j.undoWith(ctx, dropDatabaseStep(j.all(), name)); err != nil {
		return err
	}
	if err := j.onHome(ctx, string(j.SQL)); err != nil {
		return err
	}
	// The nodes' own default character sets may differ, but a table must be the same on all.
	defaults, err := j.defaultsOf(ctx, name.Database)
	if err == nil {
		_, err = j.send(ctx, asClient(j.others(), "CREATE DATABASE IF NOT EXISTS "+j.Source(j.From(i))))
	}
	if err == nil {
		err = j.exec(ctx, j.others(), "ALTER DATABASE "+lex.QuoteName(name.Database)+defaults)
	}
	if err != nil {
		return err
	}
	return j.commit(ctx, nil)
}

func (j *job) alterDatabase(ctx context.Context, i int) error {
	name := j.Database
	if !j.IsAny(i, "DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "ENCRYPTION", "READ") {
		name = j.Identifier(i)
	}
	if err := j.snapshot.CheckWritable(name); err != nil {
		return err
	}
	if name != "" {
		if err := j.exclude(ctx, schema.Name{Database: name}); err != nil {
			return err
		}
	}
	decision := asClient(home, string(j.SQL))
	return j.commit(ctx, &decision, asClient(j.others(), string(j.SQL)).while(schema.Name{Database: name}))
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
	if err := j.exclude(ctx, name); err != nil {
		return err
	}
	var tables []*schema.Table
	for folded, table := range j.snapshot.Tables {
		if folded.Database == j.snapshot.Fold(name).Database {
			tables = append(tables, table)
		}
	}
	j.record(name, nil)
	j.count(name, 0)
	j.result.DroppedDatabase = name.Database
	decision := asClient(home, string(j.SQL)).while(name)
	return j.commit(ctx, &decision, dropDatabaseStep(j.others(), name),
		dropTablesStep(j.all(), entryNames(tables...)...))
}

// makeRoom sees to it that the other nodes can take a name that is free on the home node.
func (j *job) makeRoom(ctx context.Context, name schema.Name) error {
	database := schema.Name{Database: name.Database}
	if exists, err := j.exists(ctx, shards.MetadataStore, database); !exists {
		return err // the home node will refuse the name
	}
	for _, node := range j.others() {
		if taken, err := j.exists(ctx, shards.On(node), name); err != nil {
			return err
		} else if taken {
			return sqlerr.New(mysql.ER_TABLE_EXISTS_ERROR, "Table '%s' already exists on node %s", name.Table,
				j.snapshot.Nodes[node])
		}
		if err := j.shareDatabase(ctx, node, database); err != nil {
			return err
		}
	}
	return nil
}

// shareDatabase gives a node a database that was made directly on the home node.
func (j *job) shareDatabase(ctx context.Context, node int, name schema.Name) error {
	if exists, err := j.exists(ctx, shards.On(node), name); exists || err != nil {
		return err
	}
	defaults, err := j.defaultsOf(ctx, name.Database)
	if err != nil {
		return err
	}
	return j.exec(ctx, []int{node}, "CREATE DATABASE "+lex.QuoteName(name.Database)+defaults)
}
