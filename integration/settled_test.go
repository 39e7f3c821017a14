package integration

import (
	"context"
	"regexp"
	"slices"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var (
	counterOption   = regexp.MustCompile(` AUTO_INCREMENT=\d+`)
	placementClause = regexp.MustCompile(`(?s)\n/\*!\d+ (BROADCAST|PARTITION BY KEY).*`)
)

// observer follows the catalog as another proxy would, which is cheaper than reading it anew for each check.
var observer = sync.OnceValues(func() (*catalog.Catalog, error) {
	return catalog.Open(context.Background(), shards.NewCluster([]shards.Node{{Address: rig.nodes[0], User: "root"}},
		shards.Options{}), catalog.Options{})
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
	databases := "SHOW DATABASES LIKE '" + s.database + "%'"
	assert.ElementsMatch(s.t, s.mysql.rows(databases), s.sameOnAll(databases))
	names := s.mysql.rows("SHOW FULL TABLES")
	require.ElementsMatch(s.t, names, s.sameOnAll("SHOW FULL TABLES"))
	s.look("")
	for _, row := range names {
		show := "SHOW CREATE TABLE " + lex.QuoteName(row[0])
		want := s.mysql.rows(show)[0][1]
		for i, node := range s.nodes {
			assert.Equal(s.t, counterOption.ReplaceAllString(want, ""),
				counterOption.ReplaceAllString(node.rows(show)[0][1], ""), "on node %d", i)
		}
		table := s.snapshot.Table(schema.Name{Database: s.database, Table: row[0]})
		require.NotNil(s.t, table, row[0])
		if table.View != "" {
			continue
		}
		s.checkTable(table)
		shown := counterOption.ReplaceAllString(s.shoal.rows(show)[0][1], "")
		assert.Equal(s.t, counterOption.ReplaceAllString(want, ""), placementClause.ReplaceAllString(shown, ""))
		s.checkIndexed(table)
	}
	var entries [][]string
	for _, table := range s.snapshot.Tables {
		for _, index := range table.GlobalIndexes {
			entries = append(entries, []string{index.Entries.Table})
		}
	}
	assert.ElementsMatch(s.t, entries,
		s.sameOnAll("SHOW TABLES FROM shoal WHERE Tables_in_shoal RLIKE '^(index|renam[a-z]+)_'"))
	assert.Empty(s.t, s.gather("SHOW DATABASES LIKE 'shoal_job%'"))
	assert.Empty(s.t, s.nodes[0].rows("SELECT * FROM shoal.jobs WHERE ended_at IS NULL"))
}

// checkIndexed checks that just the keys which lack part of the shard key have global indexes.
func (s *stored) checkIndexed(table *schema.Table) {
	s.t.Helper()
	var want, got []string
	for _, key := range table.UniqueKeys {
		if slices.ContainsFunc(table.ShardKey, func(column int) bool {
			return !slices.Contains(key.Parts, schema.KeyPart{Column: column})
		}) {
			want = append(want, key.Name)
		}
	}
	for _, index := range table.GlobalIndexes {
		got = append(got, index.Name)
	}
	assert.Equal(s.t, want, got, table.Table)
}

// change runs schema changes on both sides, and checks the outcome of each.
func (s *stored) change(statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		s.both(sql)
		s.checkSettled()
		if s.t.Failed() {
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
