package dml

import (
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
)

// The operators of a write, as EXPLAIN calls them.
const (
	readRows       = "ReadRows"
	computeRows    = "ComputeRows"
	findDuplicates = "FindDuplicates"
	lockParents    = "LockParents"
	lockChildren   = "LockChildren"
	writeRows      = "WriteRows"
	writeIndex     = "WriteIndex"
)

func (l *layout) operator(name string) string { return name + " " + l.table.String() }

func (l *layout) indexOperator(index globalIndex) string {
	return l.operator(writeIndex) + " " + index.Name
}

// Trace measures a write for EXPLAIN ANALYZE. A nil one measures nothing.
type Trace struct {
	// Trips counts the trips to the nodes that the operators have waited for one after another.
	Trips int

	measured []*operatorMeasure
}

type operatorMeasure struct {
	operator         string
	rows, statements uint64
}

func (t *Trace) addTrips(trips int) {
	if t != nil {
		t.Trips += trips
	}
}

func (t *Trace) record(steps []*step) {
	for i := 0; t != nil && i < len(steps); i++ {
		m := t.measure(steps[i].operator)
		for _, q := range steps[i].requests {
			m.rows, m.statements = m.rows+uint64(len(q.reply.Rows)), m.statements+1
			if !q.statement.Scratch {
				m.rows += q.reply.OK.AffectedRows
			}
		}
	}
}

func (t *Trace) measure(operator string) *operatorMeasure {
	at := slices.IndexFunc(t.measured, func(m *operatorMeasure) bool { return m.operator == operator })
	if at < 0 {
		at, t.measured = len(t.measured), append(t.measured, &operatorMeasure{operator: operator})
	}
	return t.measured[at]
}

// Lines describes some planned operators with their measures, and any others that have run.
func (t *Trace) Lines(planned []string) (lines []string) {
	if t == nil {
		return planned
	}
	all := slices.Clone(planned)
	for _, m := range t.measured {
		if !slices.Contains(all, m.operator) {
			all = append(all, m.operator)
		}
	}
	for _, operator := range all {
		m := t.measure(operator)
		lines = append(lines, fmt.Sprintf("%s  (rows=%d statements=%d)", operator, m.rows, m.statements))
	}
	return lines
}

// Operators lists the plan's operators in the order in which a batch passes them.
func (p *ChangePlan) Operators(snapshot *schema.Snapshot) (operators []string) {
	for i, t := range p.Targets {
		l := p.layouts[i]
		if !t.Complete {
			operators = append(operators, l.operator(readRows))
		}
		if !p.Deletes {
			operators = append(operators, l.operator(computeRows))
		}
		e := effect{table: t.Table, deletes: p.Deletes}
		for _, a := range t.Assignments {
			e.columns = append(e.columns, assigning(t.Table, a.Column).columns...)
		}
		enforces := e.needsShoal(snapshot)
		if enforces && slices.ContainsFunc(t.Table.Parents, e.checks) {
			operators = append(operators, l.operator(lockParents))
		}
		operators = append(operators, l.writeOperators(e.leavesNode())...)
		for _, key := range l.orderedChildren() {
			operator := lockChildren + " " + key.Child.String()
			if enforces && e.reaches(key) &&
				!slices.Contains(operators, operator) {
				operators = append(operators, operator)
			}
		}
	}
	return operators
}

func (l *layout) writeOperators(withIndexes bool) []string {
	operators := []string{l.operator(writeRows)}
	for i := 0; i < len(l.indexes) && withIndexes; i++ {
		operators = append(operators, l.indexOperator(l.indexes[i]))
	}
	return operators
}
