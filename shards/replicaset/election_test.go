package replicaset

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var now = time.Now()

var safeSettings = map[string]string{
	"gtid_mode": "ON", "log_bin": "ON", "log_replica_updates": "ON", "filters": "0",
	"rpl_semi_sync_source_enabled": "ON", "rpl_semi_sync_source_status": "ON",
	"rpl_semi_sync_source_wait_point": "AFTER_SYNC", "rpl_semi_sync_source_wait_no_replica": "ON",
	"rpl_semi_sync_source_timeout": "4294967295",
}

// surveyOf reads servers that are separated by commas. Each has a letter for its name, and then any of these:
// rw for writable, down, silent, <x for replicating from x, 2x for term 2 raised on x, g:xy for a group that x leads,
// and safe for the settings of safe replication.
func surveyOf(text string) survey {
	var all []*observation
	for server := range strings.SplitSeq(text, ",") {
		words := strings.Fields(server)
		o := &observation{address: words[0], checked: now, facts: facts{uuid: words[0], process: words[0] + " 1"}}
		for _, word := range words[1:] {
			switch {
			case word == "rw":
				o.writable = true
			case word == "down":
				o.failure = syscall.ECONNREFUSED
			case word == "silent":
				o.failure = os.ErrDeadlineExceeded
			case word == "safe":
				o.settings = safeSettings
			case word == "outside":
				o.settings = map[string]string{"group_replication_group_name": "g"}
			case word[0] == '<':
				o.source = word[1:]
			case word[0] == 'g':
				var group []member
				for i, name := range strings.Split(word[2:], "") {
					group = append(group, member{name, name, "ONLINE", map[bool]string{true: "PRIMARY"}[i == 0]})
				}
				o.setGroup(group)
			default:
				o.term = term{number: uint64(word[0] - '0'), primary: word[1:]}
			}
		}
		all = append(all, o)
	}
	return newSurvey(all, now)
}

func TestWhoIsElected(t *testing.T) {
	usedA := lastPrimary{"a 1", 1}
	for _, c := range []struct {
		servers string
		before  lastPrimary
		// want is the elected server, or a part of the refusal.
		want string
	}{
		{"a rw, b <a, c <a", lastPrimary{}, "a"},
		{"a rw 1a, b <a 1a, c down", lastPrimary{}, "a"},
		{"a down 1a, b 1a, c 1a", usedA, "b: it is read-only"},
		{"a down 1a, b rw 1a, c <b 1a", usedA, "b"},
		{"a down 1a, b rw 1a, c 1a", usedA, "only 1 of the 3 servers"},
		// An old primary returns.
		{"a rw 1a, b rw 2b, c <b 2b", lastPrimary{}, "b"},
		{"a rw 1a, b rw 1a, c <b 1a", usedA, "b"},
		{"a rw 1a, b down, c 2b", lastPrimary{}, "a: it is stale"},
		{"a rw 1a, b down, c down", lastPrimary{}, "only 1 of the 3 servers"},
		{"a rw 1a, b down, c <a 2b", lastPrimary{}, "a: it is stale"},
		{"a rw 1a, b <a 1a, c <a 1a", lastPrimary{"b 1", 2}, "this proxy has used term 2"},
		// A promotion that nobody used does not keep the old primary out.
		{"a rw 1a, b rw 2b, c <a 1a", usedA, "a"},
		{"a rw 1a, b rw 1a, c 1a", usedA, "both it and b are writable"},
		{"a rw <b 1a, b rw <a 1a, c <a 1a", usedA, "replicates from a server that is writable too"},
		{"a rw <b 1a, b <a 1a, c <a 1a", usedA, "a"},
		{"a rw 1a, b rw <a 1a, c down", lastPrimary{}, "a"},

		{"a rw 1a, b <a 1a", lastPrimary{}, "a"},
		{"a rw 1a, b 1a", lastPrimary{}, "a"},
		{"a down, b rw 1a", lastPrimary{}, "b"},
		{"a down 1a, b rw 2b", usedA, "b"},
		{"a rw 1a, b down", usedA, "a"},
		{"a rw 1a, b down", lastPrimary{}, "too few servers answer"},
		{"a rw 1a, b down", lastPrimary{"a 0", 1}, "too few servers answer"},
		{"a rw 1a, b down 2b", usedA, "a: it is stale"},
		{"a rw 1a, b rw 2b", lastPrimary{}, "b"},
		{"a rw 1a, b rw 1a", usedA, "nothing tells which is the primary"},

		{"a rw g:abc, b g:abc, c g:abc", lastPrimary{}, "a"},
		{"a rw outside 1a, b g:bc 1a, c g:bc 1a", usedA, "a: it is outside its group"},
		{"a rw outside 1a, b rw g:bc 1a, c g:bc 1a", usedA, "b"},
		{"a rw g:abc 1a, b down, c down", lastPrimary{}, "only 1 of the 3 servers"},
		{"a rw g:abc 1a, b rw g:bc 1a, c g:bc 1a", usedA, "b"},
		{"a down 1a, b down 1a, c rw g:c 1a", usedA, "c"},
		{"a rw g:a 1a, b rw g:bc 2b, c g:bc 2b", lastPrimary{}, "b"},
		{"a rw g:a 1a, b down, c outside 2b", lastPrimary{}, "a: it is stale"},
		{"a rw g:a 1a, b down, c down", lastPrimary{}, "too few servers answer"},
	} {
		elected, err := surveyOf(c.servers).elect(c.before)
		if len(c.want) > 1 {
			assert.ErrorContains(t, err, c.want, c.servers)
		} else if assert.NoError(t, err, c.servers) {
			assert.Equal(t, c.want, elected.address, c.servers)
		}
	}
}

