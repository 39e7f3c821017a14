package session

import (
	"context"
	"regexp"
	"strconv"
	"sync"
	"time"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// interrupts holds the contexts of a session and of its commands. Commands share one context until
// a KILL uses it up, so that the usual command allocates none.
type interrupts struct {
	session    context.Context
	endSession context.CancelCauseFunc

	mu         sync.Mutex
	running    bool
	command    *shards.LongLivedContext
	endCommand context.CancelCauseFunc
}

func (i *interrupts) init(ctx context.Context) {
	i.session, i.endSession = context.WithCancelCause(ctx)
}

func (i *interrupts) begin() context.Context {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.command == nil || i.command.Err() != nil {
		i.command = new(shards.LongLivedContext)
		i.command.Context, i.endCommand = context.WithCancelCause(i.session)
	}
	i.running = true
	return i.command
}

func (i *interrupts) finish() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.running = false
}

func (i *interrupts) isRunning() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.running
}

// interrupt stops the running command, if there is one.
func (i *interrupts) interrupt() { i.interruptWith(sqlerr.Interrupted()) }

func (i *interrupts) interruptWith(cause error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.running {
		i.endCommand(cause)
	}
}

// end stops the running command and all later ones.
func (i *interrupts) end() { i.endSession(sqlerr.Interrupted()) }

// Kill stops what the session is running and disconnects its client. Any goroutine may call it.
func (s *Session) Kill() {
	s.interrupts.end()
	s.login.Disconnect()
}

var (
	errTimeLimit  = sqlerr.New(3024, "Query execution was interrupted, maximum statement execution time exceeded")
	timeLimitHint = regexp.MustCompile(`(?i)\bMAX_EXECUTION_TIME\s*\(\s*(\d+)\s*\)`)
)

// timeLimit returns how long a statement may run, or 0. As in MySQL, only a SELECT has a limit.
func (s *Session) timeLimit(text *lex.Text) time.Duration {
	limit := s.state.timeLimit
	if text.Hint != nil {
		if match := timeLimitHint.FindSubmatch(text.Hint); match != nil {
			if n, err := strconv.ParseUint(string(match[1]), 10, 32); err == nil && n > 0 {
				limit = milliseconds(n)
			}
		}
	}
	if limit == 0 || !isSelect(text) {
		return 0
	}
	return limit
}

func isSelect(text *lex.Text) bool {
	if text.Is(0, "WITH") {
		update := text.Find(0, "UPDATE")
		return text.Find(0, "DELETE") < 0 && (update < 0 || text.Is(update-1, "FOR"))
	}
	return text.Is(0, "SELECT") || text.Is(0, "(") || text.Is(0, "TABLE")
}
