package rowcopy

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// Conversion says how rows get another definition. INSERT converts values otherwise than ALTER TABLE does. So a node
// copies some of its rows into a temporary staging table and runs the client's ALTER TABLE on that, which gives MySQL's
// own values, warnings and errors. A conversion is stored as JSON, so its keys must never change.
type Conversion struct {
	Staging schema.Name
	// Create makes the staging table, like the originals' but for its [OriginColumn].
	Create []string
	// Alter is the client's statement for the staging table, and SQLMode the literal of its sql_mode.
	Alter   []byte
	SQLMode string
	// InPlace says that MySQL would not copy the real table, as it does a temporary one.
	InPlace bool
	// KeepsGenerated says that a stored generated column becomes an ordinary one, which keeps its values.
	KeepsGenerated bool `json:",omitempty"`
	// References are the foreign keys that the rows must be verified against.
	References []Reference `json:",omitempty"`
	// Tracking is nil if the originals and the copies both have a key.
	Tracking *Tracking `json:",omitempty"`
}

// Settings returns those for [Conversion.Alter].
func (c *Conversion) Settings(client *shards.Settings) *shards.Settings {
	// A connection with a temporary table cannot change how it logs.
	return client.WithVariables(forRows).WithVariables(map[string]string{
		"sql_mode": c.SQLMode, "binlog_format": "", "sql_log_bin": "", "innodb_strict_mode": "0",
	})
}

// DropSQL returns the statement that drops the staging table.
func (c *Conversion) DropSQL() string { return "DROP TEMPORARY TABLE IF EXISTS " + quote(c.Staging) }

// Warnings are those of a conversion. Only the first are listed.
type Warnings struct {
	Listed []sqlerr.Warning
	Raised int
}

// maxListedWarnings is MySQL's default for max_error_count.
const maxListedWarnings = 1024

// staged is what became of the rows in one node's staging table.
type staged struct {
	rows int
	// refusal is the node's error for one of the rows, which then all have their old definition.
	refusal  error
	warnings Warnings
}

// stage has each of some nodes convert its originals that meet a condition.
func (a *Applier) stage(ctx context.Context, t *Transfer, nodes []int, condition string) ([]staged, error) {
	c, results := t.converter, make([]staged, a.nodes)
	err := shards.Each(nodes, func(node int) (err error) {
		results[node].rows, err = a.fillStaging(ctx, t, node, condition)
		return err
	})
	a.readers.TakeWarnings()
	if err != nil {
		return nil, err
	}
	a.readers.Use(c.Settings(a.client))
	err = shards.Each(nodes, func(node int) error {
		if results[node].rows == 0 && c.rehearsed {
			return nil
		}
		return a.alterStaging(ctx, c, node, &results[node])
	})
	a.readers.TakeWarnings()
	return results, cmp.Or(err, a.turnTo(ctx, t))
}

func (a *Applier) fillStaging(ctx context.Context, t *Transfer, node int, condition string) (rows int, err error) {
	c := t.converter
	fill := c.ledger.stagingSQL(t.From, c.Staging) + t.fromWhere(t.originals(), node, condition)
	for _, sql := range slices.Concat([]string{c.DropSQL()}, c.Create, []string{fill}) {
		result, err := a.readers.Fetch(ctx, shards.On(node), sql)
		if err != nil {
			return 0, err
		}
		rows = int(result.OK.AffectedRows)
	}
	if !c.InPlace && !c.KeepsGenerated || !hasStoredGenerated(t.From) {
		return rows, nil
	}
	// MySQL would keep the stored values, which the staging table has computed again.
	var differing int
	err = a.readers.FetchRow(ctx, shards.On(node), "SELECT COUNT(*) FROM "+quote(c.Staging)+" WHERE "+
		lex.QuoteName(OriginColumn)+" <> CAST("+c.ledger.originSQL()+" AS BINARY)", &differing)
	if differing > 0 {
		return 0, errInexact(t)
	}
	return rows, err
}

func (a *Applier) alterStaging(ctx context.Context, c *converter, node int, s *staged) error {
	result, err := a.readers.Fetch(ctx, shards.On(node), string(c.Alter))
	switch {
	case err != nil && (s.rows == 0 || ctx.Err() != nil || !isAboutRows(err)):
		return err
	case c.InPlace && sqlerr.Is(err, mysql.WARN_DATA_TRUNCATED):
		// No type changes in place, so this is a NULL, for which a change in place has another error.
		s.refusal = sqlerr.New(mysql.ER_INVALID_USE_OF_NULL, "Invalid use of NULL value")
	case err != nil:
		s.refusal = err
	case int(result.OK.Warnings) > c.ofStatement.Raised:
		s.warnings.Raised = int(result.OK.Warnings) - c.ofStatement.Raised
		listed, err := a.readers.ShowWarnings(ctx, shards.On(node))
		s.warnings.Listed = slices.DeleteFunc(listed, func(w sqlerr.Warning) bool {
			return slices.Contains(c.ofStatement.Listed, w)
		})
		return err
	}
	return nil
}

// isAboutRows reports whether an error of an ALTER TABLE that works on an empty table may be due to a row.
func isAboutRows(err error) bool {
	return !slices.Contains([]uint16{
		mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE, mysql.ER_UNKNOWN_ERROR, mysql.ER_QUERY_INTERRUPTED,
		mysql.ER_SERVER_SHUTDOWN, mysql.ER_RECORD_FILE_FULL, mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK,
	}, sqlerr.From(err).Code)
}

var rowNumber = regexp.MustCompile(` at row \d+\.?$`)

// renumbered returns a message about a staging table's row as one about a table with some rows before those.
func renumbered(message string, before int) string {
	at := rowNumber.FindStringIndex(message)
	if at == nil {
		return message
	}
	start, end := at[0]+len(" at row "), len(message)
	if message[end-1] == '.' {
		end--
	}
	number, _ := strconv.Atoi(message[start:end]) // the pattern admits only digits
	return message[:start] + strconv.Itoa(before+number) + message[end:]
}
