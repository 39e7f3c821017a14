package ddl

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/programs"
	"github.com/shoal-sql/shoal/internal/reshard"
	"github.com/shoal-sql/shoal/internal/services"
)

// The names by which package session reaches those of package reshard.
const (
	RateVariable = reshard.RateVariable
	DefaultRate  = reshard.DefaultRate
)

// CheckCall is [programs.CheckCall].
var CheckCall = programs.CheckCall

// Cancel is [jobs.Cancel].
func Cancel(ctx context.Context, s *services.Services, id int64) error {
	return jobs.Cancel(ctx, s.Catalog, id)
}
