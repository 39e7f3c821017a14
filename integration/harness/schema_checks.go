package harness

import (
	"regexp"
	"slices"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

var (
	// CounterOption matches the next id in the output of SHOW CREATE TABLE.
	CounterOption   = regexp.MustCompile(` AUTO_INCREMENT=\d+`)
	placementClause = regexp.MustCompile(`(?s)\n/\*!\d+ (BROADCAST|PARTITION BY KEY).*`)
)

// ObservedTable is like Table, but cheaper: it asks a catalog that follows changes as another proxy would.
func (s *StorageTwin) ObservedTable(name string) *schema.Table {
	s.T.Helper()
	s.Snapshot = observedSnapshot(s.T)
	return s.Snapshot.Table(schema.Name{Database: s.Database, Table: name})
}

// ExecOnBoth runs statements that must succeed on Shoal and on the reference.
func (s *StorageTwin) ExecOnBoth(statements ...string) {
	s.T.Helper()
	for _, sql := range statements {
		s.MySQL.Exec(Unsharded(sql))
		s.Shoal.Exec(sql)
	}
}

// CheckSettled checks all that a schema change must leave true: every node has the reference's tables
// and definitions, rows and index entries are where they belong, and nothing of a job is left.
func (s *StorageTwin) CheckSettled() {
	s.T.Helper()
	databases := "SHOW DATABASES LIKE '" + s.Database + "%'"
	assert.ElementsMatch(s.T, s.MySQL.Rows(databases), s.SameOnAll(databases))
	names := s.MySQL.Rows("SHOW FULL TABLES")
	require.ElementsMatch(s.T, names, s.SameOnAll("SHOW FULL TABLES"))
	s.ObservedTable("")
	for _, row := range names {
		show := "SHOW CREATE TABLE " + lex.QuoteName(row[0])
		want := s.MySQL.Rows(show)[0][1]
		for i, node := range s.Nodes {
			assert.Equal(s.T, CounterOption.ReplaceAllString(want, ""),
				CounterOption.ReplaceAllString(node.Rows(show)[0][1], ""), "on node %d", i)
		}
		table := s.Snapshot.Table(schema.Name{Database: s.Database, Table: row[0]})
		require.NotNil(s.T, table, row[0])
		if table.View != "" {
			continue
		}
		s.CheckTable(table)
		shown := CounterOption.ReplaceAllString(s.Shoal.Rows(show)[0][1], "")
		assert.Equal(s.T, CounterOption.ReplaceAllString(want, ""), placementClause.ReplaceAllString(shown, ""))
		s.checkIndexed(table)
	}
	var entries [][]string
	for _, table := range s.Snapshot.Tables {
		for _, index := range table.GlobalIndexes {
			entries = append(entries, []string{index.Entries.Table})
		}
	}
	assert.ElementsMatch(s.T, entries,
		s.SameOnAll("SHOW TABLES FROM shoal WHERE Tables_in_shoal RLIKE '^(index|renam[a-z]+)_'"))
	assert.Empty(s.T, s.Gather("SHOW DATABASES LIKE 'shoal_job%'"))
	assert.Empty(s.T, s.Nodes[0].Rows("SELECT * FROM shoal.jobs WHERE ended_at IS NULL"))
}

// checkIndexed checks that just the keys which lack part of the shard key have global indexes.
func (s *StorageTwin) checkIndexed(table *schema.Table) {
	s.T.Helper()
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
	assert.Equal(s.T, want, got, table.Table)
}

// ChangeSchema runs schema changes on both sides, and checks the outcome of each.
func (s *StorageTwin) ChangeSchema(statements ...string) {
	s.T.Helper()
	for _, sql := range statements {
		s.ExecOnBoth(sql)
		s.CheckSettled()
		if s.T.Failed() {
			s.T.Fatalf("after %.300s", sql)
		}
	}
}

// FailsAlike runs schema changes that must fail with MySQL's error and change nothing.
func (s *StorageTwin) FailsAlike(statements ...string) {
	s.T.Helper()
	for _, sql := range statements {
		want := s.MySQL.Ask(Unsharded(sql))
		require.NotNil(s.T, want.Err, sql)
		got := s.Shoal.Fails(want.Code(), sql)
		// Rows are numbered by node, and MySQL names its own copy of the table.
		vague := regexp.MustCompile(`row \d+|#sql-\w+`)
		assert.Equal(s.T, vague.ReplaceAllString(want.Err.Message, ""), vague.ReplaceAllString(got, ""), sql)
	}
	s.CheckSettled()
}
