package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Controls are what an administrator has asked of a move. They are stored, so they hold for whichever proxy runs it.
type Controls struct {
	Paused bool
	// Rate is the most rows that the move may deal with in a second, or 0 for the cluster's limit.
	Rate int
}

// ReadControls returns a move's controls.
func ReadControls(ctx context.Context, c *catalog.Catalog, id int64) (controls Controls, err error) {
	db := c.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx, fmt.Sprint("SELECT paused, max_rate FROM shoal.catalog_job_controls WHERE id = ", id))
	if len(rows) > 0 {
		err = rows[0].Scan(&controls.Paused, &controls.Rate)
	}
	return controls, err
}

// SetPaused makes a move stop after its present chunk of rows, or go on.
func SetPaused(ctx context.Context, c *catalog.Catalog, id int64, paused bool) error {
	return control(ctx, c, id, fmt.Sprint("paused = ", paused))
}

// SetRate sets [Controls.Rate].
func SetRate(ctx context.Context, c *catalog.Catalog, id, rate int64) error {
	return control(ctx, c, id, fmt.Sprintf("max_rate = NULLIF(%d, 0)", rate))
}

func control(ctx context.Context, c *catalog.Catalog, id int64, assignment string) error {
	if _, err := readState(ctx, c, id); err != nil {
		return err
	}
	unfinished, err := ListUnfinished(ctx, c)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(unfinished, func(r *Record) bool { return r.ID == id })
	if at < 0 {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Job %d has ended", id)
	}
	plan, err := unfinished[at].decodePlan()
	if err != nil {
		return err
	}
	if !plan.IsMove() {
		return sqlerr.New(mysql.ER_WRONG_ARGUMENTS, "Job %d is not moving rows, so it can only be cancelled", id)
	}
	return exec(ctx, c, fmt.Sprintf(
		"INSERT INTO shoal.catalog_job_controls SET id = %d, %s ON DUPLICATE KEY UPDATE %[2]s", id, assignment))
}
