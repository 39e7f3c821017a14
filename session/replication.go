package session

import (
	"strconv"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/binlog"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
)

const replicationPrivilege = "REPLICATION SLAVE"

// RegisterReplica answers COM_REGISTER_SLAVE.
func (s *Session) RegisterReplica(argument []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		if err := c.RequireAny(replicationPrivilege); err != nil {
			return err
		}
		registration, err := binlog.ParseRegistration(argument)
		if err != nil {
			return err
		}
		s.registration = &registration
		return c.ReplyOK(wire.OK{})
	})
}

// DumpLog answers COM_BINLOG_DUMP and COM_BINLOG_DUMP_GTID.
func (s *Session) DumpLog(command byte, argument []byte, out *wire.Client) {
	s.command(out, func(c *stmt.Context) error {
		if err := c.RequireAny(replicationPrivilege); err != nil {
			return err
		}
		request, err := binlog.ParseRequest(command, argument)
		if err != nil {
			return err
		}
		nanoseconds, _ := strconv.ParseFloat(wish(c, "source_heartbeat_period", "master_heartbeat_period"), 64)
		request.Heartbeat = time.Duration(nanoseconds)
		request.Checksums = strings.EqualFold(wish(c, "source_binlog_checksum", "master_binlog_checksum"), "CRC32")
		request.SemiSync = wish(c, "rpl_semi_sync_replica", "rpl_semi_sync_slave") == "1"
		r := &request.Reader
		r.ID, r.User, r.Address, r.Registration = c.ID, c.User, c.Address(), s.registration
		r.UUID = strings.ToValidUTF8(wish(c, "replica_uuid", "slave_uuid"), "?")
		c.Conns.Finish()
		c.SetDumping(true)
		defer c.SetDumping(false)
		if err := s.engine.Log.Serve(c.Ctx, request, out); err != nil {
			return err
		}
		return out.EndRows(0)
	})
}

// wish returns the first of some user variables that is set. A reader says in those what it wants.
func wish(c *stmt.Context, names ...string) string {
	for _, name := range names {
		if value := c.Vars.User(name); !value.Null {
			return string(value.AppendText(nil))
		}
	}
	return ""
}
