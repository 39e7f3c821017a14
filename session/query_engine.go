package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/physical"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/vexec"
)

// A run within these bounds gains nothing from a goroutine for each node.
const (
	smallRows = 1024
	smallTime = 50 * time.Millisecond
)

// frequentRuns is the number of small runs in a row that repays preparing a fragment on each connection.
const frequentRuns = 16

// compute answers a SELECT or DO through the engine.
func (s *Session) compute(ctx context.Context, p *plan, text *lex.Text, out *wire.Client) error {
	planned, columns, err := s.complete(ctx, p, text, nil)
	switch {
	case err != nil:
		return err
	case text.Is(0, "DO"):
		if err := s.run(ctx, p, planned, text, func(*vexec.Batch) error { return nil }); err != nil {
			return err
		}
		return s.replyOK(out, wire.OK{})
	case len(p.traits.Into) > 0:
		return s.selectInto(ctx, p, planned, text, out)
	}
	result := s.newResult(out, columns, p.bound)
	skipped, err := s.runInto(ctx, p, planned, text, result)
	// A node has finished an index since the statement's own snapshot was taken.
	for sqlerr.Is(err, mysql.ER_TABLE_DEF_CHANGED) && !result.started && !s.tx.Open() && !p.traits.Assigns &&
		!p.traits.Locks {
		skipped, err = s.runInto(ctx, p, planned, text, result)
	}
	if err != nil {
		return err
	}
	return result.end(skipped)
}

func (s *Session) execution(p *plan, planned *physical.Plan, text *lex.Text, env vexec.Env) (*vexec.Execution, error) {
	env.Source, env.Snapshot = rowSource{s.conns}, p.snapshot
	env.Settings, env.Client, env.Warn = &s.state.functions, s, s.warn
	env.Param, env.BatchSize = s.parameters(text), s.engine.Tuning.BatchSize
	if p.traits.Assigns {
		env.BatchSize = 1
	}
	runs := p.smallRuns.Load()
	if s.engine.Tuning.Small {
		runs = frequentRuns
	}
	env.Budget, env.Small, env.Frequent = s.budget(), runs > 0, runs >= frequentRuns
	s.conns.Use(s.state.engine)
	return vexec.New(planned, env)
}

func (s *Session) run(
	ctx context.Context, p *plan, planned *physical.Plan, text *lex.Text, emit func(*vexec.Batch) error,
) error {
	x, err := s.execution(p, planned, text, vexec.Env{})
	if err != nil {
		return err
	}
	return s.runAndWarn(ctx, p, text, x, emit)
}

// runInto sends the rows to the client, and returns the number that the statement's OFFSET skipped.
func (s *Session) runInto(
	ctx context.Context, p *plan, planned *physical.Plan, text *lex.Text, r *result,
) (uint64, error) {
	x, err := s.execution(p, planned, text,
		vexec.Env{Verbatim: s.state.results != 0 && s.state.results.Charset() == "utf8mb4"})
	if err != nil {
		return 0, err
	}
	r.verbatim = x.Verbatim
	err = s.runAndWarn(ctx, p, text, x, r.write)
	return x.Skipped(), err
}

func (s *Session) runAndWarn(
	ctx context.Context, p *plan, text *lex.Text, x *vexec.Execution, emit func(*vexec.Batch) error,
) error {
	notices := slices.Clone(s.diagnostics.list)
	err := s.runExecution(ctx, p, x, emit)
	if err == nil {
		s.settleWarnings(ctx, p, text, notices)
	}
	return err
}

func (s *Session) runExecution(ctx context.Context, p *plan, x *vexec.Execution, emit func(*vexec.Batch) error) error {
	if p.bound.CallsStored { // which may write
		if _, err := s.hold(ctx, mdl.Write); err != nil {
			return err
		}
		defer s.conns.MarkWritten(shards.SingleTables)
	}
	var err error
	x.Located, err = s.beforeRead(ctx, p, x.Param)
	if err != nil {
		return err
	}
	// Killed, a statement without tables still answers, as MySQL's SELECT BENCHMARK(...) does.
	killed := func() error {
		if len(p.targets) > 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return nil
	}
	begun := time.Now()
	defer func() {
		if x.Pulled() > smallRows || time.Since(begun) > smallTime {
			p.smallRuns.Store(0)
		} else if p.smallRuns.Load() < frequentRuns {
			p.smallRuns.Add(1)
		}
	}()
	err = x.Run(ctx, func(b *vexec.Batch) error {
		if err := killed(); err != nil {
			return err
		}
		return emit(b)
	})
	return cmp.Or(err, s.tx.ReleaseBarrier(), killed())
}

// onlyRow returns the row of a query, which is nil if it has none, and the number of rows found.
func (s *Session) onlyRow(
	ctx context.Context, p *plan, planned *physical.Plan, text *lex.Text,
) (row []types.Value, found uint64, err error) {
	window := vexec.Counter{Offset: p.bound.Offset, Count: p.bound.Count}
	err = s.run(ctx, p, planned, text, func(all *vexec.Batch) error {
		found += uint64(len(all.Rows))
		b := window.Take(all)
		if len(b.Rows) == 0 {
			return nil
		}
		more := row != nil || len(b.Rows) > 1
		for i := len(row); i < len(b.Cols); i++ {
			row = append(row, b.Cols[i].Value(b.Rows[0]))
		}
		if more {
			return sqlerr.New(mysql.ER_TOO_MANY_ROWS, "Result consisted of more than one row")
		}
		return nil
	})
	return row, found, err
}

func (s *Session) selectInto(
	ctx context.Context, p *plan, planned *physical.Plan, text *lex.Text, out *wire.Client,
) error {
	if len(p.traits.Into) != len(planned.Cols) {
		return sqlerr.New(mysql.ER_WRONG_NUMBER_OF_COLUMNS_IN_SELECT,
			"The used SELECT statements have a different number of columns")
	}
	row, found, err := s.onlyRow(ctx, p, planned, text)
	for i, value := range row {
		s.SetUserVariable(p.traits.Into[i], value)
	}
	if err != nil {
		return err
	}
	ok := wire.OK{AffectedRows: 1}
	s.foundRows = found
	if row == nil {
		ok.AffectedRows = 0
		s.warn(sqlerr.Warning{
			Level: "Warning", Code: mysql.ER_SP_FETCH_NO_DATA,
			Message: "No data - zero rows fetched, selected, or processed",
		})
	}
	return s.replyOK(out, ok)
}

// evaluate runs a SELECT of one row through the engine.
func (s *Session) evaluate(ctx context.Context, sql []byte) ([]types.Value, error) {
	text := new(lex.Text)
	if err := text.Scan(sql, s.state.mode); err != nil {
		return nil, err
	}
	defer s.conns.Use(s.state.relay)
	p, err := s.enginePlan(ctx, text, func(*plan) {})
	if err != nil {
		return nil, err
	}
	planned, _, err := s.complete(ctx, p, text, nil)
	if err != nil {
		return nil, err
	}
	row, _, err := s.onlyRow(ctx, p, planned, text)
	return row, err
}
