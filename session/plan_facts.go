package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/shoal-sql/shoal/internal/rel"
	"github.com/shoal-sql/shoal/shards"
)

// repeatsHours reports whether the session's time zone may be one that puts its clocks back.
func (s *Session) repeatsHours(ctx context.Context, b *rel.Builder) bool {
	zone := strings.Trim(s.state.relay.Variable("time_zone"), "'")
	if zone == "SYSTEM" {
		name, known := s.engine.plans.systemZone.Load().(string)
		if !known {
			result, err := s.conns.Fetch(ctx, shards.Validator, "SELECT @@system_time_zone LIMIT 1")
			if err != nil {
				b.Fail(err)
				return false
			}
			name = string(result.Rows[0][0])
			s.engine.plans.systemZone.Store(name)
		}
		return name != "UTC"
	}
	return zone != "UTC" && !strings.HasPrefix(zone, "+") && !strings.HasPrefix(zone, "-")
}

// isStoredFunction reports whether the home node has a stored function. A name that it lacks is
// remembered only once it has turned out to be a built-in function's.
func (s *Session) isStoredFunction(ctx context.Context, b *rel.Builder, database, name string) bool {
	if _, builtIn := s.engine.plans.builtIn.Load(name); builtIn {
		return false
	}
	result, err := s.conns.Fetch(ctx, shards.MetadataStore, fmt.Sprintf("SELECT 1 FROM information_schema.routines "+
		"WHERE routine_schema = _utf8mb4 X'%x' AND routine_name = '%s' AND routine_type = 'FUNCTION' LIMIT 1",
		database, name))
	if err != nil {
		b.Fail(err)
		return false
	}
	return len(result.Rows) > 0
}
