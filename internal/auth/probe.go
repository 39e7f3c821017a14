package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// MySQL itself decides whether an account has a privilege on a table or database, so patterns, partial revokes and
// mandatory roles count just as they do there. The shadow tries to revoke the privilege from a user that does not
// exist. That takes the privilege itself and GRANT OPTION, can change nothing, and fails with an error that names what
// is lacking.

// absentName is that of no user and no table. Whoever has a privilege on such a table has it on the database.
var absentName = "shoal_" + rand.Text()[:20]

// probe asks the privilege checker whether the account has a privilege on a table or database.
func (r *Rights) probe(ctx context.Context, privilege string, on schema.Name) (bool, error) {
	conns := r.Shadow.NewConns()
	defer conns.Finish()
	_, err := conns.Fetch(ctx, shards.PrivilegeChecker, fmt.Sprintf("REVOKE %s ON %s.%s FROM %s",
		privilege, lex.QuoteName(on.Database), lex.QuoteName(cmp.Or(on.Table, absentName)), absentName))
	return readProbe(err)
}

// readProbe returns the answer in a probe's error. An error that it does not know is no answer, and so allows nothing.
func readProbe(err error) (has bool, _ error) {
	if err == nil {
		return false, nil
	}
	switch e := sqlerr.From(err); e.Code {
	case mysql.ER_TABLEACCESS_DENIED_ERROR:
		return strings.HasPrefix(e.Message, "GRANT command denied"), nil
	case mysql.ER_DBACCESS_DENIED_ERROR:
		return false, nil
	case mysql.ER_NONEXISTING_GRANT, mysql.ER_NONEXISTING_TABLE_GRANT, mysql.ER_ILLEGAL_GRANT_FOR_TABLE:
		return true, nil // these come only after the check of privileges
	}
	return false, err
}
