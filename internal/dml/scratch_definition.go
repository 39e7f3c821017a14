package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// scratchDefinition is that of a table's scratch tables.
type scratchDefinition struct {
	// columns has the definition of each column in each form, and options is what follows their list.
	columns [scratchForms][]string
	options string
	// bareTimestamp names a TIMESTAMP column that is NOT NULL and has no default, if there is one.
	bareTimestamp string
}

// definitionVariables are those under which a table's definition is printed and read back.
var definitionVariables = map[string]string{
	"character_set_client":  "'utf8mb4'",
	"character_set_results": "'utf8mb4'",
	"collation_connection":  "'utf8mb4_0900_ai_ci'",
	"sql_mode":              "'ALLOW_INVALID_DATES'",
	"sql_quote_show_create": "",

	"show_gipk_in_create_table_and_information_schema": "",
}

// createStatement returns the statement that creates the scratch table.
func (s *scratchTable) createStatement(ctx context.Context) (create shards.Statement, err error) {
	d := s.definition.Load()
	// A single table may be temporary, or may have been changed on its node.
	if d == nil || s.table.Placement == schema.Single {
		d, err = s.readDefinition(ctx)
		if err != nil {
			return create, err
		}
		s.definition.Store(d)
	}
	// A node would give such a column a default and ON UPDATE. The setting cannot be changed within a transaction.
	if d.bareTimestamp != "" && s.Settings().Variable("explicit_defaults_for_timestamp") == "0" {
		return create, sqlerr.Unsupported("this write with explicit_defaults_for_timestamp off, "+
			"to a table whose TIMESTAMP column %s has no default", d.bareTimestamp)
	}
	columns := slices.Clone(d.columns[s.form])
	for i := 0; i < len(s.defaulted) && s.form == nullable; i++ {
		columns[s.defaulted[i]] = d.columns[withoutID][s.defaulted[i]]
	}
	sql := fmt.Sprintf("CREATE TEMPORARY TABLE %s.%s (%s, %s BIGINT AUTO_INCREMENT INVISIBLE PRIMARY KEY)%s",
		lex.QuoteName(s.table.Database), s.alias(), strings.Join(columns, ", "), scratchRow, d.options)
	return shards.Statement{SQL: sql, Variables: definitionVariables, Scratch: true}, nil
}

func (s *scratchTable) readDefinition(ctx context.Context) (*scratchDefinition, error) {
	database := lex.QuoteName(s.table.Database)
	shown := s.Conns.Run(ctx, shards.MetadataStore, shards.Statement{
		SQL: "SHOW CREATE TABLE " + database + "." + lex.QuoteName(s.table.Table), Variables: definitionVariables,
	})[0]
	if shown.Err != nil {
		return nil, shown.Err
	}
	text, err := syntax.Scan(shown.Rows[0].Text(1), "", lex.Mode{Version: s.Text.Mode.Version})
	if err != nil {
		return nil, err
	}
	items, end, err := text.List(text.Find(0, "("))
	if err != nil {
		return nil, err
	}
	items = items[:len(s.table.Columns)]
	d := new(scratchDefinition)
	edits := [scratchForms]*rewrite.Editor{rewrite.New(text.Text), rewrite.New(text.Text), rewrite.New(text.Text)}
	for i, item := range items {
		notNull := text.Find(item.From, "NOT", "NULL")
		if at := text.Find(item.From, "AUTO_INCREMENT"); item.Contains(at) {
			edits[asStored].Delete(lex.At(at))
			edits[withoutID].Delete(lex.Span{From: notNull, To: at + 1})
			edits[nullable].Delete(lex.Span{From: notNull, To: at + 1})
		} else if item.Contains(notNull) {
			edits[nullable].Delete(lex.At(notNull))
		}
		column, hasDefault := s.table.Columns[i], item.Contains(text.Find(item.From, "DEFAULT"))
		if column.Type.Kind == types.Timestamp && column.NotNull && !column.Generated && !hasDefault {
			d.bareTimestamp = column.Name
		}
	}
	d.options = " ENGINE = InnoDB"
	for _, option := range []string{"CHARSET", "COLLATE"} {
		if at := text.Find(end, option, "="); at >= 0 {
			d.options += " " + text.Source(lex.Span{From: at, To: at + 3})
		}
	}
	for form, editor := range edits {
		for _, item := range items {
			d.columns[form] = append(d.columns[form], editor.Span(item))
		}
	}
	return d, nil
}
