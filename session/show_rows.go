package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// tableOf returns a JSON_TABLE expression that lets a node query rows of Shoal's. Each column is a
// name and a type, each field is UTF-8 or nil, and more defines further columns.
func tableOf(columns []string, rows [][]*string, more ...string) string {
	data, _ := json.Marshal(append([][]*string{}, rows...)) // strings can always be encoded
	for i, column := range columns {
		more = append(more, fmt.Sprintf("%s PATH _utf8mb4'$[%d]'", column, i))
	}
	return fmt.Sprintf("JSON_TABLE(_utf8mb4 X'%x', _utf8mb4'$[*]' COLUMNS (%s))", data, strings.Join(more, ", "))
}

// rowsWhere has the home node choose the rows that meet a condition of the client's.
func (s *Session) rowsWhere(ctx context.Context, shown *shards.Result, condition string) ([]shards.Row, error) {
	var columns []string
	for _, column := range shown.Columns {
		declared := "TEXT CHARACTER SET utf8mb4"
		switch kind := kindOfParameter(column.Type); {
		case kind == types.Int:
			declared = "DECIMAL(20)"
		case kind.HasDate():
			declared = "DATETIME"
		case column.Name == "Name" || column.Name == "Table" || column.Name == "Database":
			declared += " COLLATE utf8mb4_bin"
		}
		columns = append(columns, lex.QuoteName(column.Name)+" "+declared)
	}
	rows := make([][]*string, len(shown.Rows))
	for n, fields := range shown.Rows {
		rows[n] = make([]*string, len(fields))
		for i, field := range fields {
			if field != nil {
				rows[n][i] = new(s.fromResults(field))
			}
		}
	}
	chosen, err := s.conns.Fetch(ctx, shards.Validator,
		fmt.Sprintf("SELECT `#` FROM %s shown WHERE (%s) ORDER BY 1 LIMIT %d",
			tableOf(columns, rows, "`#` FOR ORDINALITY"), condition, uint64(math.MaxUint64)))
	if err != nil {
		return nil, err
	}
	var kept []shards.Row
	for _, row := range chosen.Rows {
		kept = append(kept, shown.Rows[unsigned(row[0])-1])
	}
	return kept, nil
}

// fromResults converts text that a node sent under the client's settings to UTF-8.
func (s *Session) fromResults(field []byte) string {
	return string(types.Transcode(field, cmp.Or(s.state.results, types.Utf8mb4Default), types.Utf8mb4Default))
}

// unsigned reads a count that a node sent. NULL is 0.
func unsigned(field []byte) uint64 {
	n, _ := strconv.ParseUint(string(field), 10, 64)
	return n
}
