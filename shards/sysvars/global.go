package sysvars

import "strings"

const (
	ofOneServer = "which belongs to one server: set it on that node"
	stopsShoal  = "which would apply to Shoal's own connections rather than to clients"
)

// refusedGlobals says why a variable cannot be set on all nodes through a proxy.
var refusedGlobals = map[string]string{
	"server_id": ofOneServer, "gtid_purged": ofOneServer, "port": ofOneServer, "socket": ofOneServer,
	"datadir": ofOneServer, "bind_address": ofOneServer, "report_host": ofOneServer,
	"group_replication_local_address": ofOneServer, "group_replication_group_name": ofOneServer,

	"read_only": stopsShoal, "super_read_only": stopsShoal, "offline_mode": stopsShoal, "init_connect": stopsShoal,

	"require_secure_transport":      "for which the proxies have --require-tls",
	"default_collation_for_utf8mb4": "which a proxy reads only when it starts",
}

// RefusesGlobal says why a variable cannot be given a value for the whole cluster, or returns "". The value is SQL.
func RefusesGlobal(name, value string) (why string) {
	v, listed := Named(name)
	switch given := spelling(value); {
	case !listed:
		return refusedGlobals[name]
	case (v.Rule == Fixed || v.Rule == Pinned) && given != spelling(v.Value):
		return "since every session starts with the value " + v.Value
	case v.Rule == Required && v.Value != "" && given != spelling(v.Value):
		return "since a node must have the value " + v.Value
	}
	return refusedGlobals[name]
}

// spelling returns the same text for the usual ways to write one value.
func spelling(value string) string {
	value = strings.ToUpper(strings.Trim(value, `'" `))
	switch value {
	case "1", "TRUE":
		return "ON"
	case "0", "FALSE":
		return "OFF"
	}
	return value
}
