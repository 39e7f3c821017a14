package dml

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// scratchName is the scratch table's name, and scratchRow that of the column that numbers its rows.
const scratchName, scratchRow = "shoal_bench", "shoal_row"

// scratchTable is a temporary table in which MySQL computes rows for Shoal. It has a table's columns, with their types,
// defaults and expressions, but none of its keys and constraints. It is on the node of the single tables, because the
// client's expressions may read those or call stored functions.
type scratchTable struct {
	*tableWriter
	// newRows lets the AUTO_INCREMENT column be NULL, for an id that is to be generated.
	newRows       bool
	created, used bool
}

// definitionVariables are those under which a table's definition is printed and read back.
var definitionVariables = map[string]string{
	"character_set_client":  "'utf8mb4'",
	"character_set_results": "'utf8mb4'",
	"collation_connection":  "'utf8mb4_0900_ai_ci'",
	"sql_mode":              "'ALLOW_INVALID_DATES'",
	"sql_quote_show_create": "",

	"show_gipk_in_create_table_and_information_schema": "",
}

func (s *scratchTable) sqlName() string { return s.text.Quote(s.table.Database) + "." + scratchName }

// clear creates or empties the table.
func (s *scratchTable) clear(ctx context.Context) (err error) {
	if !s.created {
		err = s.create(ctx)
	} else if s.used {
		_, err = s.exec(ctx, shards.SingleTables, "DELETE"+s.hint()+" FROM "+s.sqlName())
	}
	s.used = true
	return err
}

func (s *scratchTable) create(ctx context.Context) error {
	s.Conns.Use(s.Settings().WithVariables(definitionVariables))
	defer s.Conns.Use(s.Settings())
	database := lex.QuoteName(s.table.Database)
	shown, err := s.fetch(ctx, shards.MetadataStore, "SHOW CREATE TABLE "+database+"."+lex.QuoteName(s.table.Table))
	if err != nil {
		return err
	}
	definition, err := syntax.Scan(string(shown[0][1]), "", lex.Mode{Version: s.text.Mode.Version})
	if err != nil {
		return err
	}
	items, end, err := definition.List(definition.Find(0, "("))
	if err != nil {
		return err
	}
	items = items[:len(s.table.Columns)]
	if err := s.checkTimestampDefaults(definition, items); err != nil {
		return err
	}
	edits := rewrite.New(definition.Text)
	for _, item := range items {
		at := definition.Find(item.From, "AUTO_INCREMENT")
		if !item.Contains(at) {
			continue
		}
		cut := lex.At(at)
		if s.newRows {
			cut.From = definition.Find(item.From, "NOT", "NULL")
		}
		edits.Delete(cut)
	}
	columns := joined(items, ", ", edits.Span)
	options := " ENGINE = InnoDB"
	for _, option := range []string{"CHARSET", "COLLATE"} {
		if at := definition.Find(end, option, "="); at >= 0 {
			options += " " + definition.Source(lex.Span{From: at, To: at + 3})
		}
	}
	s.created = true
	sql := fmt.Sprintf("CREATE TEMPORARY TABLE %s.%s (%s, %s BIGINT AUTO_INCREMENT INVISIBLE PRIMARY KEY)%s",
		database, scratchName, columns, scratchRow, options)
	_, err = s.exec(ctx, shards.SingleTables, sql)
	return err
}

// checkTimestampDefaults refuses a column to which a node would add a default and ON UPDATE in the scratch table. The
// setting that causes this cannot be changed within a transaction.
func (s *scratchTable) checkTimestampDefaults(definition syntax.Input, columns []lex.Span) error {
	if s.Settings().Variable("explicit_defaults_for_timestamp") != "0" {
		return nil
	}
	for i, column := range s.table.Columns {
		hasDefault := columns[i].Contains(definition.Find(columns[i].From, "DEFAULT"))
		if column.Type.Kind == types.Timestamp && column.NotNull && !column.Generated && !hasDefault {
			return sqlerr.Unsupported("this write with explicit_defaults_for_timestamp off, "+
				"to a table whose TIMESTAMP column %s has no default", column.Name)
		}
	}
	return nil
}

func (s *scratchTable) drop(ctx context.Context) {
	if s.created {
		// If this fails, the connection is broken and the table has gone with it.
		_, _ = s.exec(context.WithoutCancel(ctx), shards.SingleTables, "DROP TEMPORARY TABLE IF EXISTS "+s.sqlName())
	}
	s.created, s.used = false, false
}

