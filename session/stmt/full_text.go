package stmt

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/shoal-sql/shoal/internal/fulltext"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// A table that had more than countedRows when it was last measured is not counted for each search. InnoDB ranks by an
// estimate too. wordsAtOnce bounds the select list of a query that counts words.
const countedRows, wordsAtOnce = 50_000, 500

// searchedTable implements [fulltext.Table]. It reads outside the client's transaction, because InnoDB's counts do not
// belong to a snapshot either.
type searchedTable struct {
	c        *Context
	conns    *shards.Conns
	snapshot *schema.Snapshot
	table    *schema.Table
	// name and columns are SQL.
	name, columns string
	// mu guards what the nodes' replies are added to.
	mu sync.Mutex
}

// WeighSearch implements [functions.Client].
func (c *Context) WeighSearch(index fulltext.Index, text string, boolean bool) (*fulltext.Search, error) {
	t, err := c.searchedTable(&index)
	defer t.conns.Finish()
	if err != nil {
		return nil, err
	}
	search := fulltext.Parse(index, text, boolean)
	return search, search.Weigh(t)
}

// ExpandSearch implements [functions.Client].
func (c *Context) ExpandSearch(index fulltext.Index, text string) ([]byte, error) {
	t, err := c.searchedTable(&index)
	defer t.conns.Finish()
	if err != nil {
		return nil, err
	}
	expansion := fulltext.NewExpansion(index, text)
	err = t.eachMatch(t.match(text, ""), expansion.Add)
	return expansion.Text(), err
}

// searchedTable completes the description of an index. Even after an error, the caller must finish the connections.
func (c *Context) searchedTable(index *fulltext.Index) (t *searchedTable, err error) {
	t = &searchedTable{c: c, conns: c.Aside.NewConns(), snapshot: c.Catalog.Snapshot()}
	t.table = t.snapshot.Table(schema.Name{Database: index.Database, Table: index.Table})
	t.name = lex.QuoteName(index.Database) + "." + lex.QuoteName(index.Table)
	quoted := make([]string, len(index.Columns))
	for i, column := range index.Columns {
		quoted[i] = lex.QuoteName(column)
	}
	t.columns = strings.Join(quoted, ", ")
	index.Ngram, err = t.ngramSize(index.Columns)
	return t, err
}

// ngramSize returns 0 if the index on some columns has the built-in parser.
func (t *searchedTable) ngramSize(columns []string) (size int, err error) {
	var shown string
	if err := t.conns.FetchRow(t.c.Ctx, shards.MetadataStore, "SHOW CREATE TABLE "+t.name, nil, &shown); err != nil {
		return 0, err
	}
	definition, err := syntax.Scan(shown, "", lex.Mode{Version: t.c.Settings.Mode.Version})
	switch parser := definition.FullTextParser(columns); {
	case err != nil, parser == "":
		return 0, err
	case parser != "ngram":
		return 0, sqlerr.Unsupported("ranking the rows of a sharded table with the full-text parser %s", parser)
	}
	err = t.conns.FetchRow(t.c.Ctx, shards.MetadataStore, "SELECT @@ngram_token_size", &size)
	return size, err
}

// from returns the clauses that read a node's own rows that meet a condition.
func (t *searchedTable) from(node int, condition string) string {
	sql := physical.SQL{{Text: " FROM " + t.name + " WHERE " + condition}}
	if t.snapshot.Moving {
		owned := &physical.Ownership{Table: t.table}
		for _, ordinal := range t.table.ShardKey {
			owned.Key = append(owned.Key, lex.QuoteName(t.table.Columns[ordinal].Name))
		}
		sql = append(sql, physical.Piece{Text: " AND "}, physical.Piece{Owned: owned})
	}
	return string(sql.Append(nil, physical.Filling{Node: node, Snapshot: t.snapshot}))
}

func (t *searchedTable) match(search, mode string) string {
	return fmt.Sprintf("MATCH (%s) AGAINST (%s%s)", t.columns, types.TextSQL(search), mode)
}

func (t *searchedTable) eachNode(f func(node int) error) error {
	nodes, _ := physical.Target{Table: t.table}.Nodes(nil, t.snapshot, nil)
	// In ascending order, so that two searches cannot each hold a connection that the other waits for.
	err := shards.InOrder(nodes, func(node int) error { return t.conns.Pin(t.c.Ctx, shards.On(node)) })
	if err != nil {
		return err
	}
	return shards.Each(nodes, f)
}

func (t *searchedTable) Count(words []string) (rows int64, withWord []int64, err error) {
	conditions := make([]string, len(words), len(words)+1)
	for i, word := range words {
		conditions[i] = t.match(word, "")
	}
	if t.table.Rows <= countedRows {
		conditions = append(conditions, "TRUE")
	}
	totals := make([]int64, len(conditions))
	err = t.eachNode(func(node int) (err error) {
		for from := 0; from < len(conditions) && err == nil; from += wordsAtOnce {
			err = t.addCounts(node, conditions[from:min(from+wordsAtOnce, len(conditions))], totals[from:])
		}
		return err
	})
	if len(totals) == len(words) {
		return slices.Max(slices.Concat(totals, []int64{t.table.Rows})), totals, err
	}
	return totals[len(words)], totals[:len(words)], err
}

// addCounts adds the number of a node's rows that meet each condition to its total.
func (t *searchedTable) addCounts(node int, conditions []string, totals []int64) error {
	queries, counts, fields := make([]string, len(conditions)), make([]int64, len(conditions)), []any(nil)
	for i, condition := range conditions {
		queries[i], fields = "(SELECT COUNT(*)"+t.from(node, condition)+")", append(fields, &counts[i])
	}
	err := t.conns.FetchRow(t.c.Ctx, shards.On(node), "SELECT "+strings.Join(queries, ", "), fields...)
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, count := range counts {
		totals[i] += count
	}
	return err
}

func (t *searchedTable) EachWithPrefix(prefix string, text func(string)) error {
	return t.eachMatch(t.match(prefix+"*", " IN BOOLEAN MODE"), text)
}

// eachMatch passes on the searched text of each row that meets a condition, one at a time.
func (t *searchedTable) eachMatch(condition string, text func(string)) error {
	const rowsAtOnce = 1024
	pass := func(payload []byte) error {
		row, err := shards.SplitRow(payload, 1)
		if err == nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			text(row.Text(0))
		}
		return err
	}
	return t.eachNode(func(node int) error {
		sql := "SELECT CONCAT_WS(' ', " + t.columns + ")" + t.from(node, condition)
		stream, err := t.conns.Query(t.c.Ctx, shards.On(node), []byte(sql))
		if err != nil {
			return err
		}
		defer stream.Close()
		for err == nil {
			_, err = stream.Read(rowsAtOnce, pass)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
}
