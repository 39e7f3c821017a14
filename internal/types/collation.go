package types

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"vitess.io/vitess/go/mysql/collations/colldata"
)

// Collation is a MySQL collation by its id, which also fixes the character set.
type Collation uint16

// Collations that Shoal itself names.
const (
	Latin1SwedishCI  Collation = 8
	ASCIIGeneralCI   Collation = 11
	Utf8mb3GeneralCI Collation = 33
	Utf8mb4GeneralCI Collation = 45
	Utf8mb4Bin       Collation = 46
	Binary           Collation = 63
	Utf8mb4Default   Collation = 255
)

type collationInfo struct {
	name, charset string
	maxBytes      int
	padsSpace     bool
	utf8          bool
	// keepsASCII says that ASCII text means the same in the character set.
	keepsASCII bool
	// bytewise says that the order of the bytes is the order of the text, padding aside.
	bytewise bool
	// rules is nil for a collation that Shoal cannot compare.
	rules colldata.Collation
	// layout is set if the character set needs codes. Those and table come from a node.
	layout *codeLayout
	codes  atomic.Pointer[Codes]
	table  atomic.Pointer[weightTable]

	loadWeights sync.Once
	weights     commonWeights
}

//go:embed collations.txt
var collationList string

type collationTable struct {
	byID     [512]*collationInfo
	byName   map[string]Collation
	defaults map[string]Collation
}

var (
	knownCollations  = readCollations()
	unknownCollation = &collationInfo{maxBytes: 1, keepsASCII: true}
)

func readCollations() *collationTable {
	table := &collationTable{byName: map[string]Collation{}, defaults: map[string]Collation{}}
	for line := range strings.Lines(collationList) {
		fields := strings.Fields(line)
		id, err := strconv.Atoi(fields[0])
		if err != nil {
			continue // the heading
		}
		name := fields[1]
		charset, _, _ := strings.Cut(name, "_")
		info := &collationInfo{
			name: name, charset: charset, maxBytes: int(fields[2][0] - '0'),
			padsSpace: name != "binary" && !strings.Contains(name, "_0900_"),
			utf8:      strings.HasPrefix(charset, "utf8"),
			rules:     rulesOf(id),
			layout:    codeLayouts[charset],
		}
		info.keepsASCII = info.utf8 || !strings.HasPrefix(charset, "utf") && charset != "ucs2" && charset != "swe7"
		info.bytewise = name == "binary" || strings.HasSuffix(name, "_bin") &&
			(info.utf8 || info.maxBytes == 1 && info.rules != nil)
		table.byID[id], table.byName[name] = info, Collation(id)
		if len(fields) > 3 {
			table.defaults[charset] = Collation(id)
		}
	}
	return table
}

// CollationByName finds a collation by its name or alias, in any letter case.
func CollationByName(name string) (Collation, bool) {
	name = strings.ToLower(name)
	if rest, ok := strings.CutPrefix(name, "utf8_"); ok {
		name = "utf8mb3_" + rest
	}
	c, ok := knownCollations.byName[name]
	return c, ok
}

// DefaultCollation returns the default collation of a character set.
func DefaultCollation(charset string) (Collation, bool) {
	charset = strings.ToLower(charset)
	if charset == "utf8" {
		charset = "utf8mb3"
	}
	c, ok := knownCollations.defaults[charset]
	if c == Utf8mb4Default && defaultsToGeneralCI.Load() {
		c = Utf8mb4GeneralCI
	}
	return c, ok
}

var defaultsToGeneralCI atomic.Bool

// DefaultToGeneralCI makes utf8mb4_general_ci the default collation of utf8mb4 in the whole process, for nodes that
// have that default.
func DefaultToGeneralCI() { defaultsToGeneralCI.Store(true) }

func (c Collation) info() *collationInfo {
	if int(c) < len(knownCollations.byID) && knownCollations.byID[c] != nil {
		return knownCollations.byID[c]
	}
	return unknownCollation
}

// Name returns the collation's name, or "" for an id that MySQL does not have.
func (c Collation) Name() string { return c.info().name }

// Charset returns the name of the collation's character set.
func (c Collation) Charset() string { return c.info().charset }

// MaxBytes returns the length of the character set's longest character.
func (c Collation) MaxBytes() int { return c.info().maxBytes }

// PadsSpace reports whether strings compare as if padded with spaces to the same length.
func (c Collation) PadsSpace() bool { return c.info().padsSpace }

// Supported reports whether Shoal can compare and convert text of the collation.
func (c Collation) Supported() bool { return c.info().rules != nil }

// IsUTF8 reports whether the character set is utf8mb3 or utf8mb4.
func (c Collation) IsUTF8() bool { return c.info().utf8 }

// IsUnicode reports whether the character set is an encoding of Unicode.
func (c Collation) IsUnicode() bool {
	return strings.HasPrefix(c.Charset(), "utf") || c.Charset() == "ucs2"
}

// KeepsASCII reports whether ASCII text means the same in the character set.
func (c Collation) KeepsASCII() bool { return c.info().keepsASCII }

// SortsByCode reports whether the collation is binary or one of the _bin collations.
func (c Collation) SortsByCode() bool { return c == Binary || strings.HasSuffix(c.Name(), "_bin") }

// Collations lists all of MySQL's collations.
func Collations() []Collation {
	var all []Collation
	for id, info := range knownCollations.byID {
		if info != nil && info != unknownCollation {
			all = append(all, Collation(id))
		}
	}
	return all
}
