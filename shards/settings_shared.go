package shards

import lru "github.com/hashicorp/golang-lru/v2"

type settingsKey struct {
	foundRows, leftOut    bool
	database, assignments string
}

var sharedSettings, _ = lru.New[settingsKey, *Settings](1024) // fails only for a size of zero

// Shared returns settings equal to s, which others may have too. Most clients set the same few
// variables, and a copy for each would be much of what an idle one costs.
func (s *Settings) Shared() *Settings {
	const largestShared = 4 << 10
	if len(s.profile.Assignments) > largestShared {
		return s
	}
	key := settingsKey{s.profile.FoundRows, s.leftOut, s.profile.Database, s.profile.Assignments}
	if shared, found, _ := sharedSettings.PeekOrAdd(key, s); found {
		return shared
	}
	return s
}
