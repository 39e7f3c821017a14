package ddl

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/services"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Show turns a node's SHOW CREATE TABLE of a sharded or broadcast table into one that restores
// on Shoal and on a plain MySQL. encode gives text the character set that the definition is in.
func Show(
	ctx context.Context, s *services.Services, conns *shards.Conns, table *schema.Table, definition []byte,
	encode func(string) []byte,
) ([]byte, error) {
	if tabledef.HasCounter(table) {
		next, err := s.Sequences.For(table.Name).Peek(ctx, table)
		if err != nil {
			return nil, err
		}
		definition = jobs.WithCounter(definition, next)
	}
	if table.Placement == schema.Broadcast {
		return append(definition, "\n/*!"+strconv.Itoa(syntax.BroadcastVersion)+" BROADCAST */"...), nil
	}
	key := tabledef.PlacementOf(table).Key
	for i, name := range key {
		var err error
		key[i], err = quoteIfNeeded(ctx, conns, name)
		if err != nil {
			return nil, err
		}
	}
	version := syntax.PartitionVersion
	// A replica whose table had partitions would refuse later changes that Shoal accepts, such as a foreign key.
	if !mysqlCanPartition(table, definition) || s.Nodes.HasGTIDs() {
		version = syntax.BroadcastVersion
	}
	clause := "\n/*!" + strconv.Itoa(version) + " PARTITION BY KEY (" + strings.Join(key, ",") + ")"
	if table.Partitions > 0 {
		clause += "\nPARTITIONS " + strconv.Itoa(table.Partitions)
	}
	return append(definition, encode(clause+" */")...), nil
}

// barsPartitioning matches what MySQL may refuse in a partitioned table: foreign keys, special indexes, key parts that
// are prefixes or expressions, and some table options. A needless match does no harm.
var barsPartitioning = regexp.MustCompile(
	`FOREIGN KEY|FULLTEXT KEY|SPATIAL KEY|KEY .*\(.*\(|TABLESPACE|DIRECTORY|SECONDARY_ENGINE`)

// mysqlCanPartition reports whether a plain MySQL is sure to accept a sharded table's definition with its placement.
func mysqlCanPartition(table *schema.Table, definition []byte) bool {
	const maxPartitions, maxKeyColumns, maxKeyCharacters = 1024, 16, 700
	characters := 0
	for _, column := range table.ShardKey {
		characters += int(table.Columns[column].Type.Length)
	}
	hasGeometry := slices.ContainsFunc(table.Columns, func(c schema.Column) bool {
		return c.Type.Kind == types.Geometry
	})
	return len(table.Children) == 0 && len(table.GlobalIndexes) == 0 && !hasGeometry &&
		table.Partitions <= maxPartitions && len(table.ShardKey) <= maxKeyColumns && characters <= maxKeyCharacters &&
		!barsPartitioning.Match(definition)
}

// plainName leaves out a leading digit or underscore, which could begin a number or an introducer.
var plainName = regexp.MustCompile(`^[A-Za-z][\w$]*$`)

// quoteIfNeeded spells a name as MySQL does in a partitioning clause.
func quoteIfNeeded(ctx context.Context, conns *shards.Conns, name string) (string, error) {
	if plainName.MatchString(name) {
		keyword, err := conns.Fetch(ctx, shards.Validator, "SELECT 1 FROM information_schema.keywords WHERE word = "+
			types.TextSQL(strings.ToUpper(name))+" LIMIT 1")
		if err != nil || len(keyword.Rows) == 0 {
			return name, err
		}
	}
	return lex.QuoteName(name), nil
}
