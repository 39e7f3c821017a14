package replicaset

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// progress is what the primary had executed at some times. It gives a replica's lag by this proxy's clock alone, and
// counts the time in transit too.
type progress struct {
	process string
	samples []sample
}

type sample struct {
	at       time.Time
	executed *mysql.MysqlGTIDSet
}

const maxSamples = 256

// note adds a sample if the primary has gone on. When they are too many, it thins out the older half.
func (p *progress) note(primary *observation) {
	if p.process != primary.process {
		*p = progress{process: primary.process}
	}
	if n := len(p.samples); n > 0 && p.samples[n-1].executed.Equal(primary.executed) {
		return
	}
	p.samples = append(p.samples, sample{primary.checked, primary.executed})
	if len(p.samples) == maxSamples {
		for i := range maxSamples / 4 {
			p.samples[i] = p.samples[2*i]
		}
		p.samples = slices.Delete(p.samples, maxSamples/4, maxSamples/2)
	}
}

// lag returns for how long a replica had lacked a commit when it was checked.
func (p *progress) lag(replica *observation) time.Duration {
	at, _ := slices.BinarySearchFunc(p.samples, replica.executed, func(s sample, has *mysql.MysqlGTIDSet) int {
		if has.Contain(s.executed) {
			return -1
		}
		return 1
	})
	if at == len(p.samples) {
		return 0
	}
	return max(replica.checked.Sub(p.samples[at].at), 0)
}

// replicaFault says why a server that replicates from the primary may not have the same rows, or returns "".
func replicaFault(replica, primary *observation) string {
	switch {
	case replica.fault != "":
		return replica.fault
	case hasErrant(replica, primary):
		return "it has errant transactions"
	case replica.settings["filters"] != "0":
		return "it filters what it replicates"
	case replica.writable:
		return "it is writable"
	}
	return ""
}

// hasErrant reports whether a replica has transactions that did not come from the primary. It may be ahead of the
// latest check in the primary's own.
func hasErrant(replica, primary *observation) bool {
	others := mysql.NewMysqlGTIDSet()
	for origin, transactions := range *replica.executed {
		if id := origin.String(); id != primary.uuid && id != primary.settings["group_replication_group_name"] {
			others[origin] = transactions
		}
	}
	return !primary.executed.Contain(&others)
}

func whyDetached(o *observation) string {
	switch {
	case o.writable:
		return "it is writable, but not the primary"
	case o.usesGroup() && o.group == nil:
		return "it is outside its group"
	}
	return cmp.Or(o.fault, "it does not replicate from the primary")
}
