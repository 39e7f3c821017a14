package tabledef

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Spread gives the other nodes the metadata store's definition of a single table, where they lack it or have another.
// That happens to a table that was made or changed directly on that node.
func Spread(ctx context.Context, j *jobs.Job, name schema.Name) error {
	shown, err := Read(ctx, j, name)
	if err != nil {
		return err
	}
	want, err := j.Nodes.Digest(ctx, shards.MetadataStore, name)
	if err != nil {
		return err
	}
	body := shown.Input.SQL[shown.Input.Tokens[shown.Table.To-1].End:]
	create := "CREATE TABLE " + jobs.Quote(name) + string(jobs.WithCounter(body, 0))
	for _, node := range j.Nodes.Others() {
		have, err := j.Nodes.Digest(ctx, shards.On(node), name)
		if err != nil {
			return err
		}
		if have != "" {
			if err := requireEmpty(ctx, j, node, name); err != nil {
				return err
			}
		}
		if have == want {
			continue
		}
		if err := spreadDatabase(ctx, j, node, name.Database); err != nil {
			return err
		}
		if err := j.Nodes.Exec(ctx, []int{node}, "DROP TABLE IF EXISTS "+jobs.Quote(name), create); err != nil {
			return err
		}
	}
	return nil
}

func requireEmpty(ctx context.Context, j *jobs.Job, node int, name schema.Name) error {
	rows, err := j.Nodes.Query(ctx, shards.On(node), "SELECT 1 FROM "+jobs.Quote(name)+" LIMIT 1")
	if len(rows) > 0 {
		return fmt.Errorf("node %s has rows in the single table %s that Shoal did not put there",
			j.Snapshot.Nodes[node], name)
	}
	return err
}

// PrepareName makes sure that the other nodes can take a name which is free on the metadata store.
func PrepareName(ctx context.Context, j *jobs.Job, name schema.Name) error {
	if exists, err := j.Nodes.Exists(ctx, shards.MetadataStore, schema.Name{Database: name.Database}); !exists {
		return err // the metadata store will refuse the name
	}
	for _, node := range j.Nodes.Others() {
		taken, err := j.Nodes.Exists(ctx, shards.On(node), name)
		if err != nil {
			return err
		}
		if taken {
			return sqlerr.New(mysql.ER_TABLE_EXISTS_ERROR, "Table '%s' already exists on node %s",
				name.Table, j.Snapshot.Nodes[node])
		}
		if err := spreadDatabase(ctx, j, node, name.Database); err != nil {
			return err
		}
	}
	return nil
}

// spreadDatabase gives a node a database that was made directly on the metadata store.
func spreadDatabase(ctx context.Context, j *jobs.Job, node int, database string) error {
	if exists, err := j.Nodes.Exists(ctx, shards.On(node), schema.Name{Database: database}); exists || err != nil {
		return err
	}
	defaults, err := DatabaseDefaults(ctx, j, database)
	if err != nil {
		return err
	}
	return j.Nodes.Exec(ctx, []int{node}, "CREATE DATABASE "+lex.QuoteName(database)+defaults)
}

// DatabaseDefaults returns the options that give a database the character set of one on the metadata store.
func DatabaseDefaults(ctx context.Context, j *jobs.Job, database string) (string, error) {
	rows, err := j.Nodes.Query(ctx, shards.MetadataStore, "SELECT default_character_set_name, default_collation_name "+
		"FROM information_schema.schemata WHERE schema_name = "+types.TextSQL(database))
	if err != nil {
		return "", err
	}
	if len(rows) == 0 {
		return "", sqlerr.New(mysql.ER_BAD_DB_ERROR, "Unknown database '%s'", database)
	}
	return fmt.Sprintf(" CHARACTER SET `%s` COLLATE `%s`", rows[0][0], rows[0][1]), nil
}
