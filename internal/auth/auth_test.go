package auth

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

var (
	root = accounts.Name{User: "root", Host: "%"}
	ann  = accounts.Name{User: "ann", Host: "10.%"}
	bob  = accounts.Name{User: "b`b", Host: "%"}
)

// fixedCatalog is a schema and accounts that never change.
type fixedCatalog struct {
	snapshot *schema.Snapshot
	accounts *accounts.Set
}

func (c fixedCatalog) Snapshot() *schema.Snapshot { return c.snapshot }
func (c fixedCatalog) Current() *accounts.Set     { return c.accounts }

func (fixedCatalog) Latest(context.Context, *accounts.Account) (accounts.NativeSeal, *accounts.Forms, error) {
	return nil, nil, nil
}

// rightsOf returns an account's rights in a cluster without nodes, so that only local decisions can be tested.
func rightsOf(name accounts.Name, grants ...grant) *Rights {
	c := fixedCatalog{
		snapshot: &schema.Snapshot{Tables: map[schema.Name]*schema.Table{}},
		accounts: accounts.NewSet([]*accounts.Account{
			{Name: root}, {Name: ann, ShadowPassword: "a", RequiresTLS: true}, {Name: bob, ShadowPassword: "b", Locked: true},
		}),
	}
	for view, sql := range map[string]string{
		"users": "select user from mysql.user", "nested": "select 1 from users", "loop": "select 1 from loop",
	} {
		name := schema.Name{Database: "d", Table: view}
		c.snapshot.Tables[name] = &schema.Table{Name: name, View: sql}
	}
	directory := &Directory{catalog: c, accounts: c, cluster: shards.NewCluster(nil, shards.Options{})}
	r := &Rights{Account: c.accounts.Named(name), set: c.accounts, directory: directory}
	for _, privilege := range []string{"SUPER", "SET_ANY_DEFINER", "SYSTEM_USER", "RELOAD", "FLUSH_TABLES", "FILE"} {
		r.answers.Store(grant{privilege, on("")}, false)
	}
	for _, lacking := range []grant{
		{"CREATE", on("e")}, {"CREATE", on("e.t")}, {"SELECT", on("mysql")}, {"SELECT", on("mysql.user")},
	} {
		r.answers.Store(lacking, false)
	}
	for _, g := range grants {
		r.answers.Store(g, true)
	}
	return r
}

// on reads "database.table", "database" or "".
func on(name string) schema.Name {
	database, table, _ := strings.Cut(name, ".")
	return schema.Name{Database: database, Table: table}
}

func scan(t *testing.T, sql string) syntax.Input {
	t.Helper()
	in, err := syntax.Scan(sql, "d", lex.Mode{})
	require.NoError(t, err, sql)
	return in
}

func TestOnlyAKnownAnswerToAProbeAllows(t *testing.T) {
	for _, c := range []struct {
		code         uint16
		message      string
		has, unknown bool
	}{
		{mysql.ER_TABLEACCESS_DENIED_ERROR, "GRANT command denied to user", true, false},
		{mysql.ER_TABLEACCESS_DENIED_ERROR, "GRANT, ALTER command denied to user", false, false},
		{mysql.ER_TABLEACCESS_DENIED_ERROR, "DROP, GRANT command denied to user", false, false},
		{mysql.ER_DBACCESS_DENIED_ERROR, "Access denied", false, false},
		{mysql.ER_NONEXISTING_TABLE_GRANT, "There is no such grant", true, false},
		{mysql.ER_LOCK_WAIT_TIMEOUT, "Lock wait timeout exceeded", false, true},
	} {
		has, err := readProbe(sqlerr.New(c.code, "%s", c.message))
		assert.Equal(t, []bool{c.has, c.unknown}, []bool{has, err != nil}, c.message)
	}
}

