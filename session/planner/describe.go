package planner

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// Describe has the validator check a statement and describe its result.
func Describe(c *stmt.Context, traits sqlparse.Traits) ([]wire.Column, error) {
	if err := declareVariables(c, traits); err != nil {
		return nil, err
	}
	for i := range c.Text.Tokens {
		if c.Text.Is(i, "?") { // the validator would accept it, because it prepares the statement
			return nil, c.Text.SyntaxError(i)
		}
	}
	text, originalNames := withoutOwnVariables(c.Text)
	columns, err := describe(c, text, traits)
	if originalNames != nil {
		for i := range columns {
			columns[i].Name = originalNames.Replace(columns[i].Name)
		}
	}
	return columns, err
}

// DescribeWithNotices is like [Describe], and also returns the validator's warnings about the text.
func DescribeWithNotices(c *stmt.Context, traits sqlparse.Traits) ([]wire.Column, []sqlerr.Warning, error) {
	columns, err := Describe(c, traits)
	if err != nil {
		return nil, nil, err
	}
	notices, err := c.AsClient().ShowWarnings(c.Ctx, shards.Validator)
	return columns, notices, err
}

func describe(c *stmt.Context, text *lex.Text, traits sqlparse.Traits) ([]wire.Column, error) {
	sql := sqlparse.WithoutInto(text)
	columns, err := c.Describe(sql)
	if !sqlerr.Is(err, mysql.ER_UNSUPPORTED_PS) || traits.Writes {
		return columns, err
	}
	// A query that reads @@warning_count cannot be prepared, but it can be run for no rows.
	if text.Is(0, "DO") {
		sql = text.Append([]byte("SELECT "), 1, len(text.Tokens))
	}
	result, err := c.Fetch(shards.Validator, fmt.Sprintf("(%s\n) LIMIT 0", bytes.TrimRight(sql, "; \t\r\n")))
	if err != nil {
		return nil, err
	}
	return result.Columns, nil
}

// declareVariables gives the validator the types of the user variables that a statement reads, but not their values.
func declareVariables(c *stmt.Context, traits sqlparse.Traits) error {
	var assignments []string
	untyped := untypedVariables(c, traits)
	for _, name := range traits.Variables {
		isLent := c.Programs != nil && slices.Contains(c.Programs.OnNode.Variables, name)
		if !isLent && !slices.Contains(untyped, name) {
			assignments = append(assignments, "@"+lex.QuoteName(name)+" = "+vars.TypedNull(c.Vars.User(name).Type))
		}
	}
	if len(assignments) == 0 {
		return nil
	}
	_, err := c.Fetch(shards.Validator, "SET "+strings.Join(assignments, ", "))
	return err
}

// untypedVariables lists the user variables that have no value, and so no type, throughout a statement.
func untypedVariables(c *stmt.Context, traits sqlparse.Traits) []string {
	return slices.DeleteFunc(slices.Clone(traits.Variables), func(name string) bool {
		return traits.Assigns || c.Vars.IsSet(name)
	})
}

// withoutOwnVariables replaces each variable that only Shoal has by a distinct expression of the same type. The
// replacer turns those back in the names of columns, and is nil if there are none.
func withoutOwnVariables(text *lex.Text) (*lex.Text, *strings.Replacer) {
	editor := rewrite.New(text)
	var pairs []string
	for i := range text.Tokens {
		if text.Kind(i) != lex.SystemVariable {
			continue
		}
		if _, name := vars.SplitScope(text.Name(i)); name != vars.Autocommit && vars.OwnVariables[name] != nil {
			standIn := fmt.Sprintf("LEFT(@@hostname,%d)", 100+i)
			editor.Replace(lex.At(i), " "+standIn)
			pairs = append(pairs, " "+standIn, string(text.Raw(i)), standIn, string(text.Raw(i)))
		}
	}
	edited, err := editor.Text()
	if pairs == nil || err != nil {
		return text, nil
	}
	return edited, strings.NewReplacer(pairs...)
}
