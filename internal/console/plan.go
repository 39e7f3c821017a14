package console

import (
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	maxPlanRequest = 1 << 20
	planTimeout    = time.Minute
)

// plan explains a query, and with Analyze also runs it, in a transaction that cannot write.
func (c *Console) plan(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Database, SQL string
		Analyze       bool
	}
	// Requiring JSON prevents cross-site requests: a form cannot send this type, and CORS forbids it to scripts.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		http.Error(w, "the request must be application/json", http.StatusUnsupportedMediaType)
		return
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPlanRequest)).Decode(&request); err != nil {
		http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
		return
	}
	verb := "EXPLAIN "
	if request.Analyze {
		verb += "ANALYZE "
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), planTimeout, errors.New("the query took longer than a minute"))
	defer cancel()
	lines, err := visitorOf(r).Run(ctx, request.Database, "START TRANSACTION READ ONLY", verb+request.SQL)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	reply(w, http.StatusOK, planTree(lines))
}

// operator is a line of EXPLAIN output, with the lines indented under it as inputs. Missing figures are nil.
type operator struct {
	Label     string      `json:"label"`
	Details   []string    `json:"details,omitempty"`
	Estimated *float64    `json:"estimated,omitempty"`
	Rows      *float64    `json:"rows,omitempty"`
	Millis    *float64    `json:"ms,omitempty"`
	Inputs    []*operator `json:"inputs,omitempty"`

	indent int
}

// figures matches the last group of figures on a line of EXPLAIN output: Shoal's, or MySQL's for a relayed query.
var figures = regexp.MustCompile(` +\((actual [^()]*|(?:rows|cost)=[^()]*)\)$`)

func planTree(lines []string) []*operator {
	root := &operator{indent: -1}
	path := []*operator{root}
	for _, line := range lines {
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
	return root.Inputs
}

func (op *operator) read(group string) {
	for field := range strings.FieldsSeq(group) {
		name, value, _ := strings.Cut(field, "=")
		number, _ := strconv.ParseFloat(value, 64)
		switch {
		case name == "rows" && strings.HasPrefix(group, "actual"):
			op.Rows = &number
		case name == "rows":
			op.Estimated = &number
		case name == "work" || name == "wait":
			took, _ := time.ParseDuration(value)
			op.addTime(float64(took) / float64(time.Millisecond))
		case name == "time": // a node's milliseconds to the first and to the last row
			_, last, _ := strings.Cut(value, "..")
			number, _ = strconv.ParseFloat(last, 64)
			op.addTime(number)
		}
	}
}

func (op *operator) addTime(ms float64) {
	if op.Millis != nil {
		ms += *op.Millis
	}
	op.Millis = &ms
}