func TestAuthorizingWithoutANode(t *testing.T) {
	plain := rightsOf(ann, grant{"CREATE", on("d.t")})
	for sql, code := range map[string]uint16{
		"BEGIN":                    0,
		"SET @a = 1":               0,
		"DROP TEMPORARY TABLE e.t": 0,
		"CREATE TABLE t (a INT)":   0,
		"CREATE TABLE e.t (a INT)": mysql.ER_TABLEACCESS_DENIED_ERROR,
		"CREATE DATABASE e":        mysql.ER_DBACCESS_DENIED_ERROR,
		"DROP DATABASE Shoal":      mysql.ER_DBACCESS_DENIED_ERROR,
		"DROP TABLE shoal.t":       mysql.ER_DBACCESS_DENIED_ERROR,
		"SELECT * FROM shoal.t":    mysql.ER_DBACCESS_DENIED_ERROR,
		"SHOW TABLES FROM shoal":   mysql.ER_DBACCESS_DENIED_ERROR,
		"FLUSH TABLES":             mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
		"RESET REPLICA":            mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,

		"LOAD DATA INFILE 'f' INTO TABLE t": mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
	} {
		q := Request{Input: scan(t, sql)}
		_, err := plain.Authorize(t.Context(), q)
		assert.True(t, code == 0 && err == nil || sqlerr.Is(err, code), "%s: %v", sql, err)
		_, err = rightsOf(root).Authorize(t.Context(), q)
		assert.NoError(t, err, sql)
	}
	super := rightsOf(ann, grant{"SUPER", on("")})
	assert.NoError(t, super.checkCatalogMentions(t.Context(), scan(t, "SELECT * FROM shoal.jobs, catalog_nodes")))
	err := super.checkCatalogMentions(t.Context(), scan(t, "TABLE Shoal . `catalog_nodes`"))
	assert.True(t, sqlerr.Is(err, mysql.ER_TABLEACCESS_DENIED_ERROR), err)
}

type oneSlot struct{ atomic.Pointer[Verdict] }

func (s *oneSlot) Slot(*Rights, *lex.Text) *atomic.Pointer[Verdict] { return &s.Pointer }

func TestOnlyAllowedStatementsAreCached(t *testing.T) {
	cache := new(oneSlot)
	_, err := rightsOf(ann).Authorize(t.Context(), Request{Input: scan(t, "TABLE shoal.t"), Cache: cache})
	require.Error(t, err)
	assert.Nil(t, cache.Load())

	cache.Store(&Verdict{Writes: true})
	verdict, err := rightsOf(ann).Authorize(t.Context(), Request{Input: scan(t, "TABLE t"), Cache: cache})
	require.NoError(t, err)
	assert.Equal(t, Verdict{Writes: true}, verdict)
}

func TestWhatNeedsTheShadow(t *testing.T) {
	snapshot := rightsOf(ann).directory.catalog.Snapshot()
	for sql, want := range map[string]bool{
		"SELECT a FROM t":                         false,
		"SELECT 'mysql.user' FROM loop":           false,
		"SELECT * FROM information_schema.tables": true,
		"SELECT * FROM nested":                    true,
		"SELECT load_file('f')":                   true,
		"SELECT 1 INTO OUTFILE 'f'":               true,
	} {
		found := mentions{snapshot: snapshot, views: map[*schema.Table]bool{}}
		require.NoError(t, found.scan(scan(t, sql)))
		assert.Equal(t, want, found.privileged, sql)
	}
}

func TestShoalVariablesAreHiddenFromTheNode(t *testing.T) {
	in := scan(t, "SELECT /* c */ @@shoal_a,@@SESSION.Shoal_b, @@sql_mode, @shoal_c")
	assert.Equal(t, "SELECT /* c */  '' , '' , @@sql_mode, @shoal_c", string(withoutShoalVariables(in.Text)))
}

