package session

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"unsafe"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/shoal-sql/shoal/functions"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

const (
	cachedPlans = 4096
	// maxCachedText keeps bulky statements, which are seldom repeated, from filling memory.
	maxCachedText = 32 << 10
)

// planCache finds the plan of a statement by its shape. If the plan depends on the values of some
// literals, the shape's entry only says which, and the plan is under the shape plus those values.
type planCache struct {
	entries *lru.Cache[planKey, planEntry]
	// builtIn has the names that are known to be MySQL's own functions, and systemZone the home node's
	// system_time_zone, once a plan has needed them.
	builtIn    sync.Map
	systemZone atomic.Value
}

// planKey is everything that a plan depends on. Plans for an old catalog simply age out.
type planKey struct {
	shape    string
	catalog  uint64
	database string
	sqlMode  string
	timeZone string
	settings functions.Settings
	charsets lex.Charsets
	results  types.Collation
	zoned    bool
}

type planEntry struct {
	plan   *plan
	pinned []int
}

func newPlanCache() *planCache {
	entries, _ := lru.New[planKey, planEntry](cachedPlans) // fails only for a size of zero
	return &planCache{entries: entries}
}

// planKey returns a key whose shape is yet to be filled in.
func (s *Session) planKey(text *lex.Text, catalog uint64) planKey {
	return planKey{
		"", catalog, s.database, s.state.sqlMode, s.state.relay.Variable("time_zone"),
		s.state.functions, s.state.charsets, s.state.results, sqlparse.HasZoneOffset(text),
	}
}

// shapes are buffers for looking plans up without allocating.
var shapes = sync.Pool{New: func() any { return new([]byte) }}

func (c *planCache) get(key planKey, text *lex.Text) *plan {
	shape := shapes.Get().(*[]byte)
	defer shapes.Put(shape)
	find := func() planEntry {
		key.shape = unsafe.String(unsafe.SliceData(*shape), len(*shape)) // Get does not keep it
		entry, _ := c.entries.Get(key)
		return entry
	}
	*shape = text.AppendFingerprint((*shape)[:0])
	entry := find()
	if len(entry.pinned) > 0 {
		*shape = appendLiterals(*shape, text, entry.pinned)
		entry = find()
	}
	return entry.plan
}

func (c *planCache) put(key planKey, text *lex.Text, pinned []int, p *plan) {
	shape := text.AppendFingerprint(nil)
	key.shape = string(shape)
	if len(pinned) > 0 {
		c.entries.Add(key, planEntry{pinned: pinned})
		key.shape = string(appendLiterals(shape, text, pinned))
	}
	c.entries.Add(key, planEntry{plan: p})
}

// appendLiterals adds literals to a shape, after a byte that no shape has there.
func appendLiterals(shape []byte, text *lex.Text, literals []int) []byte {
	shape = append(shape, 1)
	for _, i := range literals {
		raw := text.Raw(int(text.Literals[i]))
		shape = append(binary.AppendUvarint(binary.AppendUvarint(shape, uint64(i)), uint64(len(raw))), raw...)
	}
	return shape
}
