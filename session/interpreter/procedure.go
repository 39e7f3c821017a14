package interpreter

import (
	"cmp"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/routine"
)

// Call answers a client's CALL, which has been authorized.
func (in *Interpreter) Call(c *stmt.Context) error {
	f, err := in.clientFrame(c)
	if err != nil {
		return err
	}
	defer c.Prepared.Suspend()() // the procedure may execute a prepared statement itself
	if err := f.call(f.program.Body.(*routine.Call)); err != nil {
		return err
	}
	return c.ReplyOK(okAfter(c.Vars.RowCount))
}

func okAfter(rowCount int64) wire.OK { return wire.OK{AffectedRows: uint64(max(rowCount, 0))} }

func (f *frame) nameOf(s *routine.Call) schema.Name {
	return schema.Name{Database: cmp.Or(s.Database, f.settings().Database()), Table: s.Name}
}

// nestedCall runs a CALL that is a statement of a program.
func (f *frame) nestedCall(s *routine.Call) error {
	name := f.nameOf(s)
	if name.Database == schema.CatalogDatabase {
		sql := routine.SQL{{Text: "CALL " + jobs.Quote(name) + "("}}
		for i, argument := range s.Arguments {
			sql = append(append(sql, routine.Piece{Text: strings.Repeat(",", min(i, 1))}), argument.Value...)
		}
		return f.statement(append(sql, routine.Piece{Text: ")"}))
	}
	err := f.mayExecute("CALL", name, len(s.Arguments))
	if err == nil {
		err = f.call(s)
	}
	f.c.Vars.RowCount = max(f.c.Vars.RowCount, 0)
	return err
}

// mayExecute returns an error unless the frame's account may call a routine. The verb is CALL, or DO for a function.
// The arguments are authorized when they are evaluated, and a user variable fits any parameter.
func (f *frame) mayExecute(verb string, name schema.Name, arguments int) error {
	list := strings.TrimSuffix(strings.Repeat("@a,", arguments), ",")
	return f.mayRun(verb + " " + jobs.Quote(name) + "(" + list + ")")
}

func (f *frame) call(s *routine.Call) error {
	callee, err := f.calleeOf(s)
	if err != nil {
		return err
	}
	for i, parameter := range callee.program.Parameters {
		if !parameter.In {
			continue
		}
		v, err := f.evaluate(s.Arguments[i].Value, callee.formFor(routine.Place{Variable: parameter}))
		if err == nil {
			err = f.escalate()
		}
		if err == nil {
			err = f.store(&callee.variables[parameter.Slot], v)
		}
		if err != nil {
			return err
		}
	}
	// The conditions of the arguments outlast the procedure's statements.
	if f.conditions.Counts().All > 0 {
		callee.conditions = new(vars.Diagnostics)
		callee.conditions.Clear(f.settings().MaxWarnings)
		defer func() { f.conditions.AddAll(callee.conditions.List(), int(callee.conditions.Counts().All)) }()
	}
	if err := callee.runBody(); err != nil {
		return err
	}
	return f.takeOutputs(s, callee)
}

// calleeOf checks a call, and returns the frame of its procedure.
func (f *frame) calleeOf(s *routine.Call) (*frame, error) {
	name := f.nameOf(s)
	d, err := f.Programs.Procedure(f.context(), name)
	switch {
	case name.Database == "":
		return nil, sqlerr.New(mysql.ER_NO_DB_ERROR, "No database selected")
	case err != nil:
		return nil, err
	case d == nil:
		return nil, sqlerr.New(mysql.ER_SP_DOES_NOT_EXIST, "PROCEDURE %s does not exist", name)
	}
	if err := f.checkRecursion(d); err != nil {
		return nil, err
	}
	invocation := &stmt.Invocation{Caller: f.invocation, Program: d}
	if f.invocation != nil {
		invocation.InStatement, invocation.InQuery = f.invocation.InStatement, f.invocation.InQuery
	}
	callee, err := f.newFrame(f.c, invocation, f.account)
	if err != nil {
		return nil, err
	}
	callee.conditions, callee.results = f.conditions, f.results
	if err := callee.checkEffects(); err != nil {
		return nil, err
	}
	parameters := callee.program.Parameters
	if len(parameters) != len(s.Arguments) {
		return nil, sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS,
			"Incorrect number of arguments for PROCEDURE %s; expected %d, got %d", d.Name, len(parameters),
			len(s.Arguments))
	}
	for i, parameter := range parameters {
		place := s.Arguments[i].Place
		if parameter.Out && !f.isAssignable(place) && (place != nil || !f.hasMarkers()) {
			return nil, sqlerr.New(mysql.ER_SP_NOT_VAR_ARG,
				"OUT or INOUT argument %d for routine %s is not a variable "+
					"or NEW pseudo-variable in BEFORE trigger", i+1, d.Name)
		}
	}
	return callee, nil
}

