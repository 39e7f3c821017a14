package kernels

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/integration/harness"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

func TestAggregateKernels(t *testing.T) {
	o := newOracle(t)
	o.setMode("", "aes-128-ecb", 4)
	for _, name := range functions.AggregateNames() {
		tried := 0
		for _, column := range o.columns {
			samples := []*sample{column}
			switch name {
			case "JSON_OBJECTAGG":
				samples = append(o.samples("enum"), column)
			case "ANY_VALUE", "SUM OF COUNTS":
				continue // MySQL has no such aggregates; the package's own tests cover them
			}
			trial := o.newTrial(name, ",", samples)
			aggregate, err := functions.ResolveAggregate(trial.request)
			if errors.Is(err, functions.ErrNoKernel) {
				continue
			}
			require.NoError(t, err, trial.title)
			tried++
			for _, size := range []int{0, 1, 3, trial.rows} {
				if fault := trial.checkAggregate(aggregate, size); fault != "" {
					t.Errorf("%s over %d rows: %s", trial.title, size, fault)
					break
				}
			}
		}
		assert.Equal(t, name != "ANY_VALUE" && name != "SUM OF COUNTS", tried > 0, name)
	}
}

// checkAggregate folds the first rows into the second of two groups, in two batches.
func (t *trial) checkAggregate(aggregate *functions.Aggregate, count int) string {
	want := t.Ask(fmt.Sprintf("SELECT %s%s FROM %s WHERE %s < %d", t.call, collationColumns(t.call, aggregate.Type),
		t.from, t.number, count))
	e, accumulator, out := t.newEvaluator(aggregate.ArgTypes), aggregate.New(), types.NewVector(aggregate.Type, 1)
	accumulator.Grow(2)
	var err error
	for rows := range slices.Chunk(types.All(min(count, t.rows)), count/2+1) {
		args, failure := e.arguments(rows)
		err = errors.Join(err, failure, accumulator.Add(&e.ctx, args, slices.Repeat([]int32{1}, t.rows), rows))
	}
	err = errors.Join(err, accumulator.Result(&e.ctx, out, 1))
	if err != nil || want.Err != nil {
		if err == nil || sqlerr.From(err).Code != want.Code() {
			return fmt.Sprintf("error %v, MySQL %v %q", err, want.Err, want.Rows)
		}
		return ""
	}
	if got := slotText(out, 0); got != want.Rows[0][0] {
		return fmt.Sprintf("gives %q, MySQL %q", got, want.Rows[0][0])
	}
	if got, warnings := codeSet(e.warnings), t.warningsOf(want); got != warnings && count > 0 {
		return fmt.Sprintf("warns %s, MySQL %s", got, warnings)
	}
	return typeDifference(aggregate.Type, want.Columns[0], want.Rows[0][1:])
}

func TestUnionTypes(t *testing.T) {
	o := newOracle(t)
	o.setMode("", "aes-128-ecb", 4)
	for _, a := range o.columns {
		for _, b := range o.columns {
			title := a.table + " UNION " + b.table
			if title == "s_year UNION s_tiny" {
				continue // MySQL clips the years to 127, a fault that Shoal does not copy
			}
			want := o.Ask(fmt.Sprintf("SELECT v FROM %s UNION ALL SELECT v FROM %s", a.table, b.table))
			union, err := functions.UnionType([]types.Type{a.values.Type, b.values.Type}, o.settings)
			if sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) {
				assert.Contains(t, title, "s_float", "only a FLOAT may be refused")
				continue
			} else if err != nil {
				assert.Equal(t, want.Code(), sqlerr.From(err).Code, title)
				continue
			}
			if want.Err != nil {
				t.Errorf("%s: succeeds, MySQL %v", title, want.Err)
				continue
			}
			if fault := typeDifference(union, want.Columns[0], nil); fault != "" {
				t.Errorf("%s: %s", title, fault)
				continue
			}
			if _, err := functions.Convert(a.values.Type, union, o.settings); err != nil {
				assert.Equal(t, types.Time, a.values.Type.Kind, "%s: only a TIME needs the current date", title)
				continue
			}
			converted, err := o.newTrial("", "", []*sample{a}).newEvaluator([]types.Type{union}).arguments(
				types.All(a.values.Len()))
			require.NoError(t, err, title)
			for i := range int32(a.values.Len()) {
				if got := slotText(converted[0], i); got != want.Rows[i][0] {
					t.Errorf("%s: gives %q, MySQL %q", title, got, want.Rows[i][0])
					break
				}
			}
		}
	}
}

func TestKeysOrderAndGroupAsMySQLDoes(t *testing.T) {
	o := newOracle(t)
	o.setMode("", "aes-128-ecb", 4)
	for _, s := range o.columns {
		keys := func(newKey func(types.Type) (types.KeyFunc, error)) (list [][]byte) {
			key, err := newKey(s.values.Type)
			require.NoError(t, err)
			for i := range int32(s.values.Len()) {
				list = append(list, key(nil, s.values, i))
			}
			return list
		}
		order, identity := keys(types.OrderKey), keys(types.EqualityKey)

		ids := slices.Clone(types.All(len(order)))
		slices.SortStableFunc(ids, func(a, b int32) int { return bytes.Compare(order[a], order[b]) })
		assert.Equal(t, fmt.Sprint(slices.Concat(o.Rows("SELECT id FROM "+s.table+" ORDER BY v, id")...)),
			fmt.Sprint(ids), s.table)

		var firsts []int
		for i, key := range identity {
			if slices.IndexFunc(identity, func(other []byte) bool { return bytes.Equal(key, other) }) == i {
				firsts = append(firsts, i)
			}
			for _, other := range order {
				assert.False(t, len(order[i]) < len(other) && bytes.HasPrefix(other, order[i]),
					"%s: a key is a prefix of another", s.table)
			}
		}
		assert.Equal(t, fmt.Sprint(slices.Concat(o.Rows("SELECT MIN(id) FROM "+s.table+" GROUP BY v ORDER BY 1")...)),
			fmt.Sprint(firsts), s.table)
	}
}

