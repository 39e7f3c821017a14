package session

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/cluster"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// process is what other sessions can see of one.
type process struct {
	mu sync.Mutex
	processState
}

type processState struct {
	database string
	// since is when the statement began or ended.
	since time.Time
	// sql is the running statement, or nil. It is valid only under the lock.
	sql     []byte
	mode    lex.Mode
	charset types.Collation
	// lockHolder is the id of the home node's connection while that holds named locks for the client.
	lockHolder uint32
}

// publish tells other sessions what this one is running, if anything.
func (s *Session) publish(sql []byte) {
	p := &s.process
	p.mu.Lock()
	defer p.mu.Unlock()
	p.database, p.since, p.sql, p.mode, p.charset = s.database, time.Now(), sql, s.state.mode, s.state.charsets.Client
}

// maxShownText is the most of a statement that MySQL shows.
const maxShownText = 65535

func (p *process) read() processState {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.processState
	state.sql = bytes.Clone(p.sql[:min(len(p.sql), maxShownText)])
	return state
}

func (e *Engine) allSessions() (list []*Session) {
	for _, s := range e.sessions.Range {
		list = append(list, s.(*Session))
	}
	return list
}

// listedProcess is a session as any proxy may show it.
type listedProcess struct {
	ID, LockHolder       uint32
	User, Host, Database string
	Seconds              int
	// SQL is nil while the session sleeps.
	SQL *string
}

func (e *Engine) ownProcesses() (list []listedProcess) {
	for _, s := range e.allSessions() {
		p, login := s.process.read(), &s.login
		listed := listedProcess{
			login.ID, p.lockHolder, login.User, net.JoinHostPort(login.Host, login.Port), p.database,
			int(time.Since(p.since).Seconds()), nil,
		}
		if p.sql != nil {
			listed.SQL = new(string(types.Transcode(withoutSecrets(p.sql, p.mode), p.charset, types.Utf8mb4Default)))
		}
		list = append(list, listed)
	}
	return list
}

// allProcesses returns the sessions of all proxies, by their ids.
func (s *Session) allProcesses(ctx context.Context) []listedProcess {
	list := append(s.engine.ownProcesses(), cluster.Gather(ctx, s.engine.topics.processes, s.warn)...)
	slices.SortFunc(list, func(a, b listedProcess) int { return cmp.Compare(a.ID, b.ID) })
	return list
}

// processes returns the rows of the process list.
func (s *Session) processes(ctx context.Context) (rows [][]*string) {
	for _, p := range s.allProcesses(ctx) {
		if !s.mayReach(ctx, p.User, "PROCESS") {
			continue
		}
		var database *string
		command, state := "Sleep", ""
		if p.Database != "" {
			database = &p.Database
		}
		if p.SQL != nil {
			command, state = "Query", "executing"
		}
		rows = append(rows, []*string{
			new(strconv.FormatUint(uint64(p.ID), 10)), &p.User, &p.Host, database, &command,
			new(strconv.Itoa(p.Seconds)), &state, p.SQL,
		})
	}
	return rows
}

// withoutSecrets cuts a statement off where a password may follow.
func withoutSecrets(sql []byte, mode lex.Mode) []byte {
	var text lex.Text
	_ = text.Scan(sql, mode) // one that was cut short still has its tokens up to there
	for i, token := range text.Tokens {
		isCall := text.Is(0, "CALL") && text.IsName(i) && bytes.EqualFold([]byte(text.Name(i)), []byte("add_node"))
		if isCall || text.Is(i, "IDENTIFIED") || text.Is(i-1, "SET", "PASSWORD") && i == 1 ||
			text.Is(0, "PREPARE") && text.Is(i, "FROM") {
			return append(sql[:token.End], " <secret>"...)
		}
	}
	return sql
}

func (s *Session) processListQuery(ctx context.Context) string {
	const text = " CHARACTER SET utf8mb4"
	return "SELECT * FROM " + tableOf([]string{
		"ID BIGINT UNSIGNED", "USER VARCHAR(32)" + text, "HOST VARCHAR(261)" + text, "DB VARCHAR(64)" + text,
		"COMMAND VARCHAR(16)" + text, "TIME INT", "STATE VARCHAR(64)" + text, "INFO MEDIUMTEXT" + text,
	}, s.processes(ctx)) + " processes"
}

func (s *Session) showProcessList(ctx context.Context, text *lex.Text, out *wire.Client) error {
	const infoField, briefInfo = 7, 100
	full := text.Is(1, "FULL", "PROCESSLIST") && len(text.Tokens) == 3
	if !full && len(text.Tokens) != 2 {
		return s.refuse(ctx, text, "this form of SHOW PROCESSLIST")
	}
	optional := func(c wire.Column) wire.Column {
		c.Flags &^= mysql.NOT_NULL_FLAG
		return c
	}
	number := func(name string, fieldType byte, digits uint32) wire.Column {
		c := unsignedColumn(name, fieldType, digits)
		c.Flags = mysql.NOT_NULL_FLAG | mysql.BINARY_FLAG
		return c
	}
	shown := &shards.Result{Columns: []wire.Column{
		number("Id", mysql.MYSQL_TYPE_LONGLONG, 22), s.messageColumn("User", 32), s.messageColumn("Host", 255),
		optional(s.messageColumn("db", 64)), s.messageColumn("Command", 16), number("Time", mysql.MYSQL_TYPE_LONG, 8),
		optional(s.messageColumn("State", 30)), optional(s.messageColumn("Info", maxShownText)),
	}}
	for _, fields := range s.processes(ctx) {
		row := make([][]byte, len(fields))
		for i, field := range fields {
			if field == nil {
				continue
			}
			value := []byte(*field)
			if i == infoField && !full {
				value = value[:types.Utf8mb4Default.CharOffset(value, briefInfo)]
			}
			row[i] = append([]byte{}, s.inResultCharset(string(value))...)
		}
		shown.Rows = append(shown.Rows, row)
	}
	return s.replyFetched(out, shown)
}
