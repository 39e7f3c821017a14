package randsql

import (
	"fmt"
	"strings"
)

// class is a family of types whose values mix in an expression.
type class int

const (
	number class = iota
	text
	date
	// opaque values are only selected, grouped, sorted and tested for NULL.
	opaque
)

type columnType struct {
	sql    string
	class  class
	values []string
	// key says that it can be a shard key and be indexed.
	key bool
}

var (
	smallInts = []string{"0", "1", "2", "3", "4", "5", "7", "10"}
	integers  = append([]string{"-1", "-3", "100"}, smallInts...)
	// Halves and quarters add up exactly in any order.
	reals = []string{"0", "1", "2", "-1.5", "2.25", "3", "0.5", "10"}
	words = []string{"'a'", "'b'", "'ab'", "'C'", "''", "'1'", "'2'", "'10'", "'ñu'", "'b''x'"}
	dates = []string{"'2020-01-01'", "'2020-02-29'", "'2020-01-02'", "'2021-12-31'", "'1999-07-04'"}
	// lookalikes equal some of words under some collations.
	lookalikes = []string{"'A'", "'á'", "'a '", "'B'", "'c'", "'AB'"}
)

var columnTypes = []columnType{
	{"INT", number, integers, true},
	{"INT", number, smallInts, true},
	{"BIGINT", number, integers, true},
	{"TINYINT", number, smallInts, true},
	{"INT UNSIGNED", number, smallInts, true},
	{"DECIMAL(8,2)", number, append([]string{"3.33", "-0.07"}, reals...), true},
	{"DECIMAL(30,10)", number, append([]string{"12345678901.0000000001"}, reals...), true},
	{"DOUBLE", number, reals, false},
	{"FLOAT", number, reals, false},
	{"VARCHAR(8)", text, words, true},
	{"VARCHAR(8)", text, words, true},
	{"CHAR(4)", text, words, true},
	{"VARCHAR(8) COLLATE utf8mb4_bin", text, words, true},
	{"VARCHAR(8) CHARACTER SET latin1", text, words, true},
	{"TEXT", text, words, false},
	{"DATE", date, dates, true},
	{"DATETIME(3)", date, append([]string{"'2020-01-01 10:20:30.5'"}, dates...), true},
	{"TIMESTAMP", date, append([]string{"'2020-01-01 23:59:59'"}, dates...), true},
	{"BIGINT UNSIGNED", opaque, []string{"0", "1", "9223372036854775808", "18446744073709551615"}, true},
	{"VARBINARY(4)", opaque, []string{"''", "'a'", "'A'", "x'00'", "x'ff01'"}, true},
	{"TIME(1)", opaque, []string{"'00:00:00'", "'-10:00:00.5'", "'100:00:01'"}, true},
	{"YEAR", opaque, []string{"1999", "2020", "0"}, true},
	{"BIT(4)", opaque, []string{"b'0'", "b'1'", "b'1010'"}, false},
	{"BIT(64)", opaque, []string{"0", "65", "18446744073709551615"}, false},
	{"ENUM('z','a','m')", opaque, []string{"'z'", "'a'", "'m'"}, true},
	{"SET('z','a','m')", opaque, []string{"''", "'z,m'", "'a'", "'m'"}, false},
	{"JSON", opaque, []string{"'1'", "'2.5'", `'"a"'`, "'null'", "'true'", "'10'"}, false},
}

// settings has the choices for each session variable. With fewer than four more digits in a quotient,
// its value would depend on whether the plan stores it.
var settings = [][]string{
	{
		"sql_mode = ''", "sql_mode = 'ANSI'", "sql_mode = 'TRADITIONAL,NO_UNSIGNED_SUBTRACTION'",
		"sql_mode = 'NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE'",
	},
	{"time_zone = '+05:30'", "time_zone = '-08:00'"},
	{"div_precision_increment = 6", "div_precision_increment = 9"},
	{"group_concat_max_len = 4", "group_concat_max_len = 7"},
	{"character_set_results = latin1", "character_set_connection = latin1", "character_set_results = NULL"},
}

// column is something that an expression can name.
type column struct {
	name  string
	class class
}

type table struct {
	name    string
	columns []column
}

// Schema is a set of tables with rows.
type Schema struct {
	// Statements create and fill the tables.
	Statements []string
	// Settings set the session variables under which the tables are to be queried.
	Settings []string
	// Bare copies the tables without their keys, for [Query.Veiled].
	Bare []string
	// Lookalikes says that the rows hold different strings that compare equal, of which a group may
	// show any. Results must then be compared after [Fold].
	Lookalikes bool
	tables     []table
}

// Fold makes strings that a collation may take for equal the same.
var Fold = strings.NewReplacer("A", "a", "á", "a", "Á", "a", "\xe1", "a", "B", "b", "C", "c", " ", "").Replace

// NewSchema makes a few small tables in all placements.
func NewSchema(t *Tape) *Schema {
	s := &Schema{Lookalikes: t.oneIn(4)}
	for i := range 4 {
		s.addTable(t, fmt.Sprint("t", i))
	}
	if t.oneIn(2) {
		s.Statements = append(s.Statements, "ANALYZE TABLE t0, t1, t2, t3")
	}
	for _, choices := range settings {
		if t.oneIn(3) {
			s.Settings = append(s.Settings, "SET "+oneOf(t, choices...))
		}
	}
	return s
}

func (s *Schema) addTable(t *Tape, name string) {
	created := table{name + bare, []column{{"id", number}}}
	definitions, keys := []string{"id INT NOT NULL"}, []string{"id", "id"}
	if !t.oneIn(4) {
		definitions[0] += " PRIMARY KEY"
	}
	rows := make([]string, oneOf(t, 9, 6, 12, 4, 8, 1, 10, 0))
	for i := range rows {
		rows[i] = fmt.Sprint(i + 1)
	}
	for i := range 5 {
		// Every table has a number and a string to join on.
		kind := oneOf(t, [][]columnType{columnTypes[:5], columnTypes[9:12], columnTypes}[min(i, 2)]...)
		c, nullable := column{fmt.Sprint("c", i), kind.class}, !t.oneIn(4)
		created.columns = append(created.columns, c)
		definitions = append(definitions,
			c.name+" "+kind.sql+map[bool]string{true: " NULL", false: " NOT NULL"}[nullable])
		if kind.key {
			keys = append(keys, c.name)
			if t.oneIn(4) {
				definitions = append(definitions, "KEY ("+c.name+")")
			}
		}
		for row := range rows {
			value := oneOf(t, kind.values...)
			if nullable && t.oneIn(5) {
				value = "NULL"
			} else if kind.class == text && s.Lookalikes && t.oneIn(3) {
				value = oneOf(t, lookalikes...)
			}
			rows[row] += ", " + value
		}
	}
	key := oneOf(t, keys...)
	if key != "c0" && t.oneIn(8) {
		key += ", c0"
	}
	sharded := " PARTITION BY KEY(" + key + ")"
	placement := oneOf(t, sharded, sharded, sharded, sharded, " BROADCAST", "")
	s.Bare = append(s.Bare, "CREATE TABLE "+name+"_bare AS SELECT * FROM "+name)
	s.tables = append(s.tables, created)
	s.Statements = append(s.Statements, "CREATE TABLE "+name+" ("+strings.Join(definitions, ", ")+
		") CHARSET utf8mb4"+placement)
	if len(rows) > 0 {
		s.Statements = append(s.Statements, "INSERT INTO "+name+" VALUES ("+strings.Join(rows, "), (")+")")
	}
}