func TestValuesPrintAndQuoteAsMySQLDoes(t *testing.T) {
	o := newOracle(t)
	for _, mode := range []string{"", "ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL"} {
		o.Exec("SET sql_mode = '" + mode + "'")
		for _, s := range o.columns {
			for i, stored := range o.Rows("SELECT v FROM " + s.table + " ORDER BY id") {
				value := s.values.Value(int32(i))
				require.Equal(t, stored[0], slotText(s.values, int32(i)), s.table)
				literal := string(value.AppendSQLIn(nil, types.Utf8mb4Default))
				require.True(t, types.IsASCII([]byte(literal)) && !strings.Contains(literal, `\`), literal)
				got := o.Exec("SELECT " + literal + ", COLLATION(" + literal + ")")
				switch value.Type.Kind { // a literal has no column's padding or fixed scale
				case types.Uint, types.Year:
					value.Type = types.UintType
				case types.Double:
					value.Type = types.DoubleType
				}
				assert.Equal(t, slotText(types.ConstVector(value), 0), got.Rows[0][0], literal)
				if value.Type.Kind.IsText() && !value.Null {
					assert.Equal(t, value.Type.Collation.Name(), got.Rows[0][1], literal)
				}
			}
		}
	}
}

func TestCollationsAreMySQLs(t *testing.T) {
	for _, row := range harness.Connect(t, harness.Reference(), "").Rows(
		`SELECT collation_name, id, character_set_name, maxlen, pad_attribute = 'PAD SPACE',
		is_default = 'Yes' FROM information_schema.collations JOIN information_schema.character_sets USING (character_set_name)`) {
		c, _ := types.CollationByName(row[0])
		byDefault, _ := types.DefaultCollation(row[2])
		digit := map[bool]int{true: 1}
		assert.Equal(t, strings.Join(row, " "), fmt.Sprintf("%s %d %s %d %d %d", c.Name(), c, c.Charset(), c.MaxBytes(),
			digit[c.PadsSpace()], digit[c == byDefault]))
	}
}

func TestSupportedCollationsCompareAsInMySQL(t *testing.T) {
	o := newOracle(t)
	words := strings.Split(
		"| |a|A|a |a\t|a b|aa|ab|å|ä|ae|æ|ch|c|d|h|i|I|ı|ll|lz|ñ|o|ö|ß|ss|z|_|~|\\|1|é|E|я|Я|ё|ω|א|あ|ア|ｱ|日|本|한|€|😀",
		"|")
	o.Exec("CREATE TABLE word (id INT PRIMARY KEY, v VARCHAR(5) CHARACTER SET utf8mb4)")
	for id, word := range words {
		o.Exec(fmt.Sprintf("INSERT INTO word VALUES (%d, X'%x')", id, word))
	}
	for _, row := range o.Rows("SELECT id FROM information_schema.collations") {
		id, _ := strconv.Atoi(row[0])
		c := types.Collation(id)
		if !c.Supported() {
			continue
		}
		converted := fmt.Sprintf("SELECT id, CONVERT(v USING %s) COLLATE `%s` v FROM word", c.Charset(), c.Name())
		texts, collator := types.NewVector(types.StringType(5, c, types.Implicit), len(words)), types.NewCollator(c)
		for i, stored := range o.Rows(converted + " ORDER BY id") {
			texts.Bytes[i] = []byte(stored[1])
			assert.Equal(t, stored[1], string(types.Transcode([]byte(words[i]), types.Utf8mb4Default, c)), "%q in %s",
				words[i], c.Name())
		}
		key, err := types.OrderKey(texts.Type)
		require.NoError(t, err)
		for n, pair := range o.Rows(fmt.Sprintf("SELECT STRCMP(a.v, b.v) FROM (%s) a, (%[1]s) b ORDER BY a.id, b.id",
			converted)) {
			a, b := int32(n/len(words)), int32(n%len(words))
			byKey, direct := bytes.Compare(key(nil, texts, a), key(nil, texts, b)),
				cmp.Compare(collator.Compare(texts.Bytes[a], texts.Bytes[b]), 0)
			if strconv.Itoa(byKey) != pair[0] || direct != byKey {
				t.Errorf("%s orders %q and %q as %d and by key %d, MySQL %s", c.Name(), words[a], words[b], direct,
					byKey, pair[0])
				break
			}
		}
	}
}

func TestEveryLetterChangesCaseAsInMySQL(t *testing.T) {
	o := newOracle(t)
	var letters []rune
	for r := rune(1); r < 0x20000; r++ {
		// A letter whose other case is longer is refused.
		s := string(r)
		if (strings.ToUpper(s) != s || strings.ToLower(s) != s) &&
			len(strings.ToUpper(s)+strings.ToLower(s)) <= 2*len(s) {
			letters = append(letters, r)
		}
	}
	for _, collation := range []string{
		"utf8mb4_0900_ai_ci", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin",
	} {
		value := types.Value{Type: sampleText(types.String, len(letters), collation), Bytes: []byte(string(letters))}
		value.Type.Coercibility = types.Explicit
		for _, name := range []string{"UPPER", "LOWER"} {
			trial := o.newTrial(name, "", []*sample{{
				sql: string(value.AppendSQLIn(nil, types.Utf8mb4Default)), values: types.ConstVector(value),
			}})
			assert.Empty(t, trial.check(functions.Resolve(trial.request)), "%s in %s", name, collation)
		}
	}
}
