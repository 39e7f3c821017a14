package accounts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// policyUser exists for a moment, while a password is tried on it.
const policyUser = "'shoal_password_check'@'localhost'"

// CheckPolicy returns MySQL's error if the privilege checker has a password policy that refuses a password. setter is
// the user who sets it. The password leaves the proxy only if there is a policy.
func CheckPolicy(ctx context.Context, cluster *shards.Cluster, password, setter string) error {
	conns := cluster.NewConns()
	defer conns.Finish()
	policy, err := conns.Fetch(ctx, shards.PrivilegeChecker, "SHOW GLOBAL VARIABLES WHERE variable_name "+
		"RLIKE '^(validate_password|simple_password_check|cracklib_password_check)'")
	if err != nil || len(policy.Rows) == 0 {
		return err
	}
	// The node would compare the password with the name of Shoal's own account.
	checksName := slices.ContainsFunc(policy.Rows, func(r shards.Row) bool {
		return strings.HasSuffix(r.Text(0), "check_user_name") && r.Text(1) == "ON"
	})
	reversed := []byte(setter)
	slices.Reverse(reversed)
	if checksName && (password == setter || password == string(reversed)) {
		return sqlerr.New(mysql.ER_NOT_VALID_PASSWORD, "Your password does not satisfy the current policy requirements")
	}
	conns.Use(shards.ServiceSettings.WithVariables(map[string]string{"sql_log_bin": "0"}))
	if _, err := conns.Fetch(ctx, shards.PrivilegeChecker, "DROP USER IF EXISTS "+policyUser); err != nil {
		return err
	}
	literal := lex.AppendQuoted(nil, []byte(strings.ToValidUTF8(password, "\uFFFD")), lex.Mode{})
	_, verdict := conns.FetchSecret(ctx, shards.PrivilegeChecker,
		"CREATE USER "+policyUser+" IDENTIFIED BY "+string(literal)+" ACCOUNT LOCK")
	_, err = conns.Fetch(context.WithoutCancel(ctx), shards.PrivilegeChecker, "DROP USER IF EXISTS "+policyUser)
	return cmp.Or(verdict, err)
}
