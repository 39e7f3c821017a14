package lex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withList(t *testing.T, length int, format string) *Text {
	values := make([]string, length)
	for i := range values {
		values[i] = fmt.Sprintf(format, i)
	}
	text := new(Text)
	list := "IN (" + strings.Join(values, ",") + ")"
	require.NoError(t, text.Scan([]byte("SELECT 'a' WHERE x "+list+" AND y NOT "+list+" LIMIT 77"), Mode{}))
	return text
}

func TestListsOfManyLengthsShareAFingerprint(t *testing.T) {
	fingerprints := map[string]bool{}
	for length := 1; length <= 1100; length++ {
		fingerprints[string(withList(t, length, "%d").AppendFingerprint(nil))] = true
	}
	assert.Len(t, fingerprints, 8+8)
	for _, other := range []string{"'%d'", "%d.5", " %d", "-%d", "%d+1"} {
		assert.False(t, fingerprints[string(withList(t, 16, other).AppendFingerprint(nil))], other)
	}
}

func TestPaddingRepeatsTheLastLiteral(t *testing.T) {
	text := withList(t, 14, "%d")
	var slots []string
	for slot := range text.Slots() {
		token, padding := text.InSlot(slot)
		assert.Equal(t, padding, text.IsPadding(slot))
		slots = append(slots, string(text.Raw(token))+map[bool]string{true: "*"}[padding])
	}
	const list = "0 1 2 3 4 5 6 7 8 9 10 11 12 13 13* 13* "
	assert.Equal(t, "'a' "+list+list+"77", strings.Join(slots, " "))
	for literal, token := range text.Literals {
		inSlot, _ := text.InSlot(text.SlotOf(literal))
		assert.EqualValues(t, token, inSlot)
	}
}
