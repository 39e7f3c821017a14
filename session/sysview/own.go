package sysview

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// ownView is a view in the database shoal whose rows only the proxies know. The metadata store has a view of the same
// columns, so that it can check privileges and describe results.
type ownView struct {
	// columns holds names, each with its SQL type.
	columns []string
	// rows returns strings, numbers, booleans and nil. It warns of what it had to leave out.
	rows func(v *Views, ctx context.Context, warn func(sqlerr.Warning)) [][]any
}

var ownViews = map[string]ownView{
	"failovers":   {failoverColumns, (*Views).failoverRows},
	"servers":     {serverColumns, (*Views).serverRows},
	"log_readers": {readerColumns, (*Views).readerRows},
	"nodes":       {nodeColumns, (*Views).nodeRows},
	"proxies":     {proxyColumns, (*Views).proxyRows},
	"shards":      {shardColumns, (*Views).shardRows},
	"statements":  {statementColumns, (*Views).statementRows},
	"tables":      {tableColumns, (*Views).tableRows},
}

const (
	shortText = " VARCHAR(300) CHARACTER SET utf8mb4"
	nodeText  = " VARCHAR(2000) CHARACTER SET utf8mb4"
	longText  = " TEXT CHARACTER SET utf8mb4"
)

func (o ownView) names() (names []string) {
	for _, column := range o.columns {
		names = append(names, strings.Fields(column)[0])
	}
	return names
}

func (o ownView) query(rows [][]any) string {
	fields := make([][]*string, len(rows))
	for i, row := range rows {
		fields[i] = make([]*string, len(row))
		for j, value := range row {
			switch value {
			case nil:
			case true:
				fields[i][j] = new("1")
			case false:
				fields[i][j] = new("0")
			default:
				fields[i][j] = new(fmt.Sprint(value))
			}
		}
	}
	return "SELECT * FROM " + TableOf(o.columns, fields) + " report"
}

// Declare gives the metadata store the views that it lacks. Their subquery of two rows makes them fail rather than seem
// empty if they are read there, as by a stored program.
func (v *Views) Declare(ctx context.Context) error {
	const create = "CREATE OR REPLACE SQL SECURITY INVOKER VIEW shoal.`%s` AS " +
		"SELECT * FROM JSON_TABLE('[[]]', '$[*]' COLUMNS (%s PATH '$[0]')) report WHERE (SELECT 1 UNION ALL SELECT 2)"
	db := v.services.Catalog.NewStore()
	defer db.Close()
	for name, view := range ownViews {
		probe := fmt.Appendf(nil, "SELECT %s FROM shoal.`%s`", strings.Join(view.names(), ", "), name)
		if _, err := db.Conns().Describe(ctx, probe); err == nil {
			continue
		}
		if err := db.Exec(ctx, fmt.Sprintf(create, name, strings.Join(view.columns, " PATH '$[0]', "))); err != nil {
			return fmt.Errorf("creating the view shoal.%s: %w", name, err)
		}
	}
	return nil
}

// Read returns the rows of a view in the database shoal, each by its columns' names, and what was left out of them.
// All views but jobs can be read while the home node is down.
func (v *Views) Read(ctx context.Context, name string) (rows []map[string]any, gaps []string) {
	var names []string
	var values [][]any
	warn := func(w sqlerr.Warning) { gaps = append(gaps, w.Message) }
	if view, known := ownViews[name]; known {
		names, values = view.names(), view.rows(v, ctx, warn)
	} else if name == "jobs" {
		names, values = v.recentJobs(ctx, warn)
	}
	return ByName(names, values), gaps
}

// ByName returns each row as a map from its columns' names.
func ByName(names []string, values [][]any) []map[string]any {
	rows := make([]map[string]any, len(values))
	for i, row := range values {
		rows[i] = map[string]any{}
		for j, value := range row {
			rows[i][names[j]] = value
		}
	}
	return rows
}

func (v *Views) recentJobs(ctx context.Context, warn func(sqlerr.Warning)) (names []string, rows [][]any) {
	conns := v.surveys.NewConns()
	defer conns.Finish()
	result, err := conns.Fetch(ctx, shards.MetadataStore,
		"SELECT * FROM shoal.jobs ORDER BY ended_at IS NULL DESC, id DESC LIMIT 100")
	if err != nil {
		warn(sqlerr.From(err).AsWarning())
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
