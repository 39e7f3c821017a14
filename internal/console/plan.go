package console

import (
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/shoal-sql/shoal/sqlparse/lex"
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
	ctx, cancel := context.WithTimeoutCause(r.Context(), planTimeout, errors.New("the query took longer than a minute"))
	defer cancel()
	sql := explainSQL(request.SQL, request.Analyze)
	lines, err := visitorOf(r).Run(ctx, request.Database, "START TRANSACTION READ ONLY", sql)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	reply(w, http.StatusOK, planTree(lines))
}

// explainSQL returns the statement that explains a query. A query that was pasted with its own EXPLAIN keeps the mode
// of that, and loses the format and the mysql client's \G.
func explainSQL(query string, analyze bool) string {
	query = strings.TrimSuffix(strings.TrimRight(query, "; \t\r\n"), `\G`)
	var text lex.Text
	mode := ""
	if text.Scan([]byte(query), lex.Mode{}) == nil && text.IsAny(0, "EXPLAIN", "DESCRIBE", "DESC") {
		first := 1
		if text.IsAny(first, "ANALYZE", "PIPELINE", "OPTIMIZER") {
			mode, first = text.Name(first), first+1
		}
		if text.Is(first, "FORMAT", "=") {
			first += 3
		}
		query = query[text.Tokens[min(first, len(text.Tokens))-1].End:]
	}
	if analyze {
		mode = "ANALYZE"
	}
	return "EXPLAIN " + mode + " " + query
}
