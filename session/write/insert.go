package write

import (
	"cmp"
	"slices"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// insertion is an INSERT or REPLACE whose tables are locked.
type insertion struct {
	*writer
	insert *syntax.Insert
}

// beginInsert reads a statement as far as its table, and locks all that it names.
func (r *Runner) beginInsert(c *stmt.Context) (insertion, error) {
	c, err := inlineValues(c)
	if err != nil {
		return insertion{}, err
	}
	insert, err := syntax.ParseInsert(c.Input())
	if err != nil {
		return insertion{}, err
	}
	snapshot, err := lockWritten(c, insert.Target)
	if err != nil {
		return insertion{}, err
	}
	if defaults := clientDefaults(c, snapshot, insert.Target); defaults != nil {
		edits, err := spellInsertDefaults(insert, snapshot.Table(insert.Target), defaults)
		if err != nil {
			return insertion{}, cmp.Or(c.AsClient().Validate(c.Ctx, c.Text.SQL), err)
		}
		c, err = withEdits(c, edits)
		if err == nil {
			insert, err = syntax.ParseInsert(c.Input())
		}
		if err != nil {
			return insertion{}, err
		}
	}
	if sources := insert.Sources(); len(sources) > 0 {
		isNoTable := func(name schema.Name) bool { return snapshot.Table(name) == nil }
		snapshot, err = c.Lock(mdl.Read, slices.DeleteFunc(sources, isNoTable)...)
		if err != nil {
			return insertion{}, err
		}
	}
	return insertion{r.newWriter(c, snapshot), insert}, nil
}

// Insert answers INSERT and REPLACE.
func (r *Runner) Insert(c *stmt.Context) error {
	in, err := r.beginInsert(c)
	if err != nil {
		return err
	}
	single, err := in.IsForSingleTables(in.insert)
	if err != nil {
		return err
	}
	if single {
		return in.relayToSingleTables()
	}
	return in.reply(func() (dml.Result, error) { return in.Insert(c.Ctx, in.insert) })
}

// InsertResult runs an INSERT or REPLACE that is part of another statement, and returns its result without replying.
func (r *Runner) InsertResult(c *stmt.Context) (dml.Result, error) {
	defer c.AsClient() // the write may have stopped the clock
	in, err := r.beginInsert(c)
	if err != nil {
		return dml.Result{}, err
	}
	single, err := in.IsForSingleTables(in.insert)
	if err != nil {
		return dml.Result{}, err
	}
	return in.run(func() (dml.Result, error) {
		if single {
			return in.ExecOnSingleTables(c.Ctx, in.input.SQL)
		}
		return in.Insert(c.Ctx, in.insert)
	})
}

// PlanInsert says how an INSERT or REPLACE would run, and which nodes its rows would go to.
func (r *Runner) PlanInsert(c *stmt.Context) (Method, []int, error) {
	in, err := r.beginInsert(c)
	if err != nil {
		return "", nil, err
	}
	if err := in.Conns.Validate(c.Ctx, in.input.SQL); err != nil {
		return "", nil, err
	}
	if single, err := in.IsForSingleTables(in.insert); single || err != nil {
		return Relayed, []int{schema.SingleOwner}, err
	}
	nodes, err := in.Destinations(c.Ctx, in.insert)
	return Repeated, nodes, err
}
