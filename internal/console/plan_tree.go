package console

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// shownPlan is the output of EXPLAIN as the page draws it. Times are in milliseconds, and missing figures are nil.
type shownPlan struct {
	Operators []*operator `json:"operators"`
	Elapsed   *float64    `json:"elapsed,omitempty"`
}

// operator is a line of the output, with the lines indented under it as inputs.
type operator struct {
	Label   string   `json:"label"`
	Details []string `json:"details,omitempty"`
	// Estimated is the rows of one loop, and Rows those of all.
	Estimated *float64 `json:"estimated,omitempty"`
	Rows      *float64 `json:"rows,omitempty"`
	Loops     *float64 `json:"loops,omitempty"`
	// Work and Wait are Shoal's times, summed over lanes. Elapsed is a node's, which includes the inputs.
	Work    *float64    `json:"work,omitempty"`
	Wait    *float64    `json:"wait,omitempty"`
	Elapsed *float64    `json:"elapsed,omitempty"`
	Inputs  []*operator `json:"inputs,omitempty"`

	indent int
}

// figures matches the last group of figures on a line of EXPLAIN output: Shoal's, or MySQL's for a relayed query.
var figures = regexp.MustCompile(` +\((actual [^()]*|(?:rows|cost)=[^()]*)\)$`)

func planTree(lines []string) (plan shownPlan) {
	root := &operator{indent: -1}
	path := []*operator{root}
	for _, line := range lines {
		if total, isTotal := strings.CutPrefix(line, "Total: "); isTotal {
			plan.Elapsed = inMilliseconds(total)
			continue
		}
		text := strings.TrimLeft(line, " ")
		indent := len(line) - len(text)
		for path[len(path)-1].indent >= indent {
			path = path[:len(path)-1]
		}
		parent := path[len(path)-1]
		if parent != root && (strings.HasPrefix(text, "on: ") || strings.HasPrefix(text, "sql: ")) {
			parent.Details = append(parent.Details, text)
			continue
		}
		op := &operator{Label: strings.TrimPrefix(text, "-> "), indent: indent}
		for match := figures.FindStringSubmatch(op.Label); match != nil; match = figures.FindStringSubmatch(op.Label) {
			op.Label = strings.TrimSuffix(op.Label, match[0])
			op.read(match[1])
		}
		parent.Inputs = append(parent.Inputs, op)
		path = append(path, op)
	}
	plan.Operators = root.Inputs
	return plan
}

func (op *operator) read(group string) {
	for field := range strings.FieldsSeq(group) {
		name, value, _ := strings.Cut(field, "=")
		if _, last, isRange := strings.Cut(value, ".."); isRange {
			value = last // a node gives the first row's figure and the last's
		}
		number, _ := strconv.ParseFloat(value, 64)
		switch {
		case name == "rows" && strings.HasPrefix(group, "actual"):
			op.Rows = &number
		case name == "rows":
			op.Estimated = &number
		case name == "work":
			op.Work = inMilliseconds(value)
		case name == "wait":
			op.Wait = inMilliseconds(value)
		case name == "time":
			op.Elapsed = &number
		case name == "runs":
			op.Loops = &number
		case name == "loops" && op.Rows != nil && op.Elapsed != nil: // a node gives the means of one loop
			op.Loops, *op.Rows, *op.Elapsed = &number, *op.Rows*number, *op.Elapsed*number
		}
	}
}

func inMilliseconds(duration string) *float64 {
	parsed, _ := time.ParseDuration(duration) // Shoal has printed it
	return new(float64(parsed) / float64(time.Millisecond))
}