// checkEffects refuses a procedure that has a statement which its caller does not allow, even if that is not reached.
func (f *frame) checkEffects() error {
	refusing, _ := f.results.sink(f.invocation).(noResults)
	switch {
	case f.inStatement() && f.program.HasDynamicSQL:
		return sqlerr.New(mysql.ER_STMT_NOT_ALLOWED_IN_SF_OR_TRG,
			"Dynamic SQL is not allowed in stored function or trigger")
	case f.program.SendsRows && refusing.refusal != nil:
		return refusing.refusal
	case f.inStatement() && f.program.Commits:
		return sqlerr.New(mysql.ER_COMMIT_NOT_ALLOWED_IN_SF_OR_TRG,
			"Explicit or implicit commit is not allowed in stored function or trigger.")
	}
	return nil
}

func (f *frame) isAssignable(p *routine.Place) bool {
	return p != nil && (p.Column == "" || !p.Old && f.invocation.Program.Timing == "BEFORE")
}

// hasMarkers reports whether the frame is that of a CALL which a client executes with parameters. A node has then
// checked that only markers and variables stand for OUT parameters.
func (f *frame) hasMarkers() bool { return f.invocation == nil && f.c.Binary != nil }

func (f *frame) checkRecursion(d *programs.Definition) error {
	runs := depth(f.invocation, d)
	if runs == 0 {
		return nil
	}
	limit, err := f.evaluate(routine.SQL{{Text: "@@max_sp_recursion_depth"}}, asText)
	if err != nil || int64(runs) <= limit.Int {
		return err
	}
	return sqlerr.New(mysql.ER_SP_RECURSION_LIMIT, "Recursive limit %d (as set by the max_sp_recursion_depth "+
		"variable) was exceeded for routine %s", limit.Int, d.Name.Table)
}

// takeOutputs assigns the OUT parameters. Those for markers go to the client as one more result.
func (f *frame) takeOutputs(s *routine.Call, callee *frame) error {
	var forMarkers []byte
	for i, parameter := range callee.program.Parameters {
		switch v, place := &callee.variables[parameter.Slot], s.Arguments[i].Place; {
		case !parameter.Out:
		case place == nil:
			forMarkers = v.appendSQL(append(forMarkers, ", "...), routine.AsOperand, f.settings())
			forMarkers = append(forMarkers, " AS "+lex.QuoteName(parameter.Name)...)
		default:
			if err := f.assign(*place, v.value); err != nil {
				return err
			}
		}
	}
	if forMarkers == nil {
		return nil
	}
	defer func(rowCount int64) { f.c.Vars.RowCount = rowCount }(f.c.Vars.RowCount)
	f.results.status = mysql.SERVER_PS_OUT_PARAMS | mysql.SERVER_MORE_RESULTS_EXISTS
	return f.runSQL(append([]byte("SELECT"), forMarkers[1:]...), f.results.sink(callee.invocation))
}

// RunEvent runs the body of an event in a session of its own.
func (in *Interpreter) RunEvent(c *stmt.Context, d *programs.Definition) error {
	f, err := in.newFrame(c, &stmt.Invocation{Program: d}, c.Account)
	if err != nil {
		return err
	}
	return f.runBody()
}
