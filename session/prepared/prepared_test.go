package prepared

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/dialect"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func settingsWith(t *testing.T, sqlMode string) *vars.Settings {
	t.Helper()
	settings, err := vars.New(dialect.Server{Dialect: dialect.MySQL}).With(map[string]vars.Value{
		"character_set_client": vars.Text("utf8mb4"), "sql_mode": vars.Text(sqlMode),
	})
	require.NoError(t, err)
	return settings
}

// bound returns a statement with one marker, for which a node has derived a type, bound to a value.
func bound(t *testing.T, settings *vars.Settings, sql string, derived byte, value types.Value) (string, error) {
	t.Helper()
	var text lex.Text
	require.NoError(t, text.Scan([]byte(sql), settings.Mode))
	p := New(text.SQL, settings)
	require.NoError(t, p.FindMarkers(&text))
	p.Describe(wire.Prepared{Parameters: []wire.Column{{Type: derived}}}, 1)
	result, err := new(Set).Bind(p, settings, func(int) Argument { return Argument{Value: value} })
	if err != nil {
		return "", err
	}
	return strings.Join(strings.Fields(string(result.SQL)), " "), nil
}

func textValue(s string) types.Value {
	return types.Value{Type: types.StringType(len(s), types.Utf8mb4Default, types.Coercible), Bytes: []byte(s)}
}

func TestALiteralMeansWhatTheParameterWould(t *testing.T) {
	const integer, text = mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_VAR_STRING
	for _, c := range []struct {
		sql     string
		derived byte
		value   types.Value
		want    string
	}{
		{"DO '?' = ?", integer, types.IntValue(-5), "DO '?' = -5"},
		{"DO a = ?", integer, textValue("12"), "DO a = 12"},
		{"DO a = ?", integer, textValue("1 OR 1"), "DO a = '1 OR 1'"},
		{"DO a = ?", text, types.NullValue(types.IntType), "DO a = NULL"},
		{"DO a = ?", text, textValue("\xff"), "DO a = X'ff'"},
		{"SELECT ? 'alias'", text, textValue("a"), "SELECT ('a') 'alias'"},
		{"SELECT ?", mysql.MYSQL_TYPE_DOUBLE, types.IntValue(2), "SELECT 2e0"},
		{"TABLE t ORDER BY ?", integer, types.IntValue(2), "TABLE t ORDER BY (0+2)"},
		{"TABLE t LIMIT 1, ?", integer, textValue("3"), "TABLE t LIMIT 1, 3"},
	} {
		got, err := bound(t, settingsWith(t, ""), c.sql, c.derived, c.value)
		require.NoError(t, err, c.sql)
		assert.Equal(t, c.want, got)
	}
	_, err := bound(t, settingsWith(t, ""), "TABLE t LIMIT ?", integer, textValue("1; DO 1"))
	assert.True(t, sqlerr.Is(err, mysql.ER_WRONG_ARGUMENTS), err)
}

func TestTextStaysOneStringInEveryMode(t *testing.T) {
	const hostile = `\');"DO(1)--\`
	for _, mode := range []string{"", "NO_BACKSLASH_ESCAPES", "ANSI_QUOTES"} {
		settings := settingsWith(t, mode)
		sql, err := bound(t, settings, "DO ?", mysql.MYSQL_TYPE_VAR_STRING, textValue(hostile))
		require.NoError(t, err)
		var text lex.Text
		require.NoError(t, text.Scan([]byte(sql), settings.Mode))
		require.Len(t, text.Tokens, 2, mode)
		assert.Equal(t, hostile, string(text.Unquoted(1)), mode)
	}
}

func TestAStatementKeepsItsMeaningWhenTheModeChanges(t *testing.T) {
	p := New([]byte(`SELECT "a\\b"`), settingsWith(t, ""))
	p.Describe(wire.Prepared{}, 1)
	new(Set).Adapt(p, settingsWith(t, "ANSI_QUOTES,NO_BACKSLASH_ESCAPES"))
	assert.Equal(t, `SELECT 'a\b'`, strings.Join(strings.Fields(p.SQL()), " "))
	assert.True(t, p.NeedsDescription(1))
}

func TestIDsWrapAroundThoseInUse(t *testing.T) {
	var s Set
	first := s.Add(new(Statement))
	s.lastID = math.MaxUint32 - 1
	assert.Equal(t, first+1, s.Add(new(Statement)))

	packet := binary.LittleEndian.AppendUint32(nil, first)
	s.Remove(packet)
	_, _, err := s.Find(packet, "execute")
	assert.True(t, sqlerr.Is(err, mysql.ER_UNKNOWN_STMT_HANDLER), err)
}

func TestAClientHasLimitedRoom(t *testing.T) {
	var s Set
	for range maxStatements - 1 {
		s.Add(new(Statement))
	}
	require.NoError(t, s.CheckRoom(nil))
	s.AddNamed("Last", new(Statement))
	assert.True(t, sqlerr.Is(s.CheckRoom(nil), mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED))
	s.RemoveNamed("LAST")
	assert.NoError(t, s.CheckRoom(nil))
}
