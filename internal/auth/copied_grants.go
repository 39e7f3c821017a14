package auth

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// While the privilege checker is down, a proxy allows what its copy of the grants shows to be allowed beyond doubt. The
// copy never denies: everything else is left to that node, and so waits for its failover or fails with its error. A
// copy that is out of date does no harm, since a proxy that has missed a change is fenced on every node.

// OrWithoutChecker calls ask, which needs the privilege checker. If that node is down, it is enough that instead
// returns true.
func (r *Rights) OrWithoutChecker(ask func() error, instead func() bool) error {
	answers := r.directory.cluster.HomeAnswers()
	if !answers && instead() {
		return nil
	}
	err := ask()
	if answers && shards.IsUnavailable(err) && instead() {
		return nil
	}
	return err
}

func (r *Rights) copiedPrivileges() accounts.Privileges { return r.set.Grants.Of(r.grantees()) }

// CertainlyMayUse reports whether the copy of the grants lets the account make a database its default.
func (r *Rights) CertainlyMayUse(database string) bool {
	folded := r.directory.catalog.Snapshot().Fold(schema.Name{Database: database})
	return r.IsAdministrator() || !folded.IsSystem() && r.copiedPrivileges().MayUse(folded.Database)
}

// openVariables are session variables that MySQL lets every account set.
var openVariables = strings.Fields(`auto_increment_increment auto_increment_offset block_encryption_mode
	character_set_client character_set_results collation_connection completion_type
	cte_max_recursion_depth default_week_format div_precision_increment foreign_key_checks group_concat_max_len
	innodb_lock_wait_timeout interactive_timeout lc_time_names lock_wait_timeout max_execution_time max_join_size
	max_sort_length net_read_timeout net_write_timeout optimizer_switch sql_auto_is_null sql_big_selects sql_mode
	sql_notes sql_quote_show_create sql_safe_updates sql_select_limit sql_warnings time_zone timestamp
	transaction_isolation transaction_read_only unique_checks wait_timeout`)

// AnyoneMaySet reports whether some session variables certainly need no privilege.
func AnyoneMaySet(variables []string) bool {
	return !slices.ContainsFunc(variables, func(name string) bool { return !slices.Contains(openVariables, name) })
}

// certainlyMayRun reports whether the copy of the grants allows a query or a write. Each table that it may name must
// have SELECT and the privileges of all its verbs.
func (r *Rights) certainlyMayRun(ctx context.Context, q Request) bool {
	snapshot := r.directory.catalog.Snapshot()
	found := mentions{snapshot: snapshot, views: map[*schema.Table]bool{}}
	if q.Is(0, "CALL") || q.Temporary != nil || restrictedHint.Match(q.SQL) || found.scan(q.Input) != nil ||
		found.privileged || len(found.views) > 0 { // a view also takes its definer's privileges
		return false
	}
	body, privileges, changes := q.AsBody(), r.copiedPrivileges(), changesOf(q.Input)
	for _, name := range slices.Concat(found.tables, body.Read, body.Written) {
		name = snapshot.Fold(name)
		lacks := func(privilege string) bool { return !privileges.OnTable(privilege, name) }
		if lacks("SELECT") && (changes != nil || !usesOnly(q.Input, snapshot.Table(name), privileges.Columns(name))) ||
			slices.ContainsFunc(changes, lacks) {
			return false
		}
	}
	return r.directory.callsNoRoutine(ctx, q, found.routines)
}

// restrictedHint matches the optimizer hints that may need privileges.
var restrictedHint = regexp.MustCompile(`(?i)SET_VAR|RESOURCE_GROUP`)

// changesOf returns the privileges other than SELECT that a statement may need. FOR UPDATE counts as an UPDATE.
func changesOf(in syntax.Input) (privileges []string) {
	if in.IsAny(0, "INSERT", "REPLACE") {
		privileges = append(privileges, "INSERT")
	}
	if in.Is(0, "REPLACE") {
		privileges = append(privileges, "DELETE")
	}
	for i := range in.Tokens {
		for _, verb := range []string{"UPDATE", "DELETE"} {
			if in.Is(i, verb) {
				privileges = append(privileges, verb)
			}
		}
	}
	return privileges
}

// usesOnly reports whether a query can read no columns of a table but some. The table may be nil. Names must be ASCII,
// since MySQL's rules for the case of other letters are not Go's.
func usesOnly(in syntax.Input, table *schema.Table, columns []string) bool {
	if table == nil || len(columns) == 0 {
		return false
	}
	others := []string{"_rowid"}
	for _, column := range table.Columns {
		if !slices.Contains(columns, column.Name) {
			others = append(others, column.Name)
		}
	}
	for i := range in.Tokens {
		if in.Is(i, "*") && !in.Is(i-2, "COUNT", "(", "*", ")") || in.IsAny(i, "NATURAL", "TABLE") {
			return false
		}
		mayBe := func(column string) bool {
			name := in.Identifier(i)
			return strings.EqualFold(name, column) || !isASCII(name) || !isASCII(column)
		}
		if in.IsName(i) && slices.ContainsFunc(others, mayBe) {
			return false
		}
	}
	return true
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// callsNoRoutine reports whether all functions of a statement are built in. That is so if another node, which has no
// routine of any of their names, can prepare it.
func (d *Directory) callsNoRoutine(ctx context.Context, q Request, called []string) bool {
	conns := d.cluster.NewConns()
	defer conns.Finish()
	if len(called) > 0 {
		routines, err := conns.Fetch(ctx, shards.Validator, selectRoutines(called))
		if err != nil || len(routines.Rows) > 0 {
			return false
		}
	}
	conns.Use(q.Settings)
	_, err := conns.Describe(ctx, withoutShoalVariables(q.Text))
	return err == nil && conns.UsesStandIn()
}
