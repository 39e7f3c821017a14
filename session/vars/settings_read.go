package vars

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/shards/sysvars"
)

// Value is the value of a system variable, as a node shows it and as SQL that sets it. The zero Value stands for the
// value that a new connection has.
type Value struct{ Text, Literal string }

// Text returns the value of a variable that is a string.
func Text(text string) Value {
	value := types.Value{Type: types.StringType(len(text), types.Utf8mb4Default, types.Coercible), Bytes: []byte(text)}
	return Value{text, string(value.AppendSQL(nil))}
}

// Read reads the system variables of a connection to the validator, in a way that none of them can disturb.
func Read(ctx context.Context, conns *shards.Conns, names []string) (map[string]Value, error) {
	var list []string
	for _, name := range names {
		list = append(list, "CAST(@@"+name+" AS BINARY), COERCIBILITY(@@"+name+")")
	}
	result, err := conns.Fetch(ctx, shards.Validator, "SELECT "+strings.Join(list, ", ")+" LIMIT 1")
	if err != nil {
		return nil, err
	}
	values := make(map[string]Value, len(names))
	for i, name := range names {
		text, coercibility := result.Rows[0][2*i], result.Rows[0][2*i+1]
		switch {
		case text == nil:
			values[name] = Value{Literal: "NULL"}
		case slices.Contains(coercibility, '0'+byte(types.FromNumber)):
			// A node may show a switch as a word when it is cast.
			number := cmp.Or(map[string]string{"ON": "1", "OFF": "0"}[string(text)], string(text))
			values[name] = Value{number, number}
		default:
			values[name] = Text(string(text))
		}
	}
	return values, nil
}

// Server is what a proxy takes over from the home node when it starts, and after a SET GLOBAL.
type Server struct {
	Version   string
	MaxPacket int
	// Collation is the global one of connections, which a reset gives a session. It is 0 if a reset keeps the login's.
	Collation types.Collation
	// Defaults are the settings that a session starts with.
	Defaults *Settings
}

// ReadServer reads the home node's version and defaults.
func ReadServer(ctx context.Context, conns *shards.Conns) (server Server, err error) {
	global, err := Read(ctx, conns, []string{
		"version", "max_allowed_packet", "global.net_read_timeout", "global.net_write_timeout", "global.wait_timeout",
		"global.collation_connection",
	})
	if err != nil {
		return server, err
	}
	kind, err := conns.Server(ctx, shards.Validator)
	if err != nil {
		return server, err
	}
	values, err := readDefaults(ctx, conns, kind)
	if err != nil {
		return server, err
	}
	if err := followDefaultCollation(ctx, conns, kind); err != nil {
		return server, err
	}
	server.Version = global["version"].Text
	if kind.Dialect != dialect.MariaDB {
		server.Collation, _ = types.CollationByName(global["global.collation_connection"].Text)
	}
	server.MaxPacket, err = strconv.Atoi(global["max_allowed_packet"].Text)
	blank := New(kind)
	blank.Functions.MaxAllowedPacket = uint64(server.MaxPacket)
	// Clients are held to the usual timeouts, though Shoal's own connections have longer ones.
	for _, name := range []string{"wait_timeout", "net_read_timeout", "net_write_timeout"} {
		err = errors.Join(err, blank.follow(name, global["global."+name].Text))
	}
	if err != nil {
		return server, fmt.Errorf("reading the home node's settings: %w", err)
	}
	server.Defaults, err = blank.With(values)
	return server, err
}

// readDefaults returns the variables that a client's settings start with.
func readDefaults(ctx context.Context, conns *shards.Conns, server dialect.Server) (map[string]Value, error) {
	var names []string
	for _, name := range Followed {
		if shards.ServiceSettings.Variable(name) == "" {
			name = "global." + name
		}
		names = append(names, name)
	}
	for _, v := range sysvars.WithRule(sysvars.ForClients, server) {
		names = append(names, "global."+v.Name)
	}
	read, err := Read(ctx, conns, names)
	values := map[string]Value{}
	for name, value := range read {
		name = strings.TrimPrefix(name, "global.")
		if v, _ := sysvars.Named(name); slices.Contains(Followed, name) || value.Literal != v.Value {
			values[name] = value
		}
	}
	if err == nil {
		err = addChangedDefaults(ctx, conns, server, values)
	}
	// Setting max_join_size also sets sql_big_selects.
	if _, limited := values["max_join_size"]; limited {
		values["sql_big_selects"] = read["global.sql_big_selects"]
	}
	return values, err
}

// addChangedDefaults adds the variables whose global value is no longer the one that every connection is given.
func addChangedDefaults(ctx context.Context, conns *shards.Conns, server dialect.Server, to map[string]Value) error {
	var names []string
	for _, v := range sysvars.WithRule(sysvars.Followed, server) {
		names = append(names, v.Name, "global."+v.Name)
	}
	read, err := Read(ctx, conns, names)
	for pair := range slices.Chunk(names, 2) {
		if global := read[pair[1]]; global != read[pair[0]] {
			to[pair[0]] = global
		}
	}
	return err
}

// followDefaultCollation gives Shoal's own expressions the nodes' default collation of utf8mb4.
func followDefaultCollation(ctx context.Context, conns *shards.Conns, server dialect.Server) (err error) {
	general := server.Dialect.Features().DefaultsToGeneralCI
	if !general {
		const sql = "SELECT @@default_collation_for_utf8mb4 = 'utf8mb4_general_ci'"
		err = conns.FetchRow(ctx, shards.Validator, sql, &general)
	}
	if general {
		types.DefaultToGeneralCI()
	}
	return err
}