func TestWhenALeaseIsRenewed(t *testing.T) {
	for servers, renewed := range map[string]bool{
		"a rw 1a, b <a 1a, c down":                true,
		"a rw 1a, b 1a, c down":                   true,
		"a rw 1a, b rw 1a, c <a 1a":               true,
		"a rw 1a, b down, c down":                 false,
		"a rw 1a, b rw 1a, c <b 1a":               false,
		"a rw 1a, b down, c <b 1a":                false,
		"a rw 1a, b down":                         true,
		"a rw 1a, b silent":                       true,
		"a rw safe 1a, b down":                    false,
		"a rw safe 1a, b silent":                  false,
		"a rw safe 1a, b safe <a 1a":              true,
		"a rw 1a, b rw 1a":                        false,
		"a rw 2a, b rw 1b":                        true,
		"a rw g:a 1a, b down, c down":             true,
		"a rw g:abc 1a, b down, c down":           false,
		"a rw g:abc 1a, b rw g:bc 1a, c g:bc 1a":  false,
		"a rw g:abc 1a, b g:abc 1a, c outside 1a": true,
	} {
		v := surveyOf(servers)
		_, err := v.renewal(v.servers[0])
		assert.Equal(t, renewed, err == nil, servers)
	}

	v := surveyOf("a rw, b <a, c <a")
	v.servers[1].checked, v.servers[2].checked = now.Add(-time.Hour), now.Add(-time.Minute)
	checked, err := v.renewal(v.servers[0])
	require.NoError(t, err)
	require.Equal(t, v.servers[2].checked, checked, "a lease begins when its majority was asked")

	v = surveyOf("a rw safe, b safe <a")
	v.servers[1].checked = now.Add(-time.Minute)
	checked, err = v.renewal(v.servers[0])
	require.NoError(t, err)
	require.Equal(t, v.servers[1].checked, checked, "in a pair, it begins when both were asked")
}

// Whatever the servers say, no part of their answers renews the lease of one while all of them elect another.
func TestNoLeaseOutlastsAnElection(t *testing.T) {
	var states []string
	for _, role := range []string{"", "rw", "<a", "<b", "<c", "rw <a", "rw <b", "down"} {
		for _, term := range []string{"1a", "2b"} {
			states = append(states, role+" "+term)
		}
	}
	for _, a := range states {
		for _, b := range states {
			for _, c := range states {
				servers := "a " + a + ", b " + b + ", c " + c
				elected, err := surveyOf(servers).elect(lastPrimary{"a 1", 1})
				if err != nil || elected.address == "a" || strings.Contains(a, "<") || !strings.Contains(a, "1a") {
					continue
				}
				for _, hidden := range []int{1, 2} {
					v := surveyOf(servers)
					*v.servers[hidden] = observation{failure: errors.New("cut off")}
					_, err := v.renewal(v.servers[0])
					require.True(t, err != nil || v.whyNoCandidate(v.servers[0]) != nil, servers)
				}
			}
		}
	}
}

func TestLagAndErrantTransactions(t *testing.T) {
	const own, other = "00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002"
	at := func(seconds int, executed string) *observation {
		set, err := mysql.ParseMysqlGTIDSet(executed)
		require.NoError(t, err)
		checked := now.Add(time.Duration(seconds) * time.Second)
		return &observation{checked: checked, facts: facts{uuid: own, executed: set.(*mysql.MysqlGTIDSet)}}
	}
	var p progress
	for second, executed := range []string{":1-5", ":1-5", ":1-7", ":1-9"} {
		p.note(at(second, own+executed))
	}
	for executed, seconds := range map[string]float64{":1-4": 10, ":1-6": 8, ":1-7": 7, ":1-9": 0, ":1-12": 0} {
		assert.Equal(t, seconds, p.lag(at(10, own+executed)).Seconds(), executed)
	}
	primary := at(0, own+":1-5,"+other+":1-2")
	assert.False(t, hasErrant(at(0, own+":1-8,"+other+":1-2"), primary))
	assert.True(t, hasErrant(at(0, own+":1-5,"+other+":1-3"), primary))
}
