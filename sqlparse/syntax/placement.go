package syntax

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const (
	// BroadcastVersion is the version in the comment that hides a placement from a plain MySQL.
	BroadcastVersion = 99999
	// PartitionVersion is the version in the comment in which MySQL shows a partitioning clause.
	PartitionVersion = 50100
)

var hiddenPartitioning = regexp.MustCompile(`^\s*/\*!(` + strconv.Itoa(BroadcastVersion) + `)\s+(?i:PARTITION\s)`)

// RevealPartitioning returns a CREATE TABLE in which the PARTITION BY at its end, which a comment hides from a plain
// MySQL, counts. It returns nil if there is no such comment.
func (in Input) RevealPartitioning() []byte {
	if !in.Is(0, "CREATE", "TABLE") {
		return nil
	}
	end := int(in.Tokens[len(in.Tokens)-1].End)
	// Other comments may come first, or end there.
	for {
		if at := hiddenPartitioning.FindSubmatchIndex(in.SQL[end:]); at != nil {
			return slices.Concat(in.SQL[:end+at[2]], []byte(strconv.Itoa(PartitionVersion)), in.SQL[end+at[3]:])
		}
		length := bytes.Index(in.SQL[end:], []byte("*/"))
		if length < 0 {
			return nil
		}
		end += length + len("*/")
	}
}

// Placement is what a statement says about where a table's rows live. Without a clause it is single.
type Placement struct {
	// Span holds the tokens that no node may see. It is empty for a BROADCAST in a version comment.
	lex.Span
	Kind schema.Placement
	// Key names the shard key's columns. If it is empty, the primary key is meant.
	Key        []string
	ByHash     bool
	Partitions int
	// Err says that the clause is malformed or not supported.
	Err error
}

// placement looks for a placement clause among the table options in a span.
func (in Input) placement(options lex.Span) (p Placement) {
	if at := in.Find(options.From, "PARTITION", "BY"); options.Contains(at) {
		p.Err = in.readPartitioning(&p, at)
	}
	last := options.To - 1
	written := !options.Empty() && in.isBroadcast(last)
	switch {
	case p.Err != nil, !written && !in.hasHiddenBroadcast():
	case p.Kind == schema.Sharded:
		p.Err = sqlerr.Unsupported("a table that is both sharded and BROADCAST")
	case written:
		p.Kind, p.Span = schema.Broadcast, lex.At(last)
	default:
		p.Kind = schema.Broadcast
	}
	return p
}

// beforeNames are the tokens that are followed by a name rather than by a new option.
var beforeNames = []string{
	"=", ",", "LIKE", "TABLESPACE", "ENGINE", "DROP", "COLUMN", "INDEX", "KEY", "AFTER", "TO", "AS", "RENAME",
	"CHECK", "CONSTRAINT", "PARTITION", "REFERENCES", "TABLE", "BY",
}

// isBroadcast reports whether token i is the option BROADCAST, and not something of that name.
func (in Input) isBroadcast(i int) bool {
	followsTableName := i == 3 && in.Is(1, "TABLE")
	return in.Is(i, "BROADCAST") && (followsTableName || !in.Is(i-1, ".") && !in.IsAny(i-1, beforeNames...))
}

// hasHiddenBroadcast reports whether BROADCAST ends the statement in a comment, as SHOW CREATE TABLE prints it.
func (in Input) hasHiddenBroadcast() bool {
	last := in.Tokens[len(in.Tokens)-1]
	if !bytes.Contains(in.SQL[last.End:], []byte("/*!")) {
		return false
	}
	var revealed lex.Text
	mode := in.Mode
	mode.Version = BroadcastVersion
	if revealed.Scan(in.SQL, mode) != nil {
		return false
	}
	i := len(revealed.Tokens) - 1
	return revealed.Is(i, "BROADCAST") && revealed.Tokens[i].Start >= last.End
}

// readPartitioning reads the PARTITION BY at a token. RANGE, LIST, HASH of an expression and named partitions are left
// to MySQL.
func (in Input) readPartitioning(p *Placement, at int) error {
	i := in.Skip(at+2, "LINEAR")
	if !in.IsAny(i, "KEY", "HASH") {
		return nil
	}
	p.Kind, p.ByHash = schema.Sharded, in.Is(i, "HASH")
	i++
	if !p.ByHash && in.Is(i, "ALGORITHM", "=") {
		i += 3
	}
	if p.ByHash && in.Is(i, "(") && in.Close(i) > i+2 {
		*p = Placement{} // an expression is no shard key
		return nil
	}
	i, err := in.readShardKey(p, i)
	if err != nil {
		return err
	}
	if in.Is(i, "PARTITIONS") {
		n, err := strconv.ParseUint(string(in.Raw(i+1)), 10, 64)
		if err != nil {
			return in.SyntaxError(i + 1)
		}
		if n == 0 {
			return sqlerr.New(mysql.ER_NO_PARTS_ERROR, "Number of partitions = 0 is not an allowed value")
		}
		p.Partitions, i = int(min(n, math.MaxInt32)), i+2
	}
	if in.Is(i, "(", "PARTITION") || in.Is(i, "SUBPARTITION") {
		*p = Placement{} // statements may name these partitions
		return nil
	}
	p.Span = between(at, i)
	return nil
}

// readShardKey reads the list of columns at token i, and returns the place after it.
func (in Input) readShardKey(p *Placement, i int) (next int, err error) {
	columns, next, err := in.List(i)
	if err != nil {
		return next, err
	}
	if p.ByHash && len(columns) != 1 {
		return next, in.SyntaxError(next - 1)
	}
	for _, column := range columns {
		if column.Len() != 1 || !in.IsName(column.From) {
			return next, in.SyntaxError(column.From)
		}
	}
	p.Key = in.Identifiers(columns)
	return next, nil
}
