package interpreter

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/exactjson"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// A variable stores a value as a column of its type would. So MySQL is asked what a type means, and what becomes of a
// value that does not fit as it is, through a temporary table of one column.

var scratchName = schema.Name{Database: schema.CatalogDatabase, Table: "variable"}

const (
	createScratch = "CREATE TEMPORARY TABLE shoal.variable "
	dropScratch   = "DROP TEMPORARY TABLE IF EXISTS shoal.variable"
)

// variable is a parameter, a local variable or a column of a trigger's new row.
type variable struct {
	value
	name string
	variableType
	// definition is the rest of the statement that creates its temporary table.
	definition string
}

// variableType is what MySQL makes of a type.
type variableType struct {
	// column is nil if the variable takes the type of its value.
	column *schema.Column
	// shown is the column in a result. It and declared are not set for a column of a trigger's row.
	shown    wire.Column
	declared declaredType
}

// declaredType is a type as SQL, and the collation that applies unless that names one.
type declaredType struct{ sql, collation string }

func (t declaredType) definition(name string) string {
	return "(" + lex.QuoteName(name) + " " + t.sql + " NULL) ENGINE = InnoDB DEFAULT COLLATE " + t.collation
}

func (t declaredType) namesCollation() bool {
	var text lex.Text
	return text.Scan([]byte(t.sql), lex.Mode{}) == nil && text.Find(0, "COLLATE") >= 0
}

// declare returns a variable that is NULL.
func (in *Interpreter) declare(c *stmt.Context, name string, t declaredType) (variable, error) {
	known, ok := in.declaredTypes.Load(t)
	if !ok {
		err := withScratch(c, jobs.OwnSettings, t.definition("v"), func(conns *shards.Conns) error {
			table, err := catalog.Temporary(c.Ctx, conns, scratchName)
			if err != nil {
				return err
			}
			shown := conns.Run(c.Ctx, shards.SingleTables, shards.Statement{SQL: "SELECT v FROM shoal.variable"})[0]
			if shown.Err == nil {
				known, _ = in.declaredTypes.LoadOrStore(t, variableType{&table.Columns[0], shown.Columns[0], t})
			}
			return shown.Err
		})
		if sqlerr.Is(err, mysql.ER_PARSE_ERROR) {
			err = sqlerr.Unsupported("a variable of the type %s in a stored program", t.sql)
		}
		if err != nil {
			return variable{}, err
		}
	}
	typed := known.(variableType)
	return variable{value{Value: types.NullValue(typed.column.Type)}, name, typed, t.definition(name)}, nil
}

// withScratch calls f with connections outside the client's transaction, on which the temporary table exists.
func withScratch(c *stmt.Context, settings *shards.Settings, definition string, f func(*shards.Conns) error) error {
	conns := c.Aside.NewConns()
	defer conns.Finish()
	conns.Use(settings)
	run := func(ctx context.Context, sql string) error {
		return conns.Run(ctx, shards.SingleTables, shards.Statement{SQL: sql, Scratch: true})[0].Err
	}
	defer func() {
		if run(context.WithoutCancel(c.Ctx), dropScratch) != nil {
			conns.MarkDirty(shards.SingleTables)
		}
	}()
	if err := run(c.Ctx, createScratch+definition); err != nil {
		return err
	}
	return f(conns)
}

// variableAt returns the variable of a place that is no user variable.
func (f *frame) variableAt(p routine.Place) (*variable, error) {
	if p.Variable != nil {
		return &f.variables[p.Variable.Slot], nil
	}
	return f.rows.column(p)
}

// assign gives a place a value. That for a user variable must have been evaluated [asText].
func (f *frame) assign(to routine.Place, v value) error {
	if to.User != "" {
		f.c.Vars.SetUser(to.User, v.Value)
		return nil
	}
	target, err := f.variableAt(to)
	if err == nil {
		err = f.mayUse(to, true)
	}
	if err != nil {
		return err
	}
	if to.Column != "" {
		f.rows.markAssigned(to)
	}
	return f.store(target, v)
}

// store converts a value under the frame's settings. As in MySQL, a failure leaves the variable NULL.
func (f *frame) store(target *variable, v value) error {
	if target.column == nil {
		target.value = v
		return nil
	}
	if fitted, fits := fit(target.column, v); fits {
		target.value = value{Value: fitted}
		return nil
	}
	target.value = value{Value: types.NullValue(target.column.Type)}
	literal, err := v.literalFor(target.column)
	if err != nil {
		return err
	}
	relay := f.settings().Relay
	settings := jobs.OwnSettings.WithVariables(map[string]string{
		"sql_mode": relay.Variable("sql_mode"), "time_zone": relay.Variable("time_zone"),
	})
	return withScratch(f.c, settings, target.definition, func(conns *shards.Conns) error {
		ctx, as := f.context(), target.column.Type
		inserted := conns.Run(ctx, shards.SingleTables, shards.Statement{
			SQL: "INSERT INTO shoal.variable VALUES (" + literal + ")", Scratch: true, Warnings: shards.FetchWarnings,
		})[0]
		f.conditions.AddAll(inserted.Warnings, int(inserted.OK.Warnings))
		if inserted.Err != nil {
			return inserted.Err
		}
		operand := lex.QuoteName(target.name)
		if as.Kind == types.Timestamp {
			as.Kind = types.DateTime // a variable is read only in the session's own time zone
		} else if as.Collation.Foreign() {
			as.Collation, operand = types.Utf8mb4Default, "CONVERT("+operand+" USING utf8mb4)"
		}
		read := conns.Run(ctx, shards.SingleTables, shards.Statement{
			SQL: fmt.Sprintf("SELECT /*+ SET_VAR(%s) */ %s FROM shoal.variable", exactjson.Depth, as.ExactSQL(operand)),
		})[0]
		if read.Err != nil {
			return read.Err
		}
		stored, err := storedValue(as, read.Rows[0][0])
		stored.Type = target.column.Type
		target.value = stored
		return err
	})
}
