package shards

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// The time zone SYSTEM is that of a server's machine. To a client it means the home node's. So each new connection
// compares its server's with that, and is given the home node's offset instead of SYSTEM if they differ.

// systemZone is the literal of that time zone, and noZone stands in where no literal means it.
const systemZone, noZone = "'SYSTEM'", "NULL"

// offsetsSQL lists each offset from UTC that a zone has on every other Wednesday in the range of TIMESTAMP, with a
// checksum of those days. Its arguments are the zone and a condition.
const offsetsSQL = `WITH d (n) AS (SELECT 0 UNION ALL SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT 3
		UNION ALL SELECT 4 UNION ALL SELECT 5 UNION ALL SELECT 6),
	days (day) AS (SELECT TIMESTAMP'1970-01-07 12:00:00' + INTERVAL 14 * (a.n * 343 + b.n * 49 + c.n * 7 + d.n) DAY
		FROM d a, d b, d c, d)
	SELECT TIMESTAMPDIFF(SECOND, day, CONVERT_TZ(day, '+00:00', %s)) seconds, SUM(CRC32(day))
	FROM days WHERE %s AND day < TIMESTAMP'2038-01-01 00:00:00' GROUP BY seconds ORDER BY seconds`

// systemZoneSQL gives no row for a machine in UTC, which saves most new connections some milliseconds.
var systemZoneSQL = fmt.Sprintf(offsetsSQL, systemZone, "@@system_time_zone <> 'UTC'")

// zoneRules is equal for time zones that give the same local times. That of a zone with only one offset is the zone's
// literal, such as '+09:00'.
type zoneRules string

func zoneRulesOf(offsets []Row) zoneRules {
	if len(offsets) == 0 {
		return "'+00:00'"
	}
	if seconds, err := strconv.Atoi(offsets[0].Text(0)); len(offsets) == 1 && err == nil && seconds%60 == 0 {
		sign := '+'
		if seconds < 0 {
			sign, seconds = '-', -seconds
		}
		return zoneRules(fmt.Sprintf("'%c%02d:%02d'", sign, seconds/3600, seconds/60%60))
	}
	return zoneRules(fmt.Sprintf("%s", offsets))
}

func isOffset(zone string) bool {
	return strings.HasPrefix(zone, "'+") || strings.HasPrefix(zone, "'-")
}

// ZoneRules returns text that is equal for nodes on which the connections' time zone gives the same local times.
func (c *Conns) ZoneRules(ctx context.Context, on Target) (string, error) {
	offsets, err := c.Fetch(ctx, on, fmt.Sprintf(offsetsSQL, "@@session.time_zone", "TRUE"))
	if err != nil {
		return "", err
	}
	return string(zoneRulesOf(offsets.Rows)), nil
}

// HasFixedOffset reports whether the time zone of some settings is known to repeat no hour.
func (c *Conns) HasFixedOffset(settings *Settings) bool {
	zone := settings.Variable("time_zone")
	if zone == systemZone {
		zone = string(c.cluster.options.home.Load().systemZone)
	}
	return zone == "" || zone == "'UTC'" || isOffset(zone)
}

// findSystemZone learns how a new connection must spell the home node's system time zone.
func (n *nodeSession) findSystemZone(ctx context.Context) error {
	if n.home.systemZone == "" || n.asUser {
		n.conn.SystemZone = systemZone // it is a connection to the home node, or there is none to follow
		return nil
	}
	if err := n.apply(ctx, ServiceSettings, true); err != nil {
		return err
	}
	var offsets []Row
	err := n.serviceRequest(mysql.COM_QUERY, systemZoneSQL, func(payload []byte) error {
		row, err := SplitRow(bytes.Clone(payload), 2)
		offsets = append(offsets, row)
		return err
	})
	switch home := n.home.systemZone; {
	case err != nil:
		return n.discardConn(ctx, err, false)
	case zoneRulesOf(offsets) == home:
		n.conn.SystemZone = systemZone
	case isOffset(string(home)):
		n.conn.SystemZone = string(home)
	default:
		n.conn.SystemZone = noZone
	}
	return nil
}

var errOtherSystemZone = sqlerr.Unsupported(
	"the time zone SYSTEM on a node whose machine is in another zone than the home node's: name a zone or an offset")

// refusingSystemZone returns a rewriter for a server whose system time zone is not the home node's. It replaces a
// statement that names SYSTEM itself by one that fails, and gives the others to next, which may be nil.
func refusingSystemZone(mode lex.Mode, next func([]byte) []byte) func([]byte) []byte {
	e := sqlerr.Unsupported("naming the time zone SYSTEM on nodes in different zones") // at most 128 characters in all
	refusal := fmt.Appendf(nil, "SIGNAL SQLSTATE '%s' SET MYSQL_ERRNO = %d, MESSAGE_TEXT = '%s'",
		e.State, e.Code, strings.ReplaceAll(e.Message, "'", "''"))
	var text lex.Text
	return func(sql []byte) []byte {
		switch {
		case text.Scan(sql, mode) == nil && namesSystemZone(&text):
			return refusal
		case next != nil:
			return next(sql)
		}
		return sql
	}
}

// namesSystemZone reports whether SYSTEM is in the arguments of CONVERT_TZ, or in a hint that sets the time zone.
func namesSystemZone(text *lex.Text) bool {
	if hint := bytes.ToUpper(text.Hint); bytes.Contains(hint, []byte("TIME_ZONE")) &&
		bytes.Contains(hint, []byte("SYSTEM")) {
		return true
	}
	for call := range text.Tokens {
		if !text.Is(call, "CONVERT_TZ", "(") {
			continue
		}
		for i, end := call, text.Close(call+1); i < end; i++ {
			if maySaySystem(text, i) {
				return true
			}
		}
	}
	return false
}

// maySaySystem reports whether a token is a literal of that word, or a variable that a node may resolve to it. Shoal
// sends the values of variables as hexadecimal literals.
func maySaySystem(text *lex.Text, i int) bool {
	switch text.Kind(i) {
	case lex.String, lex.Hex:
		value, err := text.Value(i, lex.Charsets{})
		return err == nil && bytes.EqualFold(value.Bytes, []byte("SYSTEM"))
	case lex.SystemVariable:
		return strings.EqualFold(text.Name(i), "global.time_zone")
	}
	return false
}
