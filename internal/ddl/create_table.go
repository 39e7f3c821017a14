package ddl

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// createTable creates a table on the metadata store, where Shoal can read and validate it, and then on the other
// nodes. If the statement has a query, that must yield no rows.
func (s *statement) createTable(ctx context.Context, tree *syntax.CreateTable) error {
	existing, err := s.target(ctx, tree.Table)
	if err := cmp.Or(err, tree.Placement.Err); err != nil {
		return err
	}
	editor := rewrite.New(tree.Input.Text)
	editor.Blank(tree.Placement.Span)
	if existing != nil {
		return s.job.Forward(ctx, editor.SQL()) // for MySQL's error or note
	}
	editor.Blank(tree.IfNotExists)
	name, sql := tree.Table.Name, editor.SQL()
	model, err := s.modelOf(ctx, tree)
	if err != nil {
		return err
	}
	locked := append(parentsOf(tree.ForeignKeys, name.Database), name)
	if err := tabledef.LockExclusive(ctx, s.job, locked...); err != nil {
		return err
	}
	if err := tabledef.PrepareName(ctx, s.job, name); err != nil {
		return err
	}
	if err := s.job.UndoWith(ctx, jobs.DropTables(s.nodes.All(), name).While(name)); err != nil {
		return err
	}
	if err := s.job.Forward(ctx, sql); err != nil {
		return err
	}
	table, err := s.validateNewTable(ctx, tree, model)
	if err != nil {
		return err
	}
	_, err = s.nodes.Send(ctx, jobs.ClientStep(s.nodes.Others(), string(sql)))
	if jobs.IsRefusal(err) && (!tree.Query.Empty() || tree.Like != nil) {
		// What the table was made from may exist on the metadata store only.
		err = tabledef.Spread(ctx, s.job, name)
	}
	if err != nil {
		return err
	}
	if err := tabledef.CreateEntryTables(ctx, s.job, table, name); err != nil {
		return err
	}
	if err := s.logCreation(ctx, tree, table, model); err != nil {
		return err
	}
	s.draft.Record(name, table)
	if tabledef.HasCounter(table) {
		s.draft.SetCounter(name, tree.Counter)
	}
	return s.draft.Commit(ctx, nil)
}

// modelOf returns the table that CREATE TABLE ... LIKE names, or nil.
func (s *statement) modelOf(ctx context.Context, tree *syntax.CreateTable) (*schema.Table, error) {
	if tree.Like == nil {
		return nil, nil
	}
	if tree.Like.Err != nil || s.snapshot.IsSystem(tree.Like.Name.Database) {
		return nil, tree.Like.Err
	}
	return s.job.Change.Find(ctx, tree.Like.Name)
}

// validateNewTable returns the table that the metadata store has just created, with its placement. That is the first
// there is of the statement's, the model's and the default.
func (s *statement) validateNewTable(
	ctx context.Context, tree *syntax.CreateTable, model *schema.Table,
) (*schema.Table, error) {
	table, shown, err := readNewTable(ctx, s.job, tree.Table.Name)
	if err != nil {
		return nil, err
	}
	placement := tree.Placement
	switch {
	case placement.Kind != schema.Single:
	case model != nil:
		placement = tabledef.PlacementOf(model)
	case s.request.ShardsByDefault && !shown.Partitioned:
		if reason := whyNotShardable(*table, shown); reason != "" {
			s.job.Result.Warn("Table '" + table.Table + "' is not sharded, because " + reason +
				". PARTITION BY KEY can name other columns")
		} else {
			placement = byPrimaryKey
		}
	}
	return table, s.placeAndValidate(table, shown, placement)
}

// readNewTable returns a table that the job has made on the metadata store.
func readNewTable(ctx context.Context, j *jobs.Job, name schema.Name) (*schema.Table, tabledef.Definition, error) {
	table, err := j.Change.Definition(ctx, name)
	if err != nil {
		return nil, tabledef.Definition{}, err
	}
	shown, err := tabledef.Read(ctx, j, name)
	return table, shown, err
}

var byPrimaryKey = syntax.Placement{Kind: schema.Sharded}

// whyNotShardable returns why a table cannot be sharded by its primary key, or nothing if it can.
func whyNotShardable(table schema.Table, shown tabledef.Definition) string {
	err := tabledef.Place(&table, byPrimaryKey)
	switch {
	case sqlerr.Is(err, mysql.ER_FIELD_NOT_FOUND_PART_ERROR):
		return "it has no primary key of whole columns"
	case err != nil:
		return "its primary key cannot be a shard key"
	case !isTransactional(shown):
		return "its engine is not InnoDB"
	}
	return ""
}

func isTransactional(shown tabledef.Definition) bool {
	return strings.EqualFold(shown.Engine, "InnoDB")
}

// placeAndValidate gives a table that was read from the metadata store its placement and global indexes. It refuses
// one that would not work on several nodes as it does on one.
func (s *statement) placeAndValidate(
	table *schema.Table, shown tabledef.Definition, placement syntax.Placement,
) (err error) {
	if err := tabledef.Place(table, placement); err != nil {
		return err
	}
	if table.Placement != schema.Single {
		if !isTransactional(shown) {
			return sqlerr.Unsupported("ENGINE=%s for a %s table", shown.Engine, table.Placement)
		}
		if feature := cmp.Or(s.nodes.Conns.Dialect().UnsupportedTable(shown.Input.Text), table.Opaque); feature != "" {
			return sqlerr.Unsupported("%s in a %s table", feature, table.Placement)
		}
	}
	table.GlobalIndexes, err = tabledef.GlobalIndexes(table)
	if err != nil {
		return err
	}
	return s.checkParents(shown.ForeignKeys, shown.Name)
}
