package replicaset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file finds the outcome of MySQL's election, or of the operator's choice, in the servers' answers.
//
// A candidate is a server that takes itself for the primary. Its voters are the members of its group, or else all
// servers. A voter backs it by being it or by replicating from it, and opposes it by knowing of another primary. A
// candidate is elected if a majority backs it, and stays in use while a majority does not oppose it. Any two majorities
// overlap, so the old primary's lease cannot be renewed once a new one is elected.

// leaseTime is how long a check's outcome is relied on.
const leaseTime = time.Second

// survey is the latest observation of each server of a node.
type survey struct {
	servers []*observation
	now     time.Time
}

// lastPrimary is the last primary that this proxy has used.
type lastPrimary struct {
	process string
	term    uint64
}

// newSurvey counts a server once, even if several addresses lead to it.
func newSurvey(all []*observation, now time.Time) survey {
	v := survey{now: now}
	for _, o := range all {
		at := slices.IndexFunc(v.servers, func(other *observation) bool { return o.uuid != "" && other.uuid == o.uuid })
		if at < 0 {
			v.servers = append(v.servers, o)
		} else if !v.answers(v.servers[at]) {
			v.servers[at] = o
		}
	}
	return v
}

func (v survey) answers(o *observation) bool {
	return o.failure == nil && v.now.Sub(o.checked) < leaseTime
}

func (v survey) those(are func(*observation) bool) (found []*observation) {
	for _, o := range v.servers {
		if are(o) {
			found = append(found, o)
		}
	}
	return found
}

// whyNoCandidate returns nil if a server took itself for the primary at its latest check.
func (v survey) whyNoCandidate(o *observation) error {
	isItsWritableSource := func(other *observation) bool {
		return other.uuid == o.source && other.failure == nil && other.writable
	}
	switch {
	case o.failure != nil:
		return o.failure
	case o.checked.IsZero():
		return errors.New("it has not answered yet")
	case o.usesGroup() && o.group == nil:
		return errors.New("it is outside its group")
	case !o.writable:
		return errors.New("it is read-only")
	case o.usesGroup() && !o.leadsGroup():
		return errors.New("it is not the only primary of its group")
	case !o.usesGroup() && slices.ContainsFunc(v.servers, isItsWritableSource):
		return errors.New("it replicates from a server that is writable too")
	}
	return nil
}

// voters returns a candidate's voters that are known, and how many it has in all.
func (v survey) voters(candidate *observation) (known []*observation, count int) {
	if candidate.group == nil {
		return v.servers, len(v.servers)
	}
	return v.those(func(o *observation) bool {
		return slices.ContainsFunc(candidate.group, func(m member) bool { return m.uuid == o.uuid })
	}), len(candidate.group)
}

// objection returns what a server has against a candidate, or nil. A higher term counts even after it has failed.
func (v survey) objection(o, candidate *observation) error {
	switch {
	case o == candidate:
	case o.term.number > candidate.term.number && o.term.primary != candidate.uuid:
		return fmt.Errorf("it is stale, since it has term %d and %s has term %d", candidate.term.number, o.address,
			o.term.number)
	case o.term.number == candidate.term.number && v.whyNoCandidate(o) == nil:
		return fmt.Errorf("both it and %s are writable, and nothing tells which is the primary", o.address)
	case o.failure == nil && o.source != "" && o.source != candidate.uuid:
		return fmt.Errorf("%s replicates from another server", o.address)
	}
	return nil
}

// firstObjection returns what any server has against a candidate, or nil.
func (v survey) firstObjection(candidate *observation) (err error) {
	for _, o := range v.servers {
		err = cmp.Or(err, v.objection(o, candidate))
	}
	return err
}

// renewal returns the time at which a majority last had nothing against the primary in use.
func (v survey) renewal(primary *observation) (time.Time, error) {
	voters, count := v.voters(primary)
	if primary.group == nil && count <= 2 {
		return v.renewalInPair(primary)
	}
	var times []time.Time
	for _, o := range voters {
		if o.failure == nil && !o.checked.IsZero() && v.objection(o, primary) == nil {
			times = append(times, o.checked)
		}
	}
	if len(times) <= count/2 {
		return time.Time{}, cmp.Or(v.firstObjection(primary),
			fmt.Errorf("only %d of its %d servers answer", len(times), count))
	}
	slices.SortFunc(times, func(a, b time.Time) int { return b.Compare(a) })
	return slices.MinFunc([]time.Time{times[count/2], primary.checked}, time.Time.Compare), nil
}

// renewalInPair is for two servers that are not a group, so that their majority is both. A primary that does not
// wait for its replica has been told to go on alone, and needs no answer from it.
func (v survey) renewalInPair(primary *observation) (time.Time, error) {
	checked := primary.checked
	if err := v.firstObjection(primary); err != nil || v.whyUnsafe(primary) != "" {
		return checked, err
	}
	for _, o := range v.servers {
		if o.failure != nil {
			return time.Time{}, fmt.Errorf("%s may have replaced it, and does not answer: if that is gone, "+
				"set rpl_semi_sync_source_enabled=OFF", o.address)
		}
		if o.checked.Before(checked) {
			checked = o.checked
		}
	}
	return checked, nil
}

// elect returns the server that may be taken into use, or else says of each one why it may not.
func (v survey) elect(before lastPrimary) (*observation, error) {
	var elected []*observation
	var reasons []string
	for _, o := range v.servers {
		if err := v.whyNotElected(o, before); err != nil {
			reasons = append(reasons, o.address+": "+err.Error())
		} else {
			elected = append(elected, o)
		}
	}
	switch len(elected) {
	case 0:
		return nil, fmt.Errorf("it has no primary (%s)", strings.Join(reasons, "; "))
	case 1:
		return elected[0], nil
	}
	return nil, fmt.Errorf("both %s and %s are writable, and nothing tells which is the primary",
		elected[0].address, elected[1].address)
}

func (v survey) whyNotElected(candidate *observation, before lastPrimary) error {
	if err := v.whyNoCandidate(candidate); err != nil {
		return err
	}
	if !v.answers(candidate) {
		return errors.New("it is slow to answer")
	}
	if candidate.term.number < before.term {
		return fmt.Errorf("it is stale, since it has term %d and this proxy has used term %d", candidate.term.number,
			before.term)
	}
	voters, count := v.voters(candidate)
	backers := 0
	for _, o := range voters {
		if v.answers(o) && (o == candidate || o.source == candidate.uuid) {
			if o.term.number > candidate.term.number && o.term.primary != candidate.uuid {
				return v.objection(o, candidate)
			}
			backers++
		}
	}
	switch isPair := candidate.group == nil && count <= 2; {
	case backers <= count/2 && !isPair:
		return cmp.Or(v.firstObjection(candidate),
			fmt.Errorf("only %d of the %d servers are it or replicate from it", backers, count))
	case backers > len(v.servers)/2:
		return nil
	}
	return cmp.Or(v.firstObjection(candidate), v.whyUnproven(candidate, before))
}

// whyUnproven is for a candidate that no majority of all servers backs: one of a pair, or that of a group which has
// shrunk. It could be an old primary whose successor is out of reach.
func (v survey) whyUnproven(candidate *observation, before lastPrimary) error {
	wasPromoted := candidate.term.number > 0 && candidate.term.primary != candidate.uuid
	isNewer := before.term > 0 && candidate.term.number > before.term
	if wasPromoted || isNewer || candidate.process == before.process || len(v.those(v.answers)) > len(v.servers)/2 {
		return nil
	}
	return errors.New("too few servers answer to tell whether it is stale, so take any that is gone out of the URL")
}
