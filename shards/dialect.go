package shards

import (
	"strings"

	"github.com/shoal-sql/shoal/shards/mariadb"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// IsMariaDB reports whether the nodes are MariaDB servers. It is false until the home node was first reached.
func (c *Cluster) IsMariaDB() bool {
	members := *c.members.Load()
	return len(members) > 0 && members[home].pool.Health().IsMariaDB()
}

// speakDialect has a connection to MariaDB respell what it sends, which it must read as the node will.
func (l *link) speakDialect(settings *Settings) {
	if server := l.conn.Server; server.MariaDB {
		sqlMode := settings.Variable("sql_mode")
		mode := lex.Mode{
			ANSIQuotes:         strings.Contains(sqlMode, "ANSI_QUOTES"),
			NoBackslashEscapes: strings.Contains(sqlMode, "NO_BACKSLASH_ESCAPES"),
			Version:            server.Version, MariaDB: true,
		}
		l.conn.Respell = func(sql []byte) []byte { return mariadb.Respell(sql, mode) }
	}
}

// JoinedIDs returns, by node, the ids of the connections that are in the transaction, or 0. Any goroutine
// may call it, also while a request runs.
func (c *Conns) JoinedIDs() []uint32 {
	var ids []uint32
	for _, l := range c.allLinks() {
		ids = append(ids, l.joinedID.Load())
	}
	return ids
}
