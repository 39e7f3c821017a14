package stmt

import (
	"github.com/shoal-sql/shoal/internal/binlog"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/rewrite"
)

// LogStatus returns the position of the cluster's binary log. It begins no transaction.
func (c *Context) LogStatus() (binlog.Status, error) {
	c.Txn.Locks.Timeout = c.Settings.LockTimeout
	if err := c.Txn.Locks.AcquireLayout(c.Ctx, mdl.Read); err != nil {
		return binlog.Status{}, err
	}
	return binlog.ReadStatus(c.Ctx, c.Services)
}

// IsGTIDSet reports whether a system variable, named in lower case, is one of the cluster's GTID sets.
func IsGTIDSet(name string) bool { return name == "gtid_executed" || name == "gtid_purged" }

// GTIDSet returns the value of a variable for which [IsGTIDSet] is true.
func GTIDSet(status binlog.Status, name string) string {
	if name == "gtid_purged" {
		return status.Purged
	}
	return status.Executed
}

// GTIDSetAt returns the name of the GTID set that a token reads, or "". It allocates nothing for most other variables.
func GTIDSetAt(text *lex.Text, i int) string {
	raw := text.Raw(i)
	if text.Kind(i) != lex.SystemVariable || raw[len(raw)-1]|0x20 != 'd' && raw[len(raw)-1] != '`' {
		return ""
	}
	scope, name := vars.SplitScope(text.Name(i))
	isTarget := text.Is(0, "SET") && text.IsAny(i+1, "=", ":=") && (i == 1 || startsItem(text, i))
	if !IsGTIDSet(name) || scope != "" && scope != "global" || isTarget {
		return ""
	}
	return name
}

// startsItem reports whether a token follows a comma that is not in parentheses.
func startsItem(text *lex.Text, i int) bool {
	comma := text.Find(0, ",")
	for comma >= 0 && comma < i-1 {
		comma = text.Find(comma+1, ",")
	}
	return comma == i-1
}

// WithGTIDSets returns the context with the cluster's GTID sets as literals in place of their variables.
func (c *Context) WithGTIDSets() (*Context, error) {
	status, err := c.LogStatus()
	if err != nil {
		return nil, err
	}
	var edits []rewrite.Edit
	for i := range c.Text.Tokens {
		if name := GTIDSetAt(c.Text, i); name != "" {
			edits = append(edits, Replacement(i, i+1, types.TextSQL(GTIDSet(status, name))))
		}
	}
	return c.WithEdits(edits)
}
