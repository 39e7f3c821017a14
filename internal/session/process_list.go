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

	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/sqlparse/lex"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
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

// allSessions returns this proxy's sessions, s included, by their ids.
func (s *Session) allSessions() []*Session {
	var list []*Session
	for _, other := range s.engine.sessions.Range {
		list = append(list, other.(*Session))
	}
	slices.SortFunc(list, func(a, b *Session) int { return cmp.Compare(a.login.ID, b.login.ID) })
	return list
}

// processes returns the rows of the process list.
func (s *Session) processes(ctx context.Context) (rows [][]*string) {
	for _, other := range s.allSessions() {
		if !s.mayReach(ctx, other.login.User, "PROCESS") {
			continue
		}
		p, login := other.process.read(), &other.login
		var database, info *string
		command, state := "Sleep", ""
		if p.database != "" {
			database = &p.database
		}
		if p.sql != nil {
			command, state = "Query", "executing"
			info = new(string(types.Transcode(withoutSecrets(p.sql, p.mode), p.charset, types.Utf8mb4Default)))
		}
		rows = append(rows, []*string{
			new(strconv.FormatUint(uint64(login.ID), 10)), &login.User, new(net.JoinHostPort(login.Host, login.Port)), database,
			&command, new(strconv.Itoa(int(time.Since(p.since).Seconds()))), &state, info,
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
		if isCall || text.Is(i, "IDENTIFIED") || text.Is(i-1, "SET", "PASSWORD") && i == 1 || text.Is(0, "PREPARE") && text.Is(i, "FROM") {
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
