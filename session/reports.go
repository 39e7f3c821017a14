package session

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// A report is a view in the catalog's database whose rows only a proxy knows. The home node has a view of
// the same columns, for privileges and descriptions, and each statement gets the rows in its place.
type report struct {
	// columns holds names, each with its SQL type.
	columns []string
	// rows holds strings, numbers, booleans and nil. It warns of what it had to leave out.
	rows func(e *Engine, ctx context.Context, warn func(sqlerr.Warning)) [][]any
}

// reports is keyed by the view's name. Files add their own.
var reports = map[string]report{}

const (
	shortText = " VARCHAR(300) CHARACTER SET utf8mb4"
	longText  = " TEXT CHARACTER SET utf8mb4"
)

func (r report) names() (names []string) {
	for _, column := range r.columns {
		names = append(names, strings.Fields(column)[0])
	}
	return names
}

func (r report) query(rows [][]any) string {
	fields := make([][]*string, len(rows))
	for i, row := range rows {
		fields[i] = make([]*string, len(row))
		for j, value := range row {
			if flag, ok := value.(bool); ok {
				value = map[bool]int{true: 1}[flag]
			}
			if value != nil {
				fields[i][j] = new(fmt.Sprint(value))
			}
		}
	}
	return "SELECT * FROM " + tableOf(r.columns, fields) + " report"
}

func inMilliseconds(d time.Duration) json.Number {
	return json.Number(fmt.Sprintf("%.3f", float64(d)/float64(time.Millisecond)))
}

func inUTC(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(time.DateTime)
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// reportAt returns the name of the report that token i names, or "", and the token at which that name starts.
func (s *Session) reportAt(text *lex.Text, i int) (name string, start int) {
	if !text.IsName(i) {
		return "", i
	}
	named, start := schema.Name{Database: s.database, Table: text.Name(i)}, i
	if text.Is(i-1, ".") {
		named.Database, start = text.Name(i-2), i-2
	}
	named = s.engine.Catalog.Snapshot().Fold(named)
	if named.Database != schema.CatalogDatabase || reports[named.Table].rows == nil {
		return "", i
	}
	return named.Table, start
}

// declareReports gives the home node the views that it lacks. Read there, as by a stored program, they
// fail rather than seem empty.
func (e *Engine) declareReports(ctx context.Context) error {
	conns := e.Catalog.NewConns()
	defer conns.Finish()
	for name, r := range reports {
		if _, err := conns.Describe(ctx, fmt.Appendf(nil, "SELECT %s FROM shoal.`%s`", strings.Join(r.names(), ", "),
			name)); err == nil {
			continue
		}
		sql := fmt.Sprintf("CREATE OR REPLACE SQL SECURITY INVOKER VIEW shoal.`%s` AS SELECT * FROM "+
			"JSON_TABLE('[[]]', '$[*]' COLUMNS (%s PATH '$[0]')) report "+
			"WHERE (SELECT 1 UNION ALL SELECT 2)", name, strings.Join(r.columns, " PATH '$[0]', "))
		if _, err := conns.Fetch(ctx, shards.MetadataStore, sql); err != nil {
			return fmt.Errorf("creating the view shoal.%s: %w", name, err)
		}
	}
	return nil
}

// Report returns the rows of a view in the catalog's database, each by its columns' names, and what was
// left out of them. All but jobs can be had without the home node.
func (e *Engine) Report(ctx context.Context, name string) (rows []map[string]any, gaps []string) {
	r, known := reports[name]
	var names []string
	var values [][]any
	warn := func(w sqlerr.Warning) { gaps = append(gaps, w.Message) }
	if known {
		names, values = r.names(), r.rows(e, ctx, warn)
	} else if name == "jobs" {
		names, values = e.recentJobs(ctx, warn)
	}
	rows = make([]map[string]any, len(values))
	for i, row := range values {
		rows[i] = map[string]any{}
		for j, value := range row {
			rows[i][names[j]] = value
		}
	}
	return rows, gaps
}

func (e *Engine) recentJobs(ctx context.Context, warn func(sqlerr.Warning)) (names []string, rows [][]any) {
	conns := e.surveys.NewConns()
	defer conns.Finish()
	result, err := conns.Fetch(ctx, shards.MetadataStore,
		"SELECT * FROM shoal.jobs ORDER BY ended_at IS NULL DESC, id DESC LIMIT 10")
	if err != nil {
		warn(warningOf(err))
		return nil, nil
	}
	for _, column := range result.Columns {
		names = append(names, column.Name)
	}
	for _, fields := range result.Rows {
		row := make([]any, len(fields))
		for i, field := range fields {
			row[i] = orNull(string(field))
		}
		rows = append(rows, row)
	}
	return names, rows
}

func warningOf(err error) sqlerr.Warning {
	failure := sqlerr.From(err)
	return sqlerr.Warning{Level: "Warning", Code: failure.Code, Message: failure.Message}
}
