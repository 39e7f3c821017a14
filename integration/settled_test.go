package integration

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/ddl"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
)

var counterOption = regexp.MustCompile(` AUTO_INCREMENT=\d+`)

// observer follows the catalog as another proxy would, which is cheaper than reading it anew for each check.
var observer = sync.OnceValues(func() (*catalog.Catalog, error) {
	return catalog.Open(context.Background(), shards.NewCluster([]shards.Node{{Address: rig.nodes[0], User: "root"}}, shards.Options{}), catalog.Options{})
})

// look returns what the observer knows of a table, or nil.
func (s *stored) look(name string) *schema.Table {
	s.t.Helper()
	c, err := observer()
	require.NoError(s.t, err)
	s.snapshot = c.Snapshot()
	return s.snapshot.Table(schema.Name{Database: s.database, Table: name})
}

// both runs statements that must succeed on Shoal and on the reference.
func (s *stored) both(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		s.mysql.exec(unsharded(sql))
		s.shoal.exec(sql)
	}
}

// checkSettled checks all that a schema change must leave true: every node has the reference's tables
// and definitions, rows and index entries are where they belong, and nothing of a job is left.
func (s *stored) checkSettled() {
	s.t.Helper()
	names := s.mysql.rows("SHOW FULL TABLES")
	require.ElementsMatch(s.t, names, s.sameOnAll("SHOW FULL TABLES"))
	s.look("")
	for _, row := range names {
		show := "SHOW CREATE TABLE " + lex.QuoteName(row[0])
		want := s.mysql.rows(show)[0][1]
		for i, node := range s.nodes {
			assert.Equal(s.t, counterOption.ReplaceAllString(want, ""), counterOption.ReplaceAllString(node.rows(show)[0][1], ""), "on node %d", i)
		}
		table := s.snapshot.Table(schema.Name{Database: s.database, Table: row[0]})
		require.NotNil(s.t, table, row[0])
		if table.View != "" {
			continue
		}
		all := "SELECT * FROM " + lex.QuoteName(row[0])
		if table.Placement == schema.Broadcast {
			assert.ElementsMatch(s.t, s.mysql.rows(all), s.sameOnAll(all), row[0])
		} else {
			assert.ElementsMatch(s.t, s.mysql.rows(all), s.gather(all), row[0])
			s.checkOwners(table)
		}
		assert.Equal(s.t, counterOption.ReplaceAllString(want, "")+ddl.Clause(table), counterOption.ReplaceAllString(s.shoal.rows(show)[0][1], ""))
		s.checkEntries(table)
	}
	var entries [][]string
	for _, table := range s.snapshot.Tables {
		for _, index := range table.GlobalIndexes {
			entries = append(entries, []string{index.Entries.Table})
		}
	}
	assert.ElementsMatch(s.t, entries, s.sameOnAll("SHOW TABLES FROM shoal WHERE Tables_in_shoal RLIKE '^(index|renam[a-z]+)_'"))
	assert.Empty(s.t, s.gather("SHOW DATABASES LIKE 'shoal_job%'"))
	assert.Empty(s.t, s.nodes[0].rows("SELECT * FROM shoal.jobs WHERE ended_at IS NULL"))
}

// checkEntries checks that each key which lacks part of the shard key has an index that agrees with the rows.
func (s *stored) checkEntries(table *schema.Table) {
	s.t.Helper()
	indexes := table.GlobalIndexes
	for _, key := range table.UniqueKeys {
		if !slices.ContainsFunc(table.ShardKey, func(column int) bool { return !slices.Contains(key.Parts, schema.KeyPart{Column: column}) }) {
			continue
		}
		require.NotEmpty(s.t, indexes, "%s has no global index", key.Name)
		require.Equal(s.t, key.Name, indexes[0].Name)
		var parts []string
		for _, part := range key.Parts {
			switch {
			case part.Column < 0:
				parts = append(parts, part.Expression)
			case part.Prefix > 0:
				parts = append(parts, fmt.Sprintf("LEFT(%s, %d)", lex.QuoteName(table.Columns[part.Column].Name), part.Prefix))
			default:
				parts = append(parts, lex.QuoteName(table.Columns[part.Column].Name))
			}
		}
		want := s.mysql.rows("SELECT " + strings.Join(append(parts, keyOperands(table)...), ", ") + " FROM " + lex.QuoteName(table.Table) +
			" WHERE " + strings.Join(parts, " IS NOT NULL AND ") + " IS NOT NULL")
		entries, all := indexes[0].Entries, "SELECT * FROM shoal."+indexes[0].Entries.Table
		assert.ElementsMatch(s.t, want, s.gather(all), "the entries of %s", key.Name)
		for i, node := range s.nodes {
			owned := fmt.Sprint(i == schema.Home)
			if entries.Placement == schema.Sharded {
				owned = s.snapshot.OwnedSQL(entries, keyOperands(entries), i)
			}
			assert.Empty(s.t, node.rows(all+" WHERE NOT "+owned), "entries of %s that node %d does not own", key.Name, i)
		}
		indexes = indexes[1:]
	}
	assert.Empty(s.t, indexes)
}

// change runs schema changes on both sides, and checks the outcome of each.
func (s *stored) change(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		s.both(sql)
		if s.checkSettled(); s.t.Failed() {
			s.t.Fatalf("after %.300s", sql)
		}
	}
}

// failsAlike runs schema changes that must fail with MySQL's error and change nothing.
func (s *stored) failsAlike(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		want := s.mysql.ask(unsharded(sql))
		require.NotNil(s.t, want.err, sql)
		got := s.shoal.fails(want.code(), sql)
		// Rows are numbered by node, and MySQL names its own copy of the table.
		vague := regexp.MustCompile(`row \d+|#sql-\w+`)
		assert.Equal(s.t, vague.ReplaceAllString(want.err.Message, ""), vague.ReplaceAllString(got, ""), sql)
	}
	s.checkSettled()
}
