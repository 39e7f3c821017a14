package stmt

import (
	"sync/atomic"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/session/cache"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// cachedEntry remembers a statement's last cache lookup. It keeps the lookup's inputs too, because a derived context
// inherits it and may have other text or settings.
type cachedEntry struct {
	text          *lex.Text
	settings      *vars.Settings
	schemaVersion uint64
	entry         *cache.Entry
}

// CacheEntry returns the cache's entry for the statement's fingerprint.
func (c *Context) CacheEntry() *cache.Entry {
	version, last := c.Catalog.Snapshot().SchemaVersion, &c.cached
	if last.text != c.Text || last.settings != c.Settings || last.schemaVersion != version {
		*last = cachedEntry{c.Text, c.Settings, version, c.Cache.Find(c.Text, c.Settings, version)}
	}
	return last.entry
}

// Slot implements [auth.VerdictCache].
func (c *Context) Slot(rights *auth.Rights, text *lex.Text) *atomic.Pointer[auth.Verdict] {
	return c.Cache.Verdict(c.WithText(text).CacheEntry(), rights)
}
