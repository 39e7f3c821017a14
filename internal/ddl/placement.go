package ddl

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// broadcastVersion is the version in the comment that hides BROADCAST from a plain MySQL.
const broadcastVersion = 99999

// placement is what a statement says about where a table's rows live.
type placement struct {
	kind schema.Placement
	// key names the shard key's columns. If it is empty, the primary key is meant.
	key        []string
	byHash     bool
	partitions int
	// clause holds the tokens that no node may see.
	clause lex.Span
}

// parsePlacement looks for a placement clause among the table options in a span.
func parsePlacement(text syntax.Input, options lex.Span) (p placement, err error) {
	if at := text.Find(options.From, "PARTITION", "BY"); at >= 0 && at < options.To {
		p, err = parsePartitioning(text, at)
		if err != nil {
			return p, err
		}
	}
	last := options.To - 1
	written := last >= options.From && text.Is(last, "BROADCAST") && !takesName(text, last-1)
	if !written && !hasHiddenBroadcast(text) {
		return p, nil
	}
	if p.kind == schema.Sharded {
		return p, sqlerr.Unsupported("a table that is both sharded and BROADCAST")
	}
	p.kind = schema.Broadcast
	if written {
		p.clause = lex.Span{From: last, To: options.To}
	}
	return p, nil
}

// takesName reports whether a name, rather than a new option, follows token i.
func takesName(text syntax.Input, i int) bool {
	if i == 2 && text.Is(1, "TABLE") {
		return false // the table's name
	}
	return text.Is(i, ".") || text.IsAny(i, "=", "LIKE", "TABLESPACE", "ENGINE", "DROP", "COLUMN", "INDEX",
		"KEY", "AFTER",
		"TO", "AS", "RENAME", "CHECK", "CONSTRAINT", "PARTITION", "REFERENCES", "TABLE", "BY", ",")
}

func hasHiddenBroadcast(text syntax.Input) bool {
	last := text.Tokens[len(text.Tokens)-1]
	if !bytes.Contains(text.SQL[last.End:], []byte("/*!")) {
		return false
	}
	var revealed lex.Text
	mode := text.Mode
	mode.Version = broadcastVersion
	if revealed.Scan(text.SQL, mode) != nil {
		return false
	}
	i := len(revealed.Tokens) - 1
	return revealed.Is(i, "BROADCAST") && revealed.Tokens[i].Start >= last.End
}

// parsePartitioning reads the PARTITION BY at token at. RANGE and LIST are left to MySQL.
func parsePartitioning(text syntax.Input, at int) (placement, error) {
	i := text.Skip(at+2, "LINEAR")
	if !text.IsAny(i, "KEY", "HASH") {
		return placement{}, nil
	}
	p := placement{kind: schema.Sharded, byHash: text.Is(i, "HASH")}
	i++
	if !p.byHash && text.Is(i, "ALGORITHM", "=") {
		i += 3
	}
	columns, i, err := text.List(i)
	if err != nil {
		return p, err
	}
	if p.byHash && len(columns) != 1 {
		return p, text.SyntaxError(i - 1)
	}
	for _, column := range columns {
		isName := column.From+1 == column.To && text.IsName(column.From)
		if !isName && p.byHash {
			return p, sqlerr.Unsupported("PARTITION BY HASH of an expression: name a column")
		} else if !isName {
			return p, text.SyntaxError(column.From)
		}
	}
	p.key = text.Identifiers(columns)
	if text.Is(i, "PARTITIONS") {
		n, err := strconv.ParseUint(string(text.Raw(i+1)), 10, 64)
		switch {
		case err != nil:
			return p, text.SyntaxError(i + 1)
		case n == 0:
			return p, sqlerr.New(mysql.ER_NO_PARTS_ERROR, "Number of partitions = 0 is not an allowed value")
		}
		p.partitions, i = int(min(n, math.MaxInt32)), i+2
	}
	if text.Is(i, "(", "PARTITION") || text.Is(i, "SUBPARTITION") {
		return p, sqlerr.Unsupported("named partitions or subpartitions of a sharded table")
	}
	p.clause = lex.Span{From: at, To: i}
	return p, nil
}

// blank returns the statement with spaces in place of some tokens, so that comments stay whole.
func blank(text syntax.Input, spans ...lex.Span) []byte {
	sql := bytes.Clone(text.SQL)
	for _, span := range spans {
		for _, token := range text.Tokens[span.From:span.To] {
			for i := token.Start; i < token.End; i++ {
				sql[i] = ' '
			}
		}
	}
	return sql
}

// withoutPlacement returns the statement as MySQL can parse it.
func withoutPlacement(text syntax.Input) []byte {
	end := len(text.Tokens)
	if query := queryOfCreate(text); query.From < query.To {
		end = query.From
	}
	if text.Is(end-1, "BROADCAST") && !takesName(text, end-2) {
		return blank(text, lex.Span{From: end - 1, To: end})
	}
	return text.SQL
}

// applyTo gives the placement to a table that was just read from the home node.
func (p placement) applyTo(table *schema.Table) error {
	table.Placement, table.Partitions, table.ShardKey = p.kind, p.partitions, nil
	if p.kind != schema.Sharded {
		return nil
	}
	notFound := sqlerr.New(mysql.ER_FIELD_NOT_FOUND_PART_ERROR,
		"Field in list of fields for partition function not found in table")
	if len(p.key) == 0 {
		at := slices.IndexFunc(table.Indexes, func(index schema.Index) bool {
			return index.Unique && !slices.ContainsFunc(index.Columns, func(c int) bool {
				return !table.Columns[c].NotNull
			})
		})
		if at < 0 {
			return notFound
		}
		table.ShardKey = table.Indexes[at].Columns
	}
	for _, name := range p.key {
		column := table.Column(name)
		switch {
		case column < 0 && p.byHash:
			return sqlerr.New(mysql.ER_BAD_FIELD_ERROR, "Unknown column '%s' in 'partition function'", name)
		case column < 0:
			return notFound
		case slices.Contains(table.ShardKey, column):
			return sqlerr.New(mysql.ER_SAME_NAME_PARTITION_FIELD, "Duplicate partition field name '%s'", name)
		}
		table.ShardKey = append(table.ShardKey, column)
	}
	for _, column := range table.ShardKey {
		if err := checkKeyColumn(&table.Columns[column]); err != nil {
			return err
		}
	}
	return nil
}

func checkKeyColumn(column *schema.Column) error {
	var what string
	switch t := column.Type; {
	case column.Generated:
		what = "a generated column"
	case column.OnUpdateNow:
		what = "a column with ON UPDATE"
	case column.Large:
		what = "a TEXT or BLOB column"
	case schema.KeyKind(t) != "":
		return nil
	case t.Kind == types.String || t.Kind == types.Enum:
		what = "a column of the collation " + t.Collation.Name()
	default:
		what = "a column of type " + t.String()
	}
	return sqlerr.Unsupported("%s in a shard key (%s)", what, column.Name)
}

func placementOf(table *schema.Table) placement {
	p := placement{kind: table.Placement, partitions: table.Partitions}
	for _, column := range table.ShardKey {
		p.key = append(p.key, table.Columns[column].Name)
	}
	return p
}
