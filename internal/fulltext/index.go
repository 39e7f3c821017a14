// Package fulltext computes the relevance that InnoDB gives a row in a full-text search.
//
// A word weighs more the fewer rows have it, so no node can rank its part of a sharded table. The nodes still decide
// which rows match. [Parse] reads a search, [Search.Weigh] gives it the whole table's counts, and a [Ranker] then ranks
// the text of the matching rows. All text is in UTF-8.
package fulltext

import (
	"strings"
	"unicode"

	"github.com/shoal-sql/shoal/internal/types"
)

// Index describes a full-text index.
type Index struct {
	Database, Table string
	Columns         []string
	Collation       types.Collation
	// Ngram is ngram_token_size for an index with the ngram parser, and otherwise 0.
	Ngram int
}

// ColumnSeparator stands between the columns in the text of a row. No phrase spans it.
const ColumnSeparator = "\x00"

// words splits text as the index's parser does. It keeps stopwords and words of any length.
func (x *Index) words(text string) []string {
	if !x.Collation.SortsByCode() {
		text = strings.ToLower(text)
	}
	if x.Ngram == 0 {
		return strings.FieldsFunc(text, separatesWords)
	}
	var grams []string
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return r <= unicode.MaxASCII && separatesWords(r)
	}) {
		letters := []rune(run)
		for i := 0; i+x.Ngram <= len(letters); i++ {
			grams = append(grams, string(letters[i:i+x.Ngram]))
		}
	}
	return grams
}

func separatesWords(r rune) bool {
	const lastClassified = 0xFFFF
	return r > lastClassified || r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
}

// keyMaker gives words that the index takes for the same word the same key. It is for one goroutine.
type keyMaker struct {
	collation types.Collation
	collator  *types.Collator
	buffer    []byte
}

func (x *Index) newKeyMaker() *keyMaker {
	collation := x.Collation
	if !collation.Supported() {
		collation = types.Utf8mb4Bin
	}
	return &keyMaker{collation: collation, collator: types.NewCollator(collation)}
}

func (m *keyMaker) key(word string) string {
	m.buffer = m.collator.AppendIdentity(m.buffer[:0], types.Transcode([]byte(word), types.Utf8mb4Default, m.collation))
	return string(m.buffer)
}

// hasPrefix reports whether a word begins with the one that has a key.
func (m *keyMaker) hasPrefix(word, prefixKey string) bool {
	if strings.HasPrefix(m.key(word), prefixKey) {
		return true
	}
	if !strings.Contains(m.collation.Name(), "_as_") {
		return false
	}
	// The weights of accents come after those of all letters.
	for end := range word {
		if m.key(word[:end]) == prefixKey {
			return true
		}
	}
	return false
}
