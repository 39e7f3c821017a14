package syntax

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// fields maps paths in a tree to their values as [show] prints them.
type fields map[string]string

var trees = map[string]fields{
	"SELECT 1":                 {"": "Other", "Object": "", "Err": "1064"},
	"CREATE UNDO TABLESPACE s": {"": "Other", "Object": "TABLESPACE", "UnknownOptions": "true", "Err": ""},
	"create schema if not exists x CHARSET latin1": {
		"": "Database", "Verb": "CREATE", "Object": "DATABASE", "IfNotExists": "if not exists", "IfExists": "",
		"Name": "x", "Options": "CHARSET latin1", "Err": "",
	},
	"DROP DATABASE":                           {"Err": "1064"},
	"DROP DATABASE ``":                        {"Err": "1102"},
	"ALTER DATABASE CHARSET latin1":           {"Unnamed": "true", "Ambiguous": "false"},
	"ALTER DATABASE charset COLLATE `binary`": {"Unnamed": "true", "Ambiguous": "true"},

	"CREATE TABLE e.t (a INT DEFAULT 1, b INT CHECK (b <> DEFAULT(a)), KEY k (b(3), a), CONSTRAINT f FOREIGN KEY (a) " +
		"REFERENCES p (x) ON UPDATE CASCADE) ENGINE=InnoDB AUTO_INCREMENT=7 PARTITION BY KEY (a, b) PARTITIONS 4": {
		"": "CreateTable", "Table": "e.t", "Engine": "InnoDB", "Counter": "7", "Query": "", "Like": "nil",
		"Items.Keyword": "||KEY|CONSTRAINT", "Items.Name": "a|b|k|f", "Items.Constraint": "|||FOREIGN",
		"Items.HasDefault": "true|false|false|false", "Items.Parts": "|b|b|a|a",
		"ForeignKeys.Parent": "e.p", "ForeignKeys.Columns": "a", "ForeignKeys.ParentColumns": "x",
		"Parents":        "e.p",
		"Placement.Kind": "sharded", "Placement.Key": "a|b", "Placement.Partitions": "4",
		"Placement.Span": "PARTITION BY KEY (a, b) PARTITIONS 4",
	},
	"CREATE TEMPORARY TABLE t (LIKE e.u)": {"Temporary": "true", "Like": "e.u", "Items": ""},
	"CREATE TABLE t (a INT) BROADCAST IGNORE AS (SELECT 1 UNION SELECT 2)": {
		"Body": "(a INT) BROADCAST", "Query": "(SELECT 1 UNION SELECT 2)", "OnDuplicate": "IGNORE",
		"Placement.Kind": "broadcast", "Placement.Span": "BROADCAST", "External": "",
	},
	"CREATE TABLE t (a INT REFERENCES e.p) DATA DIRECTORY '/d' UNION (u) TABLESPACE s": {
		"External.Kind": "0|1|2|3", "Parents": "e.p", "ForeignKeys": "",
	},
	"CREATE TABLE t (a INT) /*!99999 BROADCAST */":            {"Placement.Kind": "broadcast", "Placement.Span": ""},
	"CREATE TABLE t (a INT) TABLESPACE broadcast":             {"Placement.Kind": "single"},
	"CREATE TABLE t (a INT) PARTITION BY RANGE (a)":           {"Placement.Kind": "single", "Partitioned": "true"},
	"CREATE TABLE t (a INT) PARTITION BY HASH (a + 1)":        {"Placement.Kind": "single", "Partitioned": "true"},
	"CREATE TABLE t (a INT) PARTITION BY KEY (a + 1)":         {"Placement.Err": "1064"},
	"CREATE TABLE t (a INT) PARTITION BY KEY () PARTITIONS 0": {"Placement.Err": "1504"},
	"CREATE TABLE t (a INT) PARTITION BY KEY () BROADCAST":    {"Placement.Err": "1235"},

	"ALTER TABLE t ALGORITHM = copy, LOCK none, RENAME TO e.u, CHANGE a b INT, DROP COLUMN c, ADD d INT FIRST, " +
		"ADD KEY (d), ADD CONSTRAINT x UNIQUE (d), COMMENT 'x', DROP INDEX i PARTITION BY HASH (d)": {
		"": "AlterTable", "Changes.Kind": "1|2|3|4|5|6|7|8|9|0", "Changes.Value": "COPY|NONE||||||||",
		"Changes.Column": "|||a|c|||||", "Changes.NewColumn": "|||b||||||", "Changes.Key": "||||||KEY|UNIQUE||INDEX",
		"Removals.NewName": "e.u", "PositionsColumn": "true", "Placement.ByHash": "true", "Partitioning": "",
	},
	"ALTER TABLE t FORCE, AUTO_INCREMENT 0":           {"Changes.Kind": "0|0", "Counter": "1"},
	"ALTER TABLE t FORCE REMOVE PARTITIONING":         {"Changes.Span": "FORCE", "Partitioning": "REMOVE PARTITIONING"},
	"ALTER TABLE t BROADCAST":                         {"Changes": "", "Placement.Kind": "broadcast"},
	"ALTER TABLE t DROP broadcast":                    {"Changes.Column": "broadcast", "Placement.Kind": "single"},
	"ALTER TABLE t DISABLE KEYS":                      {"TogglesKeys": "true"},
	"ALTER TABLE t DISABLE KEYS, FORCE":               {"TogglesKeys": "false"},
	"ALTER TABLE t discard TABLESPACE":                {"Transport": "discard", "MovesTablespace": "true"},
	"ALTER TABLE t TRUNCATE PARTITION p":              {"TruncatesPartition": "true", "Removals.NewName": "nil"},
	"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u": {"Exchange": "d.u"},

	"CREATE UNIQUE INDEX i ON t (a)": {"": "Index", "Table": "d.t"},
	"RENAME TABLES a TO b, e.c TO f": {
		"Renamings.Old": "d.a|e.c", "Renamings.New": "d.b|d.f", "Err": "",
	},
	"RENAME TABLE a b":              {"Renamings.New": "1064"},
	"RENAME TABLE a TO b c":         {"Err": "1064"},
	"RENAME TABLE IF EXISTS a TO b": {"Err": "1064"},
	"DROP TABLE IF EXISTS a, e.b CASCADE": {
		"": "Drop", "Tables": "d.a|e.b", "IfExists": "IF EXISTS", "Err": "",
	},
	"DROP VIEW a, ``, b": {"Tables": "d.a|1103"},
	"DROP TABLE a b":     {"Err": "1064"},
	"TRUNCATE t":         {"": "Truncate", "Table": "d.t"},
	"ANALYZE LOCAL TABLE a, b": {
		"": "TableCommand", "Tables": "d.a|d.b", "UnknownOptions": "false",
	},
	"LOCK TABLES a AS x READ, b WRITE":              {"Tables": "d.a|d.b"},
	"ALTER SQL SECURITY INVOKER VIEW v AS SELECT 1": {"Definer": "nil", "DefinerClause.From": "1", "Query": "SELECT 1"},
	"CREATE OR REPLACE DEFINER = user@H VIEW v (a) AS SELECT 1 WITH LOCAL CHECK OPTION": {
		"": "View", "OrReplace": "true", "Definer": "user@h", "DefinerClause": "DEFINER = user@H", "Query": "SELECT 1",
	},

	"CREATE TRIGGER e.g BEFORE INSERT ON t FOR EACH ROW BEGIN INSERT IGNORE INTO a SET x = 1; " +
		"UPDATE b JOIN f.c SET x = 1; DELETE FROM h WHERE 1; CALL p(); END": {
		"": "Program", "Table": "e.t", "Body.Written": "e.a|e.b|f.c|e.FROM|e.h", "Body.Calls": "e.p",
		"Body.Unchecked": "false",
	},
	"CREATE PROCEDURE p() BEGIN PREPARE s FROM @x; END": {"HasParameters": "true", "Body.Unchecked": "true"},
	"CREATE PROCEDURE p() DROP TEMPORARY TABLE t":       {"Body.Unchecked": "false"},
	"CREATE FUNCTION f RETURNS STRING SONAME 'f.so'":    {"Loadable": "true", "HasParameters": "false"},
	"DROP TRIGGER IF EXISTS g":                          {"Name": "d.g", "Table": "nil", "Body.Parts": ""},
	"ALTER EVENT v ON SCHEDULE AT f() RENAME TO e.w":    {"ScheduleCalls": "true", "NewName": "e.w"},
	"CREATE EVENT v ON SCHEDULE AT NOW() DO CALL p(1)":  {"ScheduleCalls": "false", "Body.Calls": "d.p"},

	"CREATE USER IF NOT EXISTS a IDENTIFIED BY 'x', 'b'@'H' IDENTIFIED WITH mysql_native_password, c ACCOUNT LOCK": {
		"": "DefineUsers", "Span": "CREATE USER IF NOT EXISTS", "Users.Account": "a@%|b@h|c@%",
		"Users.Password": "x||nil", "Options.Locked": "true", "Options.RequiresTLS": "nil", "Err": "",
	},
	"ALTER USER USER() REQUIRE NONE":         {"Users.Account": "current", "Options.RequiresTLS": "false"},
	"CREATE USER ''":                         {"Err": "1235"},
	"CREATE USER a IDENTIFIED WITH other":    {"Err": "1235"},
	"CREATE USER a COMMENT 'x'":              {"Err": "1235"},
	"CREATE USER " + strings.Repeat("a", 33): {"Err": "1470"},
	"DROP USER IF EXISTS a, b":               {"": "DropUsers", "Accounts": "a@%|b@%", "Err": ""},
	"DROP USER a b":                          {"Err": "1064"},
	"RENAME USER a TO b@h":                   {"": "RenameUser", "Old": "a@%", "New": "b@h", "Err": ""},
	"RENAME USER a TO b, c TO d":             {"Err": "1235"},
	"SET PASSWORD = 'x'":                     {"User.Account": "current", "User.Password": "x", "Err": ""},
	"SET PASSWORD FOR a TO RANDOM":           {"": "SetPassword", "Err": "1235"},
	"REVOKE SELECT ON `SHOAL`.* FROM a":      {"OnCatalog": "true"},
	"GRANT r, s@h TO a":                      {"Roles": "r@%|s@h", "Accounts": "a@%", "Err": ""},
	"GRANT r s TO a":                         {"Err": "1064"},
	"GRANT PROXY ON a TO b":                  {"Err": "1235"},
	"CREATE ROLE IF NOT EXISTS r, s":         {"": "CreateRoles", "Roles": "r@%|s@%", "Err": ""},
	"CREATE ROLE NONE":                       {"Err": "1064"},
	"SET ROLE ALL EXCEPT r": {
		"": "SetRole", "Choice.Keyword": "ALL", "Choice.Roles": "r@%", "Err": "",
	},
	"SET DEFAULT ROLE r TO a, b": {
		"": "SetDefaultRole", "Choice.Roles": "r@%", "Accounts": "a@%|b@%", "Err": "",
	},
	"SET DEFAULT ROLE r":                       {"Err": "1064"},
	"ALTER USER a WITH MAX_USER_CONNECTIONS":   {"Err": "1064"},
	"ALTER USER a WITH MAX_QUERIES_PER_HOUR 1": {"Err": "1235"},
	"GRANT SELECT ON *.* TO a AS b":            {"Err": "1235"},
	"SHOW GRANTS":                              {"": "ShowAccount", "Grants": "true", "Account": "current"},
	"SHOW GRANTS FOR a USING r":                {"Using": "r@%", "Err": ""},
	"SHOW CREATE USER a":                       {"Grants": "false", "Account": "a@%", "Err": ""},
	"GRANT SELECT ON t TO a, b WITH GRANT OPTION": {
		"": "Grant", "Span": "GRANT SELECT ON t TO", "Accounts": "a@%|b@%", "Options": "WITH GRANT OPTION",
		"OnCatalog": "false", "Err": "",
	},
}

