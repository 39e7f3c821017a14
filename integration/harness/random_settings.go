package harness

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/client"

	"github.com/shoal-sql/shoal/internal/localnodes"
)

// With a seed in SHOAL_TEST_SETTINGS, every server gets random defaults and its machine a random time zone. The
// reference has those of the home node, so the tests that compare the two must still pass.

// choice is a variable with its usual value and some others.
type choice struct {
	name, usual string
	others      []string
}

// homeChoices may be any node's, since the tests' statements still succeed under them.
var homeChoices = []choice{
	{"time_zone", "'SYSTEM'", []string{"'+05:45'", "'-08:00'"}},
	{"big_tables", "0", []string{"1"}},
	{"binlog_row_image", "'FULL'", []string{"'NOBLOB'"}},
	{"binlog_row_metadata", "'MINIMAL'", []string{"'FULL'"}},
	{"binlog_transaction_compression", "0", []string{"1"}},
	{"collation_server", "'utf8mb4_0900_ai_ci'", []string{"'utf8mb4_general_ci'", "'utf8mb4_unicode_ci'"}},
	{"default_week_format", "0", []string{"3", "5"}},
	{"div_precision_increment", "4", []string{"2", "7"}},
	{"group_concat_max_len", "1024", []string{"100000"}},
	{"innodb_strict_mode", "1", []string{"0"}},
	{"lc_time_names", "'en_US'", []string{"'de_DE'", "'ja_JP'"}},
	{"session_track_system_variables", "DEFAULT", []string{"'*'", "''"}},
	{"show_gipk_in_create_table_and_information_schema", "1", []string{"0"}},
	{"windowing_use_high_precision", "1", []string{"0"}},
}

// otherChoices are only for the other nodes, whose defaults no client may notice.
var otherChoices = []choice{
	{"auto_increment_increment", "1", []string{"3"}},
	{"autocommit", "1", []string{"0"}},
	{"block_encryption_mode", "'aes-128-ecb'", []string{"'aes-256-cbc'"}},
	{"completion_type", "'NO_CHAIN'", []string{"'CHAIN'", "'RELEASE'"}},
	{"cte_max_recursion_depth", "1000", []string{"1"}},
	{"default_collation_for_utf8mb4", "'utf8mb4_0900_ai_ci'", []string{"'utf8mb4_general_ci'"}},
	{"explain_format", "'TRADITIONAL'", []string{"'TREE'"}},
	{"explicit_defaults_for_timestamp", "1", []string{"0"}},
	{"foreign_key_checks", "1", []string{"0"}},
	{"lc_messages", "'en_US'", []string{"'fr_FR'"}},
	{"max_error_count", "1024", []string{"0"}},
	{"max_join_size", "18446744073709551615", []string{"5"}},
	{"max_sort_length", "1024", []string{"4"}},
	{"old_alter_table", "0", []string{"1"}},
	{"show_create_table_verbosity", "0", []string{"1"}},
	{"sql_auto_is_null", "0", []string{"1"}},
	{"sql_buffer_result", "0", []string{"1"}},
	{"sql_generate_invisible_primary_key", "0", []string{"1"}},
	{"sql_mode", "DEFAULT", []string{"''", "'ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'"}},
	{"sql_notes", "1", []string{"0"}},
	{"sql_quote_show_create", "1", []string{"0"}},
	{"sql_require_primary_key", "0", []string{"1"}},
	{"sql_safe_updates", "0", []string{"1"}},
	{"sql_select_limit", "18446744073709551615", []string{"1"}},
	{"transaction_isolation", "'REPEATABLE-READ'", []string{"'READ-COMMITTED'", "'SERIALIZABLE'"}},
	{"transaction_read_only", "0", []string{"1"}},
	{"unique_checks", "1", []string{"0"}},
}

// machineZones maps values of TZ that need no files to their offsets.
var machineZones = map[string]string{
	"UTC": "'+00:00'", "JST-9": "'+09:00'", "NPT-5:45": "'+05:45'", "HST10": "'-10:00'",
}

// setup is how one server differs from a stock one.
type setup struct {
	zone   string
	values map[string]string
}

// randomSetup returns a node's setup. Each package of tests draws others from the same seed.
func randomSetup(seed string, node int) setup {
	folder, _ := os.Getwd()
	hash := fnv.New64()
	_, _ = hash.Write([]byte(seed + filepath.Base(folder)))
	dice := rand.New(rand.NewPCG(hash.Sum64(), uint64(node)))
	zones := slices.Sorted(maps.Keys(machineZones))
	s := setup{zones[dice.IntN(len(zones))], map[string]string{}}
	draw := func(choices []choice, allowed bool) {
		for _, c := range choices {
			s.values[c.name] = c.usual
			if allowed && dice.IntN(2) == 0 {
				s.values[c.name] = c.others[dice.IntN(len(c.others))]
			}
		}
	}
	draw(homeChoices, true)
	draw(otherChoices, node != HomeNode)
	return s
}

// setupOf returns the setup of a server in a set, if settings are random. The server after the nodes is the reference.
func setupOf(server int) (_ setup, random bool) {
	seed := os.Getenv("SHOAL_TEST_SETTINGS")
	return randomSetup(seed, server%NodeCount), seed != ""
}

func randomZone(server int) []string {
	if s, random := setupOf(server); random {
		return []string{"TZ=" + s.zone}
	}
	return nil
}

// asOnTheHomeNode maps the address of each node with other defaults to a statement that gives a test's own connection
// those of the home node.
var asOnTheHomeNode sync.Map

// setRandomDefaults gives new servers their defaults, which outlast a restart.
func setRandomDefaults(set *localnodes.Set) error {
	home, random := setupOf(HomeNode)
	if !random {
		return nil
	}
	for i, node := range set.Nodes {
		own, _ := setupOf(i)
		var persist, unusual, session []string
		for _, c := range slices.Concat(homeChoices, otherChoices) {
			if value := own.values[c.name]; value != c.usual {
				persist, unusual = append(persist, "PERSIST "+c.name+" = "+value), append(unusual, c.name+"="+value)
			}
			if own.values[c.name] != home.values[c.name] && !strings.HasPrefix(c.name, "binlog_") {
				session = append(session, c.name+" = "+sessionValue(home, c.name))
			}
		}
		fmt.Fprintln(os.Stderr, "harness:", node.Address(), "has TZ="+own.zone, strings.Join(unusual, " "))
		conn, err := client.Connect(node.Address(), "root", "", "")
		if err != nil {
			return err
		}
		_, err = conn.Execute("SET " + strings.Join(append(persist, "@done = 1"), ", "))
		_ = conn.Close()
		if err != nil {
			return err
		}
		if i%NodeCount != HomeNode {
			asOnTheHomeNode.Store(node.Address(),
				"SET "+strings.Join(append(session, "time_zone = "+sessionValue(home, "time_zone")), ", "))
		}
	}
	return nil
}

// sessionValue returns SQL that gives a variable the home node's value on any node.
func sessionValue(home setup, name string) string {
	switch value := home.values[name]; {
	case value == "'SYSTEM'":
		return machineZones[home.zone]
	case name == "sql_mode":
		return "'ONLY_FULL_GROUP_BY,STRICT_TRANS_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO," +
			"NO_ENGINE_SUBSTITUTION'"
	default:
		return value
	}
}
