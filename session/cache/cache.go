// Package cache keeps what is known about the statements of one fingerprint, for all sessions of a proxy.
//
// A fingerprint is a statement's text with each literal reduced to its type. Its one [Entry] holds the plan, each
// account's permission to run it, and the description of its result. Entries are keyed by the schema version, so a
// schema change retires all of them. New statistics retire none: a plan checks its own tables.
package cache

import (
	"crypto/sha256"
	"sync"
	"sync/atomic"
	"unsafe"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const (
	capacity = 8192
	// maxFingerprint keeps bulky statements from filling memory with their keys. A longer fingerprint is hashed.
	maxFingerprint = 4 << 10
)

// Cache is safe for concurrent use. It drops the entries that were used least recently.
type Cache struct{ entries *lru.Cache[key, *Entry] }

// key is everything that an entry depends on. A variant has only parent and text.
type key struct {
	parent *Entry
	text   string

	hashed, hasZoneOffset       bool
	schemaVersion               uint64
	database, sqlMode, timeZone string
	functions                   functions.Settings
	charsets                    lex.Charsets
	results                     types.Collation
}

// Entry is safe for concurrent use. Each part is empty until its first user has filled it.
type Entry struct {
	// Plan belongs to package planner.
	Plan atomic.Value
	// Description is the validator's description of a prepared statement.
	Description atomic.Pointer[wire.Prepared]

	verdicts sync.Map // *auth.Rights → *atomic.Pointer[auth.Verdict]
}

// New returns an empty cache.
func New() *Cache {
	entries, _ := lru.New[key, *Entry](capacity) // fails only for a size of zero
	return &Cache{entries}
}

// buffers let a lookup build its key without allocating.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Find returns the entry of a statement, which it adds if there is none.
func (c *Cache) Find(text *lex.Text, settings *vars.Settings, schemaVersion uint64) *Entry {
	k := key{
		hasZoneOffset: sqlparse.HasZoneOffset(text),
		schemaVersion: schemaVersion,
		database:      settings.Database(),
		sqlMode:       settings.SQLMode,
		timeZone:      settings.Relay.Variable("time_zone"),
		functions:     settings.Functions,
		charsets:      settings.Charsets,
		results:       settings.Results,
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = text.AppendFingerprint((*buffer)[:0])
	if len(*buffer) > maxFingerprint {
		sum := sha256.Sum256(*buffer)
		*buffer, k.hashed = append((*buffer)[:0], sum[:]...), true
	}
	return c.find(k, *buffer)
}

// Variant returns a further entry under a fingerprint, for what depends on more of the statement than that.
// appendDetail appends the rest of the key.
func (c *Cache) Variant(parent *Entry, appendDetail func(dst []byte) []byte) *Entry {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = appendDetail((*buffer)[:0])
	return c.find(key{parent: parent}, *buffer)
}

func (c *Cache) find(k key, text []byte) *Entry {
	k.text = unsafe.String(unsafe.SliceData(text), len(text)) // Get does not keep it
	if entry, ok := c.entries.Get(k); ok {
		return entry
	}
	entry := new(Entry)
	k.text = string(text)
	if rival, found, _ := c.entries.PeekOrAdd(k, entry); found {
		return rival
	}
	return entry
}

// Verdict returns the place of an account's permission to run the statement.
func (e *Entry) Verdict(rights *auth.Rights) *atomic.Pointer[auth.Verdict] {
	slot, ok := e.verdicts.Load(rights)
	if !ok {
		slot, _ = e.verdicts.LoadOrStore(rights, new(atomic.Pointer[auth.Verdict]))
	}
	return slot.(*atomic.Pointer[auth.Verdict])
}
