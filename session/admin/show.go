// Package admin runs the statements that inspect and maintain a cluster: SHOW, KILL, the statements about accounts,
// table maintenance and the procedures of the database shoal.
package admin

import (
	"fmt"
	"math"
	"slices"

	"github.com/shoal-sql/shoal/internal/ddl"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/prepared"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/sysview"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Shower answers SHOW. It is safe for concurrent use.
type Shower struct {
	Views *sysview.Views
}

// relayedSubjects are the things to SHOW that the metadata store knows for the whole cluster. Logs, replication and the
// storage engine's state are not among them.
var relayedSubjects = [][]string{
	{"TABLES"}, {"COLUMNS"}, {"FIELDS"}, {"CREATE", "DATABASE"}, {"CREATE", "SCHEMA"},
	{"CHARSET"}, {"CHARACTER", "SET"}, {"CHAR", "SET"}, {"COLLATION"}, {"ENGINES"}, {"PLUGINS"}, {"PRIVILEGES"},
}

// subjectsWithDefiner are the things to SHOW that name a definer.
var subjectsWithDefiner = [][]string{
	{"TRIGGERS"}, {"EVENTS"}, {"PROCEDURE", "STATUS"}, {"FUNCTION", "STATUS"},
	{"CREATE", "VIEW"}, {"CREATE", "TRIGGER"}, {"CREATE", "EVENT"}, {"CREATE", "PROCEDURE"}, {"CREATE", "FUNCTION"},
}

// A correction makes the metadata store's answer to a SHOW true of the cluster and the client.
type correction func(c *stmt.Context, shown *shards.Result) error

// Show answers SHOW, except for accounts.
func (s *Shower) Show(c *stmt.Context) error {
	text, subject := c.Text, 1
	for text.IsAny(subject, "EXTENDED", "FULL", "GLOBAL", "SESSION", "LOCAL", "STORAGE") {
		subject++
	}
	var correct correction
	isSubject := func(words []string) bool { return text.Is(subject, words...) }
	switch {
	case stmt.ShowsDiagnostics(text):
		return showDiagnostics(c)
	case text.Is(1, "CREATE", "TABLE"):
		return s.showCreateTable(c)
	case hasSubquery(text) && c.MayReadShards(text):
		return c.Refuse("a subquery of sharded tables in SHOW")
	case text.Is(subject, "PROCESSLIST"):
		return showProcessList(c)
	case text.IsAny(subject, "DATABASES", "SCHEMAS"):
		correct = sysview.HideOwnDatabases
	case text.Is(subject, "TABLE", "STATUS"):
		correct = s.Views.CorrectTableStatus
	case text.IsAny(subject, "INDEX", "INDEXES", "KEYS"):
		correct = s.Views.CorrectIndexes
	case text.Is(subject, "VARIABLES"):
		correct = correctVariables
	case text.Is(subject, "STATUS"):
		correct = s.correctStatus
	case len(text.Tokens) == 2 && text.Is(1, "REPLICAS"), len(text.Tokens) == 3 && text.Is(1, "SLAVE", "HOSTS"):
		return showReplicas(c)
	case slices.ContainsFunc(subjectsWithDefiner, isSubject):
		correct = sysview.ShowDefiners
	case !slices.ContainsFunc(relayedSubjects, isSubject):
		return c.Refuse(stmt.UpperWords(text, subject+1))
	}
	c, err := c.InlineValues()
	if err == nil && !text.IsAny(subject, "CREATE", "VARIABLES", "STATUS", "ENGINES", "PLUGINS", "PRIVILEGES") {
		err = c.BeforeDictionaryRead(shards.MetadataStore)
	}
	if err != nil {
		return err
	}
	if correct != nil {
		return showCorrected(c, correct)
	}
	return relay.To(c, shards.MetadataStore)
}

func hasSubquery(text *lex.Text) bool {
	for i := 2; i < len(text.Tokens); i++ {
		if text.IsAny(i, "SELECT", "TABLE") {
			return true
		}
	}
	return false
}

// showCorrected applies a WHERE after the correction, whose values it may depend on. For SHOW TABLE STATUS, the node
// first applies the part that does not, which saves correcting the other tables.
func showCorrected(c *stmt.Context, correct correction) error {
	text := c.Text
	end, condition, early := len(text.Tokens), "", ""
	if where := text.Find(0, "WHERE"); where >= 0 {
		if _, err := c.Describe(text.SQL); err != nil {
			return err
		}
		end, condition = where, string(text.Append(nil, where+1, end))
		if text.Is(1, "TABLE", "STATUS") {
			early, condition = sysview.StatusFilter(c.Input(), c.Input().From(where+1))
		}
	}
	sql := string(text.Append(nil, 0, end))
	if early != "" {
		sql += " WHERE " + early
	}
	shown, err := c.Fetch(shards.MetadataStore, sql)
	if err != nil {
		return err
	}
	original := len(shown.Rows)
	if err := correct(c, shown); err != nil {
		return err
	}
	// The node has applied a LIKE, but not to the rows that the correction added.
	if like := text.Find(0, "LIKE"); like >= 0 && like < end && len(shown.Rows) > original {
		condition = lex.QuoteName(shown.Columns[0].Name) + " " + string(text.Append(nil, like, end))
	}
	if condition != "" {
		shown.Rows, err = rowsWhere(c, shown, condition)
		if err != nil {
			return err
		}
	}
	return c.ReplyRows(shown)
}

// rowsWhere has the validator choose the rows that meet a condition of the client's.
func rowsWhere(c *stmt.Context, shown *shards.Result, condition string) ([]shards.Row, error) {
	var columns []string
	for _, column := range shown.Columns {
		columns = append(columns, lex.QuoteName(column.Name)+" "+declaredType(column))
	}
	rows := make([][]*string, len(shown.Rows))
	for n, fields := range shown.Rows {
		rows[n] = make([]*string, len(fields))
		for i, field := range fields {
			if field != nil {
				rows[n][i] = new(c.Settings.FromResults(field))
			}
		}
	}
	chosen, err := c.Fetch(shards.Validator, fmt.Sprintf("SELECT `#` FROM %s shown WHERE (%s) ORDER BY 1 LIMIT %d",
		sysview.TableOf(columns, rows, "`#` FOR ORDINALITY"), condition, uint64(math.MaxUint64)))
	if err != nil {
		return nil, err
	}
	kept := make([]shards.Row, len(chosen.Rows))
	for i, row := range chosen.Rows {
		var ordinal int
		if err := row.Scan(&ordinal); err != nil {
			return nil, err
		}
		kept[i] = shown.Rows[ordinal-1]
	}
	return kept, nil
}

// declaredType returns a SQL type whose values compare as those of a column of a SHOW do.
func declaredType(column wire.Column) string {
	switch kind := prepared.KindOf(column.Type); {
	case kind == types.Int:
		return "DECIMAL(20)"
	case kind.HasDate():
		return "DATETIME"
	case column.Name == "Name" || column.Name == "Table" || column.Name == "Database":
		return "TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	}
	return "TEXT CHARACTER SET utf8mb4"
}

// showCreateTable adds the placement and the cluster's AUTO_INCREMENT value to the metadata store's answer.
func (s *Shower) showCreateTable(c *stmt.Context) error {
	name, _, err := c.Input().TableName(3)
	if err != nil {
		return err
	}
	if err := c.Catalog.Discover(c.Ctx, name); err != nil {
		return err
	}
	table := c.Catalog.Snapshot().Table(name)
	if table != nil && table.View != "" {
		return showCorrected(c, sysview.ShowDefiners)
	}
	if table == nil || table.Placement == schema.Single {
		return relay.To(c, shards.MetadataStore)
	}
	shown, err := c.Fetch(shards.MetadataStore, string(c.Text.SQL))
	if err != nil {
		return err
	}
	for _, row := range shown.Rows {
		row[1], err = ddl.Show(c.Ctx, c.Services, c.AsClient(), table, row[1], c.Settings.ToResults)
		if err != nil {
			return err
		}
		shown.Columns[1].Length = max(shown.Columns[1].Length, uint32(len(row[1])))
	}
	return c.ReplyRows(shown)
}