// load replaces the scratch table's rows with these, numbered from 1.
func (s *scratchTable) load(ctx context.Context, rows []image) error {
	if err := s.checkStorable(rows); err != nil {
		return err
	}
	if err := s.clear(ctx); err != nil {
		return err
	}
	columns, number := s.storedColumns(), 0
	for _, run := range batches(rows, batchRows, itself) {
		values := joined(run, "),(", func(row image) string {
			number++
			return fmt.Sprint(number, ",", s.literals(row, columns))
		})
		sql := fmt.Sprintf("INSERT%s INTO %s (%s, %s) VALUES (%s)",
			s.hint(), s.sqlName(), scratchRow, s.names(columns), values)
		if _, err := s.exec(ctx, shards.SingleTables, sql); err != nil {
			return err
		}
	}
	return nil
}

// compute runs a statement that has the client's expressions in it. Its warnings and its error go to the client, so
// they are given the name of the client's table and these row numbers.
func (s *scratchTable) compute(ctx context.Context, sql string, rows rowNumbers) (warningList, error) {
	r, err := s.exec(ctx, shards.SingleTables, sql)
	return s.warningList(r, rows), rows.translateError(reworded(err, s.renamed))
}

func (s *scratchTable) warningList(r reply, rows rowNumbers) warningList {
	for i := range r.warnings {
		r.warnings[i].Message = s.renamed(r.warnings[i].Message)
	}
	return r.warningList(rows)
}

func (s *scratchTable) renamed(message string) string {
	return strings.ReplaceAll(message, scratchName, s.table.Table)
}

// withoutView ends each query of a scratch table. A plain read would give the client's transaction its snapshot.
const withoutView = " FOR UPDATE"

// read returns the given number of rows, which must be all that the scratch table has.
func (s *scratchTable) read(ctx context.Context, count int) ([]image, error) {
	sql := "SELECT" + s.hint() + " " + s.outputs() + " FROM " + s.sqlName() + " ORDER BY " + scratchRow + withoutView
	rows, err := s.fetch(ctx, shards.SingleTables, sql)
	if err == nil && len(rows) != count {
		err = errMiscounted
	}
	return rows, cmp.Or(err, s.checkStorable(rows))
}

// change runs a statement on copies of the rows, and returns how they changed.
func (s *scratchTable) change(
	ctx context.Context, rows []image, sql string, numbers rowNumbers,
) ([]rowChange, warningList, error) {
	if err := s.load(ctx, rows); err != nil {
		return nil, warningList{}, err
	}
	warnings, err := s.compute(ctx, sql, numbers)
	if err != nil {
		return nil, warnings, err
	}
	computed, err := s.read(ctx, len(rows))
	changes, id := make([]rowChange, len(computed)), autoIncrement(s.table)
	for i, after := range computed {
		changes[i] = rowChange{rows[i], after}
		if id >= 0 && after[id] == nil {
			err = sqlerr.New(mysql.ER_BAD_NULL_ERROR, "Column '%s' cannot be null", s.table.Columns[id].Name)
		}
	}
	return changes, warnings, err
}

var errMiscounted = sqlerr.New(mysql.ER_UNKNOWN_ERROR,
	"A node found another number of rows in the data than Shoal did, so none was written")

// page returns a batch of the rows after the one of a given number, and the last one's number.
func (s *scratchTable) page(ctx context.Context, after string) (rows []image, last string, err error) {
	from := " FROM " + s.sqlName() + " WHERE " + scratchRow + " > " + after
	size := joined(s.storedColumns(), " + ", func(column int) string {
		return "IFNULL(LENGTH(" + s.name(column) + "), 0)"
	})
	sizes, err := s.fetch(ctx, shards.SingleTables,
		fmt.Sprintf("SELECT%s CAST(%s AS BINARY), CAST(%s AS BINARY)%s ORDER BY %[2]s LIMIT %[5]d"+withoutView,
			s.hint(), scratchRow, size, from, batchRows))
	if err != nil || len(sizes) == 0 {
		return nil, "", cmp.Or(err, error(errMiscounted))
	}
	for i, total := 0, uint64(0); i < len(sizes) && total < batchBytes; i++ {
		var bytes uint64
		if err := shards.Row(sizes[i]).Scan(&last, &bytes); err != nil {
			return nil, "", err
		}
		total += bytes
	}
	from += " AND " + scratchRow + " <= " + last
	sql := "SELECT" + s.hint() + " " + s.outputs() + from + " ORDER BY " + scratchRow + withoutView
	rows, err = s.fetch(ctx, shards.SingleTables, sql)
	return rows, last, cmp.Or(err, s.checkStorable(rows))
}
