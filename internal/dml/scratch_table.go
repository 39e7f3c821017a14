package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// scratchRow is the column that numbers the rows of a scratch table.
const scratchRow = "shoal_row"

// scratchForm says which of its table's columns a scratch table lets be NULL.
type scratchForm uint8

const (
	asStored scratchForm = iota
	// withoutID lets the AUTO_INCREMENT column be NULL, for an id that is to be generated.
	withoutID
	// nullable lets every column be NULL, for a BEFORE trigger to fill in.
	nullable
	scratchForms
)

// scratchTable is a temporary table in which MySQL computes rows for Shoal. It has a table's columns, with their types,
// defaults and expressions, but none of its keys and constraints. It is on the node of the single tables, because the
// client's expressions may read those or call stored functions.
type scratchTable struct {
	*tableWriter
	form    scratchForm
	created bool
	// purpose tells the table from another of the same form and statement.
	purpose string
	// defaulted lists the columns that the statement sets to DEFAULT. Those stay NOT NULL in the nullable form, since
	// MySQL reports a missing default before it fires a trigger.
	defaulted []int
}

// byScratchRow returns an expression that has its own value for each of the scratch table's rows.
func byScratchRow[T any](table string, rows []T, value func(T) string) string {
	if first := value(rows[0]); !slices.ContainsFunc(rows, func(row T) bool { return value(row) != first }) {
		return first
	}
	branch := func(i int) string { return fmt.Sprintf(" WHEN %d THEN %s", i+1, value(rows[i])) }
	return "CASE " + table + "." + scratchRow + joined(consecutive(0, len(rows)), "", branch) + " END"
}

// alias differs between the scratch tables that can exist at one time.
func (s *scratchTable) alias() string {
	return fmt.Sprintf("shoal_scratch_%d_%d%s", s.form, s.Depth, s.purpose)
}

func (s *scratchTable) sqlName() string { return s.Text.Quote(s.table.Database) + "." + s.alias() }

// emptied returns a round whose one step begins by creating or emptying the table.
func (s *scratchTable) emptied(ctx context.Context) (*round, error) {
	r := s.newRound()
	r.step(s.operator(computeRows), inParallel)
	if s.created {
		s.add(r, "DELETE"+s.hint()+" FROM "+s.sqlName())
		return r, nil
	}
	create, err := s.createStatement(ctx)
	s.add(r, "").statement, s.created = create, err == nil
	return r, err
}

func (s *scratchTable) add(r *round, sql string) *request {
	q := r.steps[0].add(schema.SingleOwner, sql)
	q.statement.Scratch = true
	return q
}

// clear creates or empties the table.
func (s *scratchTable) clear(ctx context.Context) error {
	r, err := s.emptied(ctx)
	if err != nil {
		return err
	}
	return r.run(ctx)
}

// drop is called when the statement ends, with its error.
func (s *scratchTable) drop(ctx context.Context, outcome error) {
	drop := shards.Statement{SQL: "DROP TEMPORARY TABLE IF EXISTS " + s.sqlName(), Scratch: true}
	switch {
	case !s.created:
	case outcome == nil:
		s.Conns.Tidy(shards.SingleTables, drop.SQL)
	case s.Conns.Run(context.WithoutCancel(ctx), shards.SingleTables, drop)[0].Err != nil:
		s.Conns.MarkDirty(shards.SingleTables)
	}
	s.created = false
}

// compute runs a statement that has the client's expressions in it, on copies of some rows, which are numbered from 1.
// It returns all rows that the table then has, of which there must be as many as numbers. The warnings and the error go
// to the client, so they are given the name of the client's table and those numbers.
func (s *scratchTable) compute(
	ctx context.Context, copied []image, sql string, numbers rowNumbers,
) ([]image, warningList, error) {
	if err := s.checkStorable(copied); err != nil {
		return nil, warningList{}, err
	}
	r, err := s.emptied(ctx)
	if err != nil {
		return nil, warningList{}, err
	}
	columns, number := s.table.StoredColumns(), 0
	for _, run := range batches(copied, batchRows, itself) {
		values := joined(run, "),(", func(row image) string {
			number++
			return fmt.Sprint(number, ",", s.literals(row, columns))
		})
		s.add(r, fmt.Sprintf("INSERT%s INTO %s (%s, %s) VALUES (%s)",
			s.hint(), s.sqlName(), scratchRow, s.names(columns), values))
	}
	computing := s.add(r, sql)
	computing.statement.Warnings, computing.statement.Scratch = shards.FetchWarnings, !s.CallsFunction
	computing.reword = func(err error) error { return numbers.translateError(reworded(err, s.renamed)) }
	reading := s.add(r, "SELECT"+s.hint()+" "+s.outputs()+" FROM "+s.sqlName()+" ORDER BY "+scratchRow+withoutView)
	if err := r.run(ctx); err != nil {
		return nil, warningList{}, err
	}
	rows := reading.rows()
	if len(rows) != len(numbers) {
		return nil, warningList{}, errMiscounted
	}
	return rows, s.warningsOf(computing.reply, numbers), s.checkStorable(rows)
}

// updateSQL returns the statement that makes some assignments in each row.
func (s *scratchTable) updateSQL(assignments string, ignore bool) string {
	sql := "UPDATE" + clientHint(s.Text, "sql_safe_updates=0")
	if ignore {
		sql += " IGNORE"
	}
	return sql + " " + s.sqlName() + " SET " + assignments + " ORDER BY " + scratchRow
}

// change is like compute for a statement that changes the copies, and returns how it did.
func (s *scratchTable) change(
	ctx context.Context, rows []image, sql string, numbers rowNumbers,
) ([]rowChange, warningList, error) {
	computed, warnings, err := s.compute(ctx, rows, sql, numbers)
	changes, id := make([]rowChange, len(computed)), autoIncrement(s.table)
	for i, after := range computed {
		changes[i] = rowChange{rows[i], after}
		if id >= 0 && after[id] == nil && s.form != nullable {
			err = sqlerr.New(mysql.ER_BAD_NULL_ERROR, "Column '%s' cannot be null", s.table.Columns[id].Name)
		}
	}
	return changes, warnings, err
}

func (s *scratchTable) warningsOf(reply shards.Reply, rows rowNumbers) warningList {
	for i := range reply.Warnings {
		reply.Warnings[i].Message = s.renamed(reply.Warnings[i].Message)
	}
	return warningsOf(reply, rows)
}

func (s *scratchTable) renamed(message string) string {
	return strings.ReplaceAll(message, s.alias(), s.table.Table)
}

// withoutView ends each query of a scratch table. A plain read would give the client's transaction its snapshot.
const withoutView = " FOR UPDATE"

var errMiscounted = sqlerr.New(mysql.ER_UNKNOWN_ERROR,
	"A node found another number of rows in the data than Shoal did, so none was written")

// page returns a batch of the rows after the one of a given number, and the last one's number.
func (s *scratchTable) page(ctx context.Context, after string) (rows []image, last string, err error) {
	from := " FROM " + s.sqlName() + " WHERE " + scratchRow + " > " + after
	size := joined(s.table.StoredColumns(), " + ", func(column int) string {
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
