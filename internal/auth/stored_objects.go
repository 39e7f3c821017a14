package auth

import (
	"context"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
)

// objectKind names the table of information_schema that lists a kind of object, and the prefix of its columns.
type objectKind struct{ table, columnPrefix string }

var (
	viewObject    = objectKind{"views", "table"}
	routineObject = objectKind{"routines", "routine"}
	eventObject   = objectKind{"events", "event"}
)

// protectSystemObject requires SYSTEM_USER to change or drop an object whose definer has that privilege, as the
// service account does.
func (r *Rights) protectSystemObject(ctx context.Context, kind objectKind, name schema.Name) error {
	if !r.directory.cluster.Dialect().Features().SystemUsers {
		return nil
	}
	sql := fmt.Sprintf("SELECT 1 FROM information_schema.%s o JOIN mysql.global_grants g "+
		"ON CAST(CONCAT(g.user, '@', g.host) AS BINARY) = CAST(o.definer AS BINARY) WHERE g.priv = 'SYSTEM_USER' "+
		"AND o.%s_schema = %s AND o.%[2]s_name = %[4]s",
		kind.table, kind.columnPrefix, types.TextSQL(name.Database), types.TextSQL(name.Table))
	rows, err := r.directory.query(ctx, shards.PrivilegeChecker, sql)
	if err != nil || len(rows) == 0 {
		return err
	}
	return r.RequireAny(ctx, "SYSTEM_USER")
}

// requireOnTrigger requires TRIGGER on a trigger's table, or on its database if there is no such trigger.
func (r *Rights) requireOnTrigger(ctx context.Context, trigger schema.Name) error {
	sql := fmt.Sprintf("SELECT event_object_table FROM information_schema.triggers "+
		"WHERE trigger_schema = %s AND trigger_name = %s",
		types.TextSQL(trigger.Database), types.TextSQL(trigger.Table))
	rows, err := r.directory.query(ctx, shards.MetadataStore, sql)
	if err != nil {
		return err
	}
	on := schema.Name{Database: trigger.Database}
	if len(rows) > 0 {
		on.Table = rows[0].Text(0)
	}
	return r.require(ctx, on, "TRIGGER")
}

// requireAlterRoutine requires ALTER ROUTINE on a PROCEDURE or FUNCTION, or on its database.
func (r *Rights) requireAlterRoutine(ctx context.Context, routineType string, routine schema.Name) error {
	has, err := r.Has(ctx, "ALTER ROUTINE", schema.Name{Database: routine.Database})
	if has || err != nil {
		return err
	}
	sql := fmt.Sprintf("SELECT 1 FROM mysql.procs_priv "+
		"WHERE CAST(CONCAT(QUOTE(user), '@', QUOTE(host)) AS BINARY) IN (%s) AND db = %s AND routine_name = %s "+
		"AND routine_type = %s AND FIND_IN_SET('Alter Routine', proc_priv)",
		literals(r.grantees()), types.TextSQL(routine.Database), types.TextSQL(routine.Table),
		types.TextSQL(routineType))
	rows, err := r.directory.query(ctx, shards.PrivilegeChecker, sql)
	if err != nil || len(rows) > 0 {
		return err
	}
	return sqlerr.New(mysql.ER_PROCACCESS_DENIED_ERROR, "alter routine command denied to user %s for routine '%s'",
		r.Name, routine)
}
