package harness

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// Replication is a way in which the servers of a node replicate.
type Replication string

// The ways.
const (
	Group    Replication = "group"
	SemiSync Replication = "semisync"
)

// With parallel workers, STOP REPLICA takes a minute if only part of a transaction has arrived.
var semiSyncFlags = append(slices.Clone(localnodes.ReplicationFlags),
	"--plugin-load-add=semisync_source.so;semisync_replica.so", "--rpl-semi-sync-replica-enabled",
	"--rpl-semi-sync-source-timeout=4294967295", "--skip-replica-start", "--relay-log=relay",
	"--replica-parallel-workers=0")

// ReplicaSet is the servers of one node, and their operator. Shoal has no part in what it does.
type ReplicaSet struct {
	t       testing.TB
	Kind    Replication
	Servers localnodes.Group
	Primary *localnodes.Node
	// Links has the way by which proxies reach each server.
	Links map[*localnodes.Node]*Link
}

// StartReplicaSets starts some nodes of some servers each. The first server of each is its primary.
func StartReplicaSets(t testing.TB, kind Replication, count, size int) (sets []*ReplicaSet) {
	flags := map[Replication][]string{Group: localnodes.GroupFlags, SemiSync: semiSyncFlags}[kind]
	servers, err := localnodes.StartWith(t.Context(), DataDir(t), count*size,
		localnodes.Options{Templates: templates(), Flags: slices.Concat(smallServer, flags)})
	require.NoError(t, err)
	t.Cleanup(servers.Kill)
	var forming errgroup.Group
	for _, members := range servers.Groups(size) {
		s := &ReplicaSet{t, kind, members, members[0], map[*localnodes.Node]*Link{}}
		for _, server := range members {
			s.Links[server] = NewLink(t, server.Address())
		}
		if sets = append(sets, s); kind == Group {
			forming.Go(func() error { return members.Form(t.Context()) })
		} else {
			s.lead(s.Replicas())
		}
	}
	require.NoError(t, forming.Wait())
	return sets
}

// Address returns the addresses of the links, as a node's URL lists them.
func (s *ReplicaSet) Address() string {
	var addresses []string
	for _, server := range s.Servers {
		addresses = append(addresses, s.Links[server].Address)
	}
	return strings.Join(addresses, ",")
}

// Replicas returns all servers but the primary.
func (s *ReplicaSet) Replicas() []*localnodes.Node {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(n *localnodes.Node) bool { return n == s.Primary })
}

// Exec runs statements on a server.
func (s *ReplicaSet) Exec(on *localnodes.Node, statements ...string) {
	s.t.Helper()
	for _, sql := range statements {
		start := time.Now()
		require.NoError(s.t, on.Exec(s.t.Context(), sql))
		if took := time.Since(start); took > 10*time.Second {
			s.t.Logf("%s took %v on %s", sql, took, on.Address())
		}
	}
}

// Value returns the result of a query on a server.
func (s *ReplicaSet) Value(on *localnodes.Node, sql string) string {
	s.t.Helper()
	value, err := on.Value(s.t.Context(), sql)
	require.NoError(s.t, err)
	return value
}

// follow makes a server a semi-synchronous replica of the primary.
func (s *ReplicaSet) follow(replica *localnodes.Node) {
	host, port, _ := net.SplitHostPort(s.Primary.Address())
	s.Exec(replica, "SET GLOBAL super_read_only = ON", "SET GLOBAL rpl_semi_sync_source_enabled = OFF", "STOP REPLICA",
		fmt.Sprintf("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %s, SOURCE_USER = 'root', "+
			"SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 1000", host, port),
		"START REPLICA")
}

func (s *ReplicaSet) lead(replicas []*localnodes.Node) {
	s.Exec(s.Primary, "STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL rpl_semi_sync_source_enabled = ON")
	for _, replica := range replicas {
		s.follow(replica)
	}
	s.Exec(s.Primary, "SET GLOBAL read_only = OFF")
}

func (s *ReplicaSet) hasAllOf(server, other *localnodes.Node) bool {
	executed := s.Value(other, "SELECT @@gtid_executed")
	return s.Value(server, "SELECT GTID_SUBSET('"+executed+"', @@gtid_executed)") == "1"
}