// show prints the value at a path. An error is its number, a span its SQL, and a list has | between entries.
func show(in Input, v reflect.Value, path []string) string {
	switch {
	case v.Kind() == reflect.Slice:
		entries := make([]string, v.Len())
		for i := range entries {
			entries[i] = show(in, v.Index(i), path)
		}
		return strings.Join(entries, "|")
	case v.Kind() == reflect.Pointer && v.IsNil():
		return "nil"
	case v.Kind() == reflect.Pointer:
		return show(in, v.Elem(), path)
	case len(path) > 0:
		return show(in, v.FieldByName(path[0]), path[1:])
	}
	return showLeaf(in, v.Interface())
}

func showLeaf(in Input, leaf any) string {
	switch leaf := leaf.(type) {
	case nil:
		return ""
	case error:
		return fmt.Sprint(sqlerr.From(leaf).Code)
	case lex.Span:
		return in.Source(leaf)
	case schema.Name:
		return leaf.Database + "." + leaf.Table
	case ObjectName:
		if leaf.Err != nil {
			return showLeaf(in, leaf.Err)
		}
		return showLeaf(in, leaf.Name)
	case Account:
		if leaf.Current {
			return "current"
		}
		return leaf.User + "@" + leaf.Host
	}
	return fmt.Sprint(leaf)
}

