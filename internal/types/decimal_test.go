package types

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decimal(t testing.TB, text string) Decimal {
	t.Helper()
	d, ok := ParseDecimal([]byte(text))
	require.True(t, ok, text)
	return d
}

func exact(d Decimal) *big.Rat {
	r, _ := new(big.Rat).SetString(d.String())
	return r
}

// randomDecimal favours the edges of a word, and stays small enough that no digit of a product is lost.
func randomDecimal(t testing.TB, random *rand.Rand) Decimal {
	digits := [...]string{
		"0", "1", "5", "9223372036854775807", "9223372036854775808", "18446744073709551616", "3037000500",
	}[random.IntN(7)]
	if random.IntN(3) > 0 {
		digits = ""
		for range 1 + random.IntN(1+random.IntN(18)) + 9*random.IntN(2) {
			digits += string("0123456789009"[random.IntN(13)])
		}
	}
	scale := random.IntN(1 + random.IntN(10))
	digits = strings.Repeat("0", scale) + digits
	return decimal(t, [...]string{"", "-"}[random.IntN(2)]+digits[:len(digits)-scale]+"."+digits[len(digits)-scale:])
}

// truncated cuts r off after scale digits.
func truncated(r *big.Rat, scale int) *big.Rat {
	scaled := new(big.Int).Mul(r.Num(), bigPowers[scale])
	return new(big.Rat).SetFrac(scaled.Quo(scaled, r.Denom()), bigPowers[scale])
}

func TestDecimalAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	order, _ := OrderKey(Type{Kind: Numeric})
	identity, _ := EqualityKey(Type{Kind: Numeric})
	pair := NewVector(Type{Kind: Numeric}, 2)
	for range 10_000 {
		a, b := randomDecimal(t, random), randomDecimal(t, random)
		x, y := exact(a), exact(b)
		check := func(operation string, want *big.Rat, got Decimal) {
			require.Zero(t, want.Cmp(exact(got)), "%s %s %s gives %s", a, operation, b, got)
			require.Equal(t, decimal(t, got.String()), got, "a value has one representation")
		}
		var d Decimal
		require.True(t, d.Add(&a, &b))
		check("+", new(big.Rat).Add(x, y), d)
		require.True(t, d.Sub(&a, &b))
		check("-", new(big.Rat).Sub(x, y), d)
		require.True(t, d.Mul(&a, &b))
		check("*", new(big.Rat).Mul(x, y), d)
		if !b.IsZero() {
			quotient := new(big.Rat).Quo(x, y)
			require.True(t, d.Div(&a, &b, 4))
			require.True(t, a.IsZero() || d.Scale() >= a.Scale()+4)
			check("/", truncated(quotient, d.Scale()), d)
			require.True(t, d.Mod(&a, &b))
			check("%", new(big.Rat).Sub(x, new(big.Rat).Mul(y, truncated(quotient, 0))), d)
		}

		scale := random.IntN(12)
		rounded, _ := new(big.Rat).SetString(x.FloatString(scale))
		check("rounded", rounded, a.Round(scale, HalfAwayFromZero))
		check("truncated", truncated(x, scale), a.Round(scale, TowardZero))
		check("trimmed", x, a.Trim(0))
		nearest, _ := x.Float64()
		require.Equal(t, nearest, a.Float64())

		require.Equal(t, x.Cmp(y), a.Cmp(&b))
		pair.Decimals[0], pair.Decimals[1] = a, b
		require.Equal(t, x.Cmp(y), bytes.Compare(order(nil, pair, 0), order(nil, pair, 1)))
		require.Equal(t, x.Cmp(y) == 0, bytes.Equal(identity(nil, pair, 0), identity(nil, pair, 1)))
		pair.Decimals[1] = a.Round(a.Scale()+scale, TowardZero)
		require.Equal(t, identity(nil, pair, 0), identity(nil, pair, 1))
	}
}

func TestParseDecimal(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "-0.00": "0.00", "+1.50": "1.50", ".5": "0.5", "5.": "5", "1e3": "1000", "-12.5E-3": "-0.0125",
		"1e-100": "0." + strings.Repeat("0", 81), strings.Repeat("9", 81): strings.Repeat("9", 81),
	} {
		assert.Equal(t, want, decimal(t, text).String(), text)
	}
	for _, text := range []string{"", "-", ".", "1x", "1.2.3", "1e", " 1", "1e81", "1e99999999999999999999"} {
		_, ok := ParseDecimal([]byte(text))
		assert.False(t, ok, text)
	}
}

func TestDecimalRounding(t *testing.T) {
	for _, c := range []struct {
		text     string
		scale    int
		rounding Rounding
		want     string
	}{
		{"-2.5", 0, HalfAwayFromZero, "-3"}, {"-2.1", 0, Floor, "-3"}, {"-2.9", 0, Ceiling, "-2"}, {
			"2.1", 0, Ceiling, "3",
		},
		{"-0.4", 0, HalfAwayFromZero, "0"}, {"150", -2, HalfAwayFromZero, "200"}, {"150", -400, HalfAwayFromZero, "0"},
		{"-99999999999999999999.01", 1, Floor, "-99999999999999999999.1"},
	} {
		assert.Equal(t, c.want, decimal(t, c.text).Round(c.scale, c.rounding).String(), c)
	}
}

func TestDecimalLimits(t *testing.T) {
	var d Decimal
	largest, one, three := decimal(t, strings.Repeat("9", 81)), NewDecimal(1, 0), NewDecimal(3, 0)
	assert.False(t, d.Add(&largest, &one))
	assert.False(t, d.Mul(&largest, &three))
	assert.True(t, d.Div(&one, &three, 4))
	assert.Equal(t, "0.333333333", d.String())

	least, fits := decimal(t, "-9223372036854775808").Int64(TowardZero)
	assert.True(t, fits && least == math.MinInt64)
	_, fits = decimal(t, "9223372036854775807.5").Int64(HalfAwayFromZero)
	assert.False(t, fits)
	_, fits = decimal(t, "18446744073709551616").Uint64(TowardZero)
	assert.False(t, fits)
}