func TestUnshadow(t *testing.T) {
	gone, unknown := accounts.Name{User: "gone", Host: "h"}, accounts.Name{User: "unknown"}.Shadow()
	for text, want := range map[string]string{
		"TO '" + ann.Shadow() + "'@'%'":             "TO 'ann'@'10.%'",
		"to user '" + ann.Shadow() + "'@'proxy' on": "to user 'ann'@'10.0.0.7' on",
		"DEFINER=`" + bob.Shadow() + "`@`%`":        "DEFINER=`b``b`@`%`",
		"user '" + ann.Shadow() + "' on host '%'":   "user 'ann' on host '10.%'",
		ann.Shadow() + "@%, " + gone.Shadow():       "ann@10.%, gone",
		unknown:                                     unknown,
	} {
		assert.Equal(t, want, rightsOf(root).directory.Unshadow(text, "10.0.0.7", gone))
	}
}

func TestDefiners(t *testing.T) {
	plain, super := rightsOf(ann), rightsOf(ann, grant{"SET_ANY_DEFINER", on("")}, grant{"SYSTEM_USER", on("")})
	asAnn, asBob := "DEFINER = "+shadowSQL(ann), "DEFINER = "+shadowSQL(bob)
	for _, c := range []struct {
		rights    *Rights
		sql, want string
	}{
		{plain, "CREATE TABLE t (a INT)", ""},
		{plain, "ALTER PROCEDURE p COMMENT ''", ""},
		{plain, "CREATE PROCEDURE p() DO 1", "CREATE " + asAnn + " PROCEDURE p() DO 1"},
		{plain, "ALTER SQL SECURITY INVOKER VIEW v AS TABLE t", "ALTER " + asAnn + " SQL SECURITY INVOKER VIEW v AS TABLE t"},
		{plain, "ALTER DEFINER = CURRENT_USER() EVENT e ENABLE", "ALTER " + asAnn + " EVENT e ENABLE"},
		{plain, "ALTER DEFINER = " + ann.Shadow() + " EVENT e ENABLE", "ALTER " + asAnn + " EVENT e ENABLE"},
		{super, "ALTER DEFINER = 'b`b' EVENT e ENABLE", "ALTER " + asBob + " EVENT e ENABLE"},
		{super, "ALTER DEFINER = root EVENT e ENABLE", "ALTER  EVENT e ENABLE"},
		{super, "ALTER DEFINER = stranger EVENT e ENABLE", ""},
	} {
		sql, err := c.rights.WithDefiner(t.Context(), scan(t, c.sql))
		require.NoError(t, err, c.sql)
		assert.Equal(t, c.want, string(sql), c.sql)
	}
	for _, other := range []string{"root", "ann", "stranger", bob.Shadow()} {
		_, err := plain.WithDefiner(t.Context(), scan(t, "CREATE DEFINER = "+other+" VIEW v AS TABLE t"))
		assert.True(t, sqlerr.Is(err, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR), "%s: %v", other, err)
	}
}

func TestShowingAccounts(t *testing.T) {
	show := func(as accounts.Name, sql string) ([]string, error) {
		heading, lines, err := rightsOf(as).Show(t.Context(), Request{Input: scan(t, sql), Settings: shards.ServiceSettings})
		return append([]string{heading}, lines...), err
	}
	shown, err := show(ann, "SHOW CREATE USER CURRENT_USER")
	require.NoError(t, err)
	assert.Equal(t, "CREATE USER for ann@10.%", shown[0])
	assert.Contains(t, shown[1], "CREATE USER `ann`@`10.%` IDENTIFIED WITH 'caching_sha2_password' REQUIRE SSL PASSWORD")
	shown, err = show(root, "SHOW GRANTS")
	require.NoError(t, err)
	assert.Equal(t, []string{"Grants for root@%", "GRANT ALL PRIVILEGES ON *.* TO `root`@`%` WITH GRANT OPTION"}, shown)

	_, err = show(ann, "SHOW GRANTS FOR root")
	assert.True(t, sqlerr.Is(err, mysql.ER_TABLEACCESS_DENIED_ERROR), err)
	_, err = show(root, "SHOW GRANTS FOR stranger")
	assert.True(t, sqlerr.Is(err, mysql.ER_NONEXISTING_GRANT), err)
}