func TestTrees(t *testing.T) {
	for sql, want := range trees {
		in := scan(t, sql)
		tree := reflect.ValueOf(Parse(in))
		for path, value := range want {
			if path == "" {
				assert.Equal(t, value, tree.Elem().Type().Name(), sql)
				continue
			}
			assert.Equal(t, value, show(in, tree, strings.Split(path, ".")), "%s of %s", path, sql)
		}
	}
}

func TestAStatementWithUnknownOptionsHasNoKind(t *testing.T) {
	assert.Equal(t, "ALTER TABLE", Parse(scan(t, "ALTER TABLE t FORCE")).Head().Kind())
	assert.Empty(t, Parse(scan(t, "ALTER IGNORE TABLE t FORCE")).Head().Kind())
}

func TestANameNeedsADatabase(t *testing.T) {
	in := scan(t, "TRUNCATE t").withDatabase("")
	assert.Equal(t, "1046", show(in, reflect.ValueOf(Parse(in)), []string{"Table"}))
}

func TestASyntaxErrorDoesNotQuoteAPassword(t *testing.T) {
	users, ok := Parse(scan(t, "CREATE USER a IDENTIFIED 'secret'")).(*DefineUsers)
	require.True(t, ok)
	require.Error(t, users.Err)
	assert.NotContains(t, users.Err.Error(), "secret")
}