// FailOver returns once a replica has become writable in place of the primary, which it does not touch and returns. A
// group does that only if the primary has died or hangs.
func (s *ReplicaSet) FailOver() (old *localnodes.Node) {
	old, replicas := s.Primary, s.Replicas()
	if s.Kind == Group {
		s.awaitPrimaryAmong(replicas)
		return old
	}
	for _, replica := range replicas {
		s.Exec(replica, "STOP REPLICA IO_THREAD")
	}
	for _, replica := range replicas {
		WaitUntil(s.t, "a backlog is applied", func() bool {
			return s.Value(replica, "SELECT GTID_SUBSET(received_transaction_set, @@gtid_executed) "+
				"FROM performance_schema.replication_connection_status") == "1"
		})
		if s.Primary == old || !s.hasAllOf(s.Primary, replica) {
			s.Primary = replica
		}
	}
	s.lead(slices.DeleteFunc(replicas, func(n *localnodes.Node) bool { return n == s.Primary }))
	return old
}

func (s *ReplicaSet) awaitPrimaryAmong(servers []*localnodes.Node) {
	WaitUntil(s.t, "the group has a new primary", func() bool {
		at := slices.IndexFunc(servers, func(n *localnodes.Node) bool {
			return s.Value(n, "SELECT @@super_read_only") == "0"
		})
		if at >= 0 {
			s.Primary = servers[at]
		}
		return at >= 0
	})
}

// SwitchOver changes the primary on purpose. The old one keeps its connections, and is read-only.
func (s *ReplicaSet) SwitchOver() {
	old, next := s.Primary, s.Replicas()[0]
	if s.Kind == Group {
		// Without a timeout, the switch would wait for the clients' open transactions.
		s.Exec(next, "SELECT group_replication_set_as_primary(@@server_uuid, 2)")
		s.awaitPrimaryAmong([]*localnodes.Node{next})
		return
	}
	// It waits for statements that wait for row locks, whose holders in turn wait for it.
	WaitUntil(s.t, "the primary is read-only", func() bool {
		return old.Exec(s.t.Context(), "SET lock_wait_timeout = 1", "SET GLOBAL super_read_only = ON") == nil
	})
	for _, replica := range s.Replicas() {
		s.AwaitReplica(replica)
	}
	s.Primary = next
	s.lead(s.Replicas())
}

// SwitchAway is [ReplicaSet.SwitchOver] for a primary whose link is cut. It first kills the proxies' connections there,
// whose locks and prepared branches would hold up the switch and then that server's replication.
func (s *ReplicaSet) SwitchAway() {
	old := Connect(s.t, s.Primary.Address(), "")
	defer old.Socket.Close()
	WaitUntil(s.t, "the proxies' connections are gone", func() bool {
		connections := old.Rows(`SELECT processlist_id FROM performance_schema.threads
			JOIN performance_schema.user_variables_by_thread USING (thread_id) WHERE variable_name = 'shoal_epoch'`)
		for _, id := range connections {
			old.Ask("KILL " + id[0]) // it may have ended by itself
		}
		return len(connections) == 0
	})
	s.SwitchOver()
}

// Restart starts a server that was killed. As after a real crash, it comes up writable and does not replicate.
func (s *ReplicaSet) Restart(server *localnodes.Node) {
	require.NoError(s.t, server.Start(s.t.Context()))
}

// Rejoin makes a server that is running a replica again. A semi-synchronous one is first restarted, since its commits
// may be waiting for a replica, and loses its data if it has any that the primary lacks.
func (s *ReplicaSet) Rejoin(server *localnodes.Node) {
	if s.Kind == Group {
		require.NoError(s.t, s.Servers.Join(s.t.Context(), server))
		return
	}
	if s.Value(server, "SELECT @@rpl_semi_sync_source_enabled") == "1" {
		server.Kill()
		s.Restart(server)
	}
	if !s.hasAllOf(s.Primary, server) {
		server.Kill()
		require.NoError(s.t, server.Wipe(s.t.Context(), templates()))
		s.Restart(server)
	}
	s.follow(server)
	s.AwaitReplica(server)
}

// AwaitReplica returns once a server has all that the primary has now.
func (s *ReplicaSet) AwaitReplica(server *localnodes.Node) {
	executed := s.Value(s.Primary, "SELECT @@gtid_executed")
	WaitUntil(s.t, "a replica has caught up", func() bool {
		require.Empty(s.t, s.Value(server, `SELECT IFNULL(GROUP_CONCAT(last_error_message), '') FROM (
			SELECT last_error_message FROM performance_schema.replication_applier_status_by_worker UNION
			SELECT last_error_message FROM performance_schema.replication_connection_status
			WHERE service_state = 'OFF') e WHERE last_error_message <> ''`))
		return s.Value(server, "SELECT WAIT_FOR_EXECUTED_GTID_SET('"+executed+"', 0.2)") == "0"
	})
}
