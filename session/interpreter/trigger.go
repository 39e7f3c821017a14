package interpreter

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// triggers are those of one table in one statement. It implements [dml.Triggers].
type triggers struct {
	*Interpreter
	c     *stmt.Context
	table *schema.Table
	all   []*programs.Definition
}

// Triggers implements [stmt.Interpreter].
func (in *Interpreter) Triggers(c *stmt.Context, table *schema.Table) (dml.Triggers, error) {
	all, err := in.Programs.Triggers(c.Ctx, table.Name)
	return &triggers{in, c, table, all}, err
}

func (t *triggers) Has(event dml.TriggerEvent) bool {
	return slices.ContainsFunc(t.all, func(d *programs.Definition) bool { return firesAt(d, event) })
}

func firesAt(d *programs.Definition, event dml.TriggerEvent) bool {
	return d.Timing+" "+d.Verb == string(event)
}

func (t *triggers) Fire(ctx context.Context, event dml.TriggerEvent, before, after [][]byte) (map[int]string, error) {
	c := t.c.Copy()
	c.Ctx = ctx
	defer c.AsClient()
	rows := &triggerRows{table: t.table, before: before, after: after, read: map[rowColumn]*variable{}}
	for _, d := range t.all {
		if !firesAt(d, event) {
			continue
		}
		f, err := t.subStatementFrame(c, d, c.Account, c.Catalog.Snapshot().Fold(t.table.Name))
		if err == nil {
			err = t.checkDefiner(f)
		}
		if err == nil {
			f.rows = rows
			err = f.runInStatement()
		}
		if err != nil {
			return nil, err
		}
	}
	return rows.assignments()
}

func (t *triggers) checkDefiner(f *frame) error {
	rights, err := f.c.Directory.Rights(f.account)
	if err != nil {
		return err
	}
	if has, err := rights.Has(f.c.Ctx, "TRIGGER", t.table.Name); has || err != nil {
		return err
	}
	return sqlerr.New(mysql.ER_TABLEACCESS_DENIED_ERROR, "TRIGGER command denied to user %s for table '%s'",
		f.account, t.table.Table)
}

// mayUse returns an error unless a trigger's definer may read or assign a column of OLD or NEW. It accepts any place.
func (f *frame) mayUse(p routine.Place, assigns bool) error {
	if p.Column == "" {
		return nil
	}
	table, column := jobs.Quote(f.rows.table.Name), lex.QuoteName(p.Column)
	verb, sql := "SELECT", "SELECT "+column+" FROM "+table
	if assigns {
		verb, sql = "UPDATE", "UPDATE "+table+" SET "+column+" = DEFAULT"
	}
	err := f.mayRun(sql)
	if sqlerr.Is(err, mysql.ER_TABLEACCESS_DENIED_ERROR) || sqlerr.Is(err, mysql.ER_COLUMNACCESS_DENIED_ERROR) {
		return sqlerr.New(mysql.ER_COLUMNACCESS_DENIED_ERROR,
			"%s command denied to user %s for column '%s' in table '%s'", verb, f.account, p.Column, f.rows.table.Table)
	}
	return err
}

// triggerRows is OLD and NEW, as the fields of a stored row.
type triggerRows struct {
	table         *schema.Table
	before, after [][]byte
	// read has the columns that have been used so far, and assigned those of NEW that have been set.
	read     map[rowColumn]*variable
	assigned []int
}

type rowColumn struct {
	old     bool
	ordinal int
}

func (r *triggerRows) column(p routine.Place) (*variable, error) {
	at, fields, row := rowColumn{p.Old, r.table.Column(p.Column)}, r.after, "NEW"
	if p.Old {
		fields, row = r.before, "OLD"
	}
	if at.ordinal < 0 || fields == nil {
		return nil, sqlerr.New(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%s' in '%s'", p.Column, row)
	}
	if r.read[at] == nil {
		column := &r.table.Columns[at.ordinal]
		v, err := storedValue(column.Type, fields[at.ordinal])
		if err != nil {
			return nil, err
		}
		definition := fmt.Sprintf("ENGINE = InnoDB SELECT %s FROM %s LIMIT 0", lex.QuoteName(column.Name),
			jobs.Quote(r.table.Name))
		r.read[at] = &variable{v, column.Name, variableType{column: column}, definition}
	}
	return r.read[at], nil
}

func (r *triggerRows) markAssigned(p routine.Place) {
	r.assigned = append(r.assigned, r.table.Column(p.Column))
}

// assignments returns SQL for the value of each column that has been set.
func (r *triggerRows) assignments() (_ map[int]string, err error) {
	literals := make(map[int]string, len(r.assigned))
	for _, ordinal := range r.assigned {
		v := r.read[rowColumn{ordinal: ordinal}]
		literals[ordinal], err = v.literalFor(v.column)
		if err != nil {
			return nil, err
		}
	}
	return literals, nil
}