func TestIndexAsAlterTable(t *testing.T) {
	for sql, want := range map[string]string{
		"CREATE UNIQUE INDEX i ON e.t (a) LOCK NONE": "ALTER TABLE e.t ADD UNIQUE INDEX i (a), LOCK NONE",
		"DROP INDEX i ON t ALGORITHM = COPY":         "ALTER TABLE t DROP INDEX i , ALGORITHM = COPY",
	} {
		index, ok := Parse(scan(t, sql)).(*Index)
		require.True(t, ok)
		assert.Equal(t, want, index.AlterSQL())
	}
}

func TestWithoutBroadcast(t *testing.T) {
	for sql, want := range map[string]string{
		"ALTER TABLE t BROADCAST":                   "ALTER TABLE t          ",
		"CREATE TABLE t BROADCAST SELECT broadcast": "CREATE TABLE t           SELECT broadcast",
		"ALTER TABLE t RENAME TO broadcast":         "ALTER TABLE t RENAME TO broadcast",
	} {
		assert.Equal(t, want, string(WithoutBroadcast(Parse(scan(t, sql)))))
	}
}

func TestTableRefs(t *testing.T) {
	in := scan(t, "a x JOIN e.b USE INDEX FOR JOIN (i) LEFT JOIN (SELECT 1 FROM c) AS y ON (1, 2)")
	refs := reflect.ValueOf(in.TableRefs(in.All()))
	assert.Equal(t, "d.a|e.b|.", show(in, refs, []string{"Name"}))
	assert.Equal(t, "x|b|y", show(in, refs, []string{"Alias"}))
	assert.Equal(t, "false|false|true", show(in, refs, []string{"Optional"}))
}

// FuzzParse checks that any text, also when cut short at any token, gives a tree whose spans lie within it.
func FuzzParse(f *testing.F) {
	for sql := range trees {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		in, err := Scan(sql, "d", lex.Mode{Version: 80402})
		if err != nil {
			return
		}
		checkTree(t, in)
		for _, token := range in.Tokens {
			if prefix, err := in.Rescan(sql[:token.Start]); err == nil {
				checkTree(t, prefix)
			}
		}
	})
}

func checkTree(t *testing.T, in Input) {
	tree := Parse(in)
	require.Len(t, WithoutBroadcast(tree), len(in.SQL))
	checkSpans(t, in, reflect.ValueOf(tree))
}

func checkSpans(t *testing.T, in Input, v reflect.Value) {
	switch node := v.Interface().(type) {
	case Input, schema.Name:
		return
	case ProgramPart:
		in = node.Input
	case lex.Span:
		require.True(t, 0 <= node.From && node.From <= node.To && node.To <= len(in.Tokens), "%v in %q", node, in.SQL)
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			checkSpans(t, in, v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			checkSpans(t, in, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			checkSpans(t, in, v.Field(i))
		}
	}
}
