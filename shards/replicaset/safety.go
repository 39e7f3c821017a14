package replicaset

import (
	"slices"
	"strconv"
	"time"
)

// safeTimeout is the shortest rpl_semi_sync_source_timeout that leaves an operator time to act.
const safeTimeout = time.Hour

// whyUnsafe says how the loss of the primary could lose a commit that it has acknowledged, or returns "".
func (v survey) whyUnsafe(primary *observation) string {
	if primary.group != nil {
		others := slices.ContainsFunc(primary.group, func(m member) bool { return m.uuid != primary.uuid })
		if !others {
			return "its group has no other member"
		}
		return ""
	}
	setting := func(name string) string { return primary.settings["rpl_semi_sync_source_"+name] }
	milliseconds, _ := strconv.ParseFloat(setting("timeout"), 64) // it is missing only with the whole plugin
	switch {
	case primary.settings["gtid_mode"] != "ON":
		return "set gtid_mode=ON, without which a new primary's backlog is unknown"
	case setting("enabled") != "ON":
		return "its replication is asynchronous: set rpl_semi_sync_source_enabled=ON"
	case setting("status") != "ON":
		return "its replication has fallen back to asynchronous"
	case setting("wait_point") != "AFTER_SYNC":
		return "set rpl_semi_sync_source_wait_point=AFTER_SYNC"
	case setting("wait_no_replica") != "ON":
		return "set rpl_semi_sync_source_wait_no_replica=ON"
	case milliseconds < float64(safeTimeout.Milliseconds()):
		return "its replication falls back to asynchronous too soon: set rpl_semi_sync_source_timeout=4294967295"
	}
	for _, o := range v.those(func(o *observation) bool { return o.source == primary.uuid }) {
		if o.settings["filters"] != "0" {
			return o.address + " filters what it replicates"
		}
		if o.settings["log_bin"] != "ON" || o.settings["log_replica_updates"] != "ON" {
			return "set log_bin and log_replica_updates on " + o.address + ", so that it can pass commits on"
		}
	}
	return ""
}
