package localnodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/internal/poll"
)

// ReplicationFlags are what the servers of any replica set need, and GroupFlags what those of a [Group] do.
var (
	ReplicationFlags = []string{"--gtid-mode=ON", "--enforce-gtid-consistency", "--report-host=" + loopback}

	// The group's messages use MySQL's own port, so a member needs no other.
	GroupFlags = append(slices.Clone(ReplicationFlags), "--plugin-load-add=group_replication.so",
		"--group-replication-start-on-boot=OFF", "--group-replication-communication-stack=MYSQL",
		"--group-replication-member-expel-timeout=0")
)

// Group is servers that run Group Replication with one primary.
type Group []*Node

// Groups divides the servers into groups of a size.
func (s *Set) Groups(size int) (groups []Group) {
	for members := range slices.Chunk(s.Nodes, size) {
		groups = append(groups, members)
	}
	return groups
}

// Address returns the members' addresses, with commas between them.
func (g Group) Address() string {
	addresses := make([]string, len(g))
	for i, n := range g {
		addresses[i] = n.Address()
	}
	return strings.Join(addresses, ",")
}

// Form starts a group none of whose members is in it. The one that has the most transactions becomes the primary.
func (g Group) Form(ctx context.Context) error {
	first := g[0]
	for _, n := range g[1:] {
		executed, err := n.Value(ctx, "SELECT @@gtid_executed")
		if err != nil {
			return err
		}
		hasAll, err := first.Value(ctx, "SELECT GTID_SUBSET('"+executed+"', @@gtid_executed)")
		if err != nil {
			return err
		}
		if hasAll == "0" {
			first = n
		}
	}
	const bootstrap = "SET GLOBAL group_replication_bootstrap_group = "
	if err := first.Exec(ctx, bootstrap+"ON"); err != nil {
		return err
	}
	if err := errors.Join(g.Join(ctx, first), first.Exec(ctx, bootstrap+"OFF")); err != nil {
		return err
	}
	for _, n := range g {
		if n == first {
			continue
		}
		if err := g.Join(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

// Join brings a member into the group, and returns once it has caught up.
func (g Group) Join(ctx context.Context, n *Node) error {
	err := n.Exec(ctx, "STOP GROUP_REPLICATION",
		fmt.Sprintf("SET GLOBAL group_replication_group_name = '00000000-0000-4000-8000-%012s', "+
			"GLOBAL group_replication_local_address = '%s', GLOBAL group_replication_group_seeds = '%s'",
			g[0].port, n.Address(), g.Address()),
		"CHANGE REPLICATION SOURCE TO SOURCE_USER = 'root' FOR CHANNEL 'group_replication_recovery'",
		"START GROUP_REPLICATION")
	if err != nil {
		return fmt.Errorf("%s cannot join its group; see %s: %w", n.Address(), n.process.log, err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("%s has not caught up with its group; see %s", n.Address(), n.process.log))
	defer cancel()
	return poll.Until(ctx, poll.Every(50*time.Millisecond), func() (bool, error) {
		return n.Role(ctx) != "", nil
	})
}

// Role returns PRIMARY or SECONDARY for a server that is online in its group, and otherwise "".
func (n *Node) Role(ctx context.Context) string {
	role, _ := n.Value(ctx, `SELECT IFNULL(MAX(member_role), '') FROM performance_schema.replication_group_members
		WHERE member_id = @@server_uuid AND member_state = 'ONLINE'`) // one that does not answer has none
	return role
}
