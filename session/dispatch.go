package session

import (
	"bytes"
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/temporary"
	"github.com/shoal-sql/shoal/session/txncontrol"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// dispatch finds a statement's handler, and runs it if the account may.
func (s *Session) dispatch(c *stmt.Context) error {
	text := c.Text
	if len(text.Tokens) == 0 {
		if len(bytes.Trim(text.SQL, "; \t\n\v\f\r")) == 0 {
			return sqlerr.New(mysql.ER_EMPTY_QUERY, "Query was empty")
		}
		return c.ReplyOK(wire.OK{}) // it is only a comment
	}
	h := s.engine.handlers.find(text)
	if h == nil {
		return c.Refuse(stmt.Name(text))
	}
	if form := c.Nodes.Dialect().UnsupportedStatement(text); form != "" {
		return c.Refuse(form)
	}
	if err := c.Txn.Lost(); err != nil && !txncontrol.EndsTransaction(text) && !stmt.ShowsDiagnostics(text) {
		return err
	}
	if limit := timeLimit(text, c.Settings); limit > 0 {
		ctx, cancel := context.WithTimeoutCause(c.Ctx, limit, errTimeLimit)
		defer cancel()
		c = c.Copy()
		c.Ctx = ctx
	}
	if c.IsNested {
		return s.authorizeAndExecute(c, h)
	}
	return s.executeAcrossFailovers(c, h)
}

// execute runs an authorized statement. It calls the handler, unless the statement needs what only the home node has.
func (s *Session) execute(c *stmt.Context, h stmt.Handler) (err error) {
	c.Clients.Count(&c.Client.Client, c.Text)
	if !c.IsNested {
		s.startMeasuring(c)
		c.Publish(c.Text.SQL, c.Settings)
		defer s.publishIdle()
	}
	if c.Pinned.IsPinned() {
		defer c.Pinned.DisconnectIfLost()
	}
	if c.Settings.AutoIsNull {
		c, err = withAutoIsNull(c)
		if err != nil {
			return err
		}
	}
	if len(c.Pinned.Temporary()) > 0 {
		h, err = temporary.Redirect(c, h)
		if err != nil {
			return err
		}
	}
	if mayStartPrograms(c.Text) {
		return s.engine.withPrograms(c, func(c *stmt.Context) error { return s.engine.run(c, h) })
	}
	return s.engine.run(c, h)
}

func (e *Engine) run(c *stmt.Context, h stmt.Handler) error {
	if needs := homeNeedsOf(c); needs != (homeNeeds{}) {
		return e.executeNeedingHome(c, h, needs)
	}
	return h(c)
}

var (
	errTimeLimit  = sqlerr.New(3024, "Query execution was interrupted, maximum statement execution time exceeded")
	timeLimitHint = regexp.MustCompile(`(?i)\bMAX_EXECUTION_TIME\s*\(\s*(\d+)\s*\)`)
)

// timeLimit returns how long a statement may run, or 0. As in MySQL, only a SELECT has a limit.
func timeLimit(text *lex.Text, settings *vars.Settings) time.Duration {
	limit := settings.TimeLimit
	if text.Hint != nil {
		if match := timeLimitHint.FindSubmatch(text.Hint); match != nil {
			if n, err := strconv.ParseUint(string(match[1]), 10, 32); err == nil && n > 0 {
				limit = vars.Milliseconds(n)
			}
		}
	}
	if limit == 0 || !stmt.IsSelect(text) {
		return 0
	}
	return limit
}
