package dml

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// benchTable is the bench's name, and benchRow that of the column that numbers its rows.
const benchTable, benchRow = "shoal_bench", "shoal_row"

// bench is a temporary table on the home node in which MySQL computes rows for Shoal. It has a table's
// columns, with their types, defaults and expressions, but none of its keys and constraints.
type bench struct {
	*layout
	// newRows lets the AUTO_INCREMENT column be NULL, for an id that is to be generated.
	newRows       bool
	created, used bool
}

// definitionVariables are those under which a table's definition is printed and read back.
var definitionVariables = map[string]string{
	"character_set_client": "'utf8mb4'", "character_set_results": "'utf8mb4'",
	"collation_connection": "'utf8mb4_0900_ai_ci'",
	"sql_mode":             "'ALLOW_INVALID_DATES'", "sql_quote_show_create": "",
}

func (b *bench) benchName() string { return b.text.Quote(b.table.Database) + "." + benchTable }

// clear leaves the bench there and empty.
func (b *bench) clear(ctx context.Context) (err error) {
	if !b.created {
		err = b.create(ctx)
	} else if b.used {
		_, err = b.exec(ctx, shards.Validator, "DELETE"+b.hint()+" FROM "+b.benchName())
	}
	b.used = true
	return err
}

func (b *bench) create(ctx context.Context) error {
	b.Conns.Use(b.Settings().WithVariables(definitionVariables))
	defer b.Conns.Use(b.Settings())
	database := lex.QuoteName(b.table.Database)
	shown, err := b.fetch(ctx, shards.Validator, "SHOW CREATE TABLE "+database+"."+lex.QuoteName(b.table.Table))
	if err != nil {
		return err
	}
	definition, err := syntax.Scan(string(shown[0][1]), "", lex.Mode{Version: b.text.Mode.Version})
	if err != nil {
		return err
	}
	items, end, err := definition.List(definition.Find(0, "("))
	if err != nil {
		return err
	}
	columns := joined(items[:len(b.table.Columns)], ", ", func(item lex.Span) string {
		at := definition.Find(item.From, "AUTO_INCREMENT")
		if at < 0 || at >= item.To {
			return definition.Source(item)
		}
		cut := lex.Span{From: at, To: at + 1}
		if b.newRows {
			cut.From = definition.Find(item.From, "NOT", "NULL")
		}
		return rewrite.New(definition.Text, rewrite.Edit{Span: cut}).Span(item)
	})
	options := " ENGINE = InnoDB"
	for _, option := range []string{"CHARSET", "COLLATE"} {
		if at := definition.Find(end, option, "="); at >= 0 {
			options += " " + definition.Source(lex.Span{From: at, To: at + 3})
		}
	}
	b.created = true
	_, err = b.exec(ctx, shards.Validator,
		fmt.Sprintf("CREATE TEMPORARY TABLE %s.%s (%s, %s BIGINT AUTO_INCREMENT INVISIBLE PRIMARY KEY)%s",
			database, benchTable, columns, benchRow, options))
	return err
}

func (b *bench) drop(ctx context.Context) {
	if b.created {
		// If this fails, the connection is broken and the table has gone with it.
		_, _ = b.exec(context.WithoutCancel(ctx), shards.Validator, "DROP TEMPORARY TABLE IF EXISTS "+b.benchName())
	}
	b.created, b.used = false, false
}

// load replaces the bench's rows with these, numbered from 1.
func (b *bench) load(ctx context.Context, rows []image) error {
	if err := b.storable(rows); err != nil {
		return err
	}
	if err := b.clear(ctx); err != nil {
		return err
	}
	columns, number := b.storedColumns(), 0
	for _, run := range batches(rows, batchRows, itself) {
		values := joined(run, "),(", func(row image) string {
			number++
			return fmt.Sprint(number, ",", b.literals(row, columns))
		})
		if _, err := b.exec(ctx, shards.Validator,
			"INSERT"+b.hint()+" INTO "+b.benchName()+" ("+benchRow+", "+b.names(columns)+") VALUES ("+values+
				")"); err != nil {
			return err
		}
	}
	return nil
}

// compute runs a statement that has the client's expressions in it. Its warnings and its error are
// the client's, and speak of the table and of the rows by these numbers.
func (b *bench) compute(ctx context.Context, sql string, rows rowNumbers) (notes, error) {
	r, err := b.exec(ctx, shards.Validator, sql)
	return b.notes(r, rows), rows.translateError(reworded(err, b.renamed))
}

func (b *bench) notes(r reply, rows rowNumbers) notes {
	for i := range r.warnings {
		r.warnings[i].Message = b.renamed(r.warnings[i].Message)
	}
	return r.notes(rows)
}

func (b *bench) renamed(message string) string {
	return strings.ReplaceAll(message, benchTable, b.table.Table)
}

// read returns the given number of rows, which must be all that the bench has.
func (b *bench) read(ctx context.Context, count int) ([]image, error) {
	rows, err := b.fetch(ctx, shards.Validator, "SELECT"+b.hint()+" "+b.outputs()+" FROM "+b.benchName()+
		" ORDER BY "+benchRow)
	if err == nil && len(rows) != count {
		err = errMiscounted
	}
	return rows, cmp.Or(err, b.storable(rows))
}

// change returns what a statement, which the bench runs on copies of the rows, makes of them.
func (b *bench) change(ctx context.Context, rows []image, sql string, numbers rowNumbers) ([]rowChange, notes, error) {
	if err := b.load(ctx, rows); err != nil {
		return nil, notes{}, err
	}
	warnings, err := b.compute(ctx, sql, numbers)
	if err != nil {
		return nil, warnings, err
	}
	computed, err := b.read(ctx, len(rows))
	changes, id := make([]rowChange, len(computed)), autoIncrement(b.table)
	for i, after := range computed {
		changes[i] = (rowChange{rows[i], after})
		if id >= 0 && after[id] == nil {
			err = sqlerr.New(mysql.ER_BAD_NULL_ERROR, "Column '%s' cannot be null", b.table.Columns[id].Name)
		}
	}
	return changes, warnings, err
}

var errMiscounted = sqlerr.New(mysql.ER_UNKNOWN_ERROR,
	"A node found another number of rows in the data than Shoal did, so none was written")

// page returns a batch of the rows after the one of a given number, and the last one's number.
func (b *bench) page(ctx context.Context, after string) (rows []image, last string, err error) {
	from := " FROM " + b.benchName() + " WHERE " + benchRow + " > " + after
	size := joined(b.storedColumns(), " + ", func(column int) string {
		return "IFNULL(LENGTH(" + b.name(column) + "), 0)"
	})
	sizes, err := b.fetch(ctx, shards.Validator,
		fmt.Sprintf("SELECT%s CAST(%s AS BINARY), CAST(%s AS BINARY)%s ORDER BY %[2]s LIMIT %[5]d",
			b.hint(), benchRow, size, from, batchRows))
	if err != nil || len(sizes) == 0 {
		return nil, "", cmp.Or(err, error(errMiscounted))
	}
	for i, total := 0, uint64(0); i < len(sizes) && total < batchBytes; i++ {
		last, total = string(sizes[i][0]), total+positiveID(sizes[i][1])
	}
	rows, err = b.fetch(ctx, shards.Validator, "SELECT"+b.hint()+" "+b.outputs()+from+" AND "+benchRow+" <= "+last+
		" ORDER BY "+benchRow)
	return rows, last, cmp.Or(err, b.storable(rows))
}
