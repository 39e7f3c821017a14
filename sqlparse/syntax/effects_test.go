package syntax

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func procedureOf(t *testing.T, definition string) *Program {
	in, err := Scan("CREATE PROCEDURE p"+definition, "db", lex.Mode{})
	require.NoError(t, err)
	return Parse(in).(*Program)
}

func TestEffectsOfAProgram(t *testing.T) {
	for definition, want := range map[string]Effects{
		"() SELECT 'USER()', t.user, '@a' FROM t WHERE @B = 1": {Variables: []string{"b"}, Queries: true},
		"() SELECT 1, 2 INTO @a, @b FROM t WHERE n = @c": {
			Variables: []string{"a", "b", "c"}, Assigned: []string{"a", "b"}, Queries: true,
		},
		"(n INT) BEGIN DECLARE a, b INT; SET a = 1, b = 2, n = 3, SESSION time_zone = 4, @@local.Sql_Mode = 5; END": {
			Settings: []string{"time_zone", "sql_mode"},
		},
		"() UPDATE t SET timestamp = SYSTEM_USER(), b = CURRENT_USER": {Functions: []string{"USER", "CURRENT_USER"}, Writes: true},
		"() SAVEPOINT s":                                       {Transacts: true},
		"() DO TRUNCATE(1, 2)":                                 {},
		"() INSERT INTO user (name) VALUES ('a')":              {Writes: true},
		"(time_zone TEXT) SET @@session.time_zone = time_zone": {Settings: []string{"time_zone"}},
		"() ROLLBACK":                                          {Transacts: true},
		"() SET TRANSACTION READ ONLY":                         {Transacts: true},
		"() SET @@transaction_read_only = 1":                   {Settings: []string{"transaction_read_only"}},
		"() SELECT IS_USED_LOCK('a'), CONNECTION_ID()":         {Functions: []string{"IS_USED_LOCK", "CONNECTION_ID"}},
		"() DROP TEMPORARY TABLE IF EXISTS a, other.b": {
			Temporary: []schema.Name{{Database: "db", Table: "a"}, {Database: "other", Table: "b"}},
		},
	} {
		got := procedureOf(t, definition).Body.Effects
		if len(got.Settings) == 0 {
			got.Settings = nil
		}
		assert.Equal(t, want, got, definition)
	}
}

func TestAGuardCanBeRemovedAgain(t *testing.T) {
	for _, sql := range []string{
		"CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW FOLLOWS h l: BEGIN /* a */ SET NEW.s = '$1; END IF; END'; END l",
		"CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO COMMIT",
	} {
		in, err := Scan(sql, "db", lex.Mode{})
		require.NoError(t, err)
		guarded, err := in.Rescan(string(in.WithGuard()))
		require.NoError(t, err)
		assert.Contains(t, string(guarded.SQL), "IF 'Shoal runs this' IS NULL THEN")
		assert.Equal(t, sql, string(guarded.WithoutGuard()))
		assert.Len(t, guarded.WithGuard(), len(guarded.SQL), "a second guard takes the place of the first")
		assert.Equal(t, in.Is(1, "EVENT"), guarded.EventSignal() != "")
	}
}
