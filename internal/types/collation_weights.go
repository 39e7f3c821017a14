package types

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"
)

// weighedByNodes lists the collations without built-in rules in which a character's weight does not depend on its
// neighbours. Shoal can sort by them once a node has given it the weights.
var weighedByNodes = []string{
	"big5_bin", "gb18030_bin", "gb18030_chinese_ci", "gbk_bin", "gbk_chinese_ci", "latin1_german2_ci", "tis620_bin",
}

// weightTable has the weight of the character r at weights[ends[r]:ends[r+1]].
type weightTable struct {
	weights []byte
	ends    []uint32
}

// Sortable reports whether Shoal can sort and group text of the collation after [Collation.LoadWeights].
func (c Collation) Sortable() bool { return c.Supported() || slices.Contains(weighedByNodes, c.Name()) }

// LoadWeights reads the weights of a collation that is sortable but not supported, once for the process.
func (c Collation) LoadWeights(ask Ask) error {
	if c.Supported() || !c.Sortable() || c.info().table.Load() != nil {
		return nil
	}
	const pastIdeographs = 0x30000
	// These control characters are their own weights, and no other weights contain them in this order.
	const separator = "\x03\x01\x04\x02"
	runes := runesUpTo(firstSupplementary)
	if c.Charset() == "gb18030" {
		runes = runesUpTo(pastIdeographs)
	}
	var text []byte
	for _, r := range runes {
		text = append(utf8.AppendRune(text, r), separator...)
	}
	all, err := ask(fmt.Sprintf("WEIGHT_STRING(CONVERT(%s USING %s) COLLATE %s)", TextSQL(string(text)),
		c.Charset(), c.Name()))
	if err != nil {
		return err
	}
	table := &weightTable{}
	for _, r := range runes {
		weight, rest, found := bytes.Cut(all, []byte(separator))
		if !found {
			return errBadTable
		}
		for len(table.ends) <= int(r) {
			table.ends = append(table.ends, uint32(len(table.weights)))
		}
		table.weights, all = append(table.weights, weight...), rest
	}
	table.ends = append(table.ends, uint32(len(table.weights)))
	c.info().table.Store(table)
	return nil
}

// appendWeights takes UTF-8. The characters beyond the table come after its last one, in the order of their numbers.
func (t *weightTable) appendWeights(dst, text []byte) []byte {
	last := rune(len(t.ends) - 2)
	for _, r := range string(text) {
		at := min(r, last)
		dst = append(dst, t.weights[t.ends[at]:t.ends[at+1]]...)
		if r > last {
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}
