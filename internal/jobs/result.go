package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/sqlerr"
)

// Result is the reply to the client who started a job. It is not stored.
type Result struct {
	dml.Result
	// SumsNodes says that each node's reply to the client's statement is about rows of its own, and so is added.
	SumsNodes bool
	// CountsCopiedRows says that the rows which a move copies are reported as affected.
	CountsCopiedRows bool
}

// Add adds the replies of more nodes. A warning that an earlier node gave too counts once, unless it names a row.
func (r *Result) Add(replies ...dml.Result) {
	for _, reply := range replies {
		earlier := r.Warnings
		for _, warning := range reply.Warnings {
			if slices.Contains(earlier, warning) && !strings.Contains(warning.Message, " at row ") {
				reply.OK.Warnings--
			} else {
				r.Warnings = append(r.Warnings, warning)
			}
		}
		dml.Add(&r.OK, reply.OK)
	}
	if records, _, found := strings.Cut(r.OK.Info, "Warnings: "); found {
		r.OK.Info = fmt.Sprint(records, "Warnings: ", r.OK.Warnings)
	}
}

// Warn adds a warning of Shoal's own.
func (r *Result) Warn(message string) {
	r.OK.Warnings++
	r.Warnings = append(r.Warnings, sqlerr.Warning{Level: "Warning", Code: mysql.ER_UNKNOWN_ERROR, Message: message})
}

// RecordsInfo returns MySQL's info text for a statement that has copied some rows.
func RecordsInfo(count uint64, warnings uint16) string {
	return fmt.Sprintf("Records: %d  Duplicates: 0  Warnings: %d", count, warnings)
}

// StoreConverted keeps what a move's conversion has come to, for the client on whichever proxy.
func (j *Job) StoreConverted(ctx context.Context, rows int64, warnings rowcopy.Warnings) error {
	statements := []string{
		updateSQL(j.ID(), fmt.Sprint("rows_copied = ", rows)),
		fmt.Sprint("DELETE FROM shoal.catalog_job_warnings WHERE id = ", j.ID()),
	}
	if warnings.Raised > 0 {
		encoded, err := json.Marshal(warnings)
		if err != nil {
			return err
		}
		statements = append(statements,
			fmt.Sprintf("INSERT INTO shoal.catalog_job_warnings VALUES (%d, X'%X')", j.ID(), encoded))
	}
	return j.Change.Store().Commit(ctx, statements...)
}

// LoadWarnings adds the warnings of [Job.StoreConverted] to the job's result.
func (j *Job) LoadWarnings(ctx context.Context) error {
	db := j.Services.Catalog.NewStore()
	defer db.Close()
	rows, err := db.Query(ctx, fmt.Sprint("SELECT warnings FROM shoal.catalog_job_warnings WHERE id = ", j.ID()))
	if len(rows) == 0 {
		return err
	}
	var warnings rowcopy.Warnings
	if err := json.Unmarshal(rows[0][0], &warnings); err != nil {
		return err
	}
	j.Result.Warnings = append(j.Result.Warnings, warnings.Listed...)
	j.Result.OK.Warnings = uint16(min(int(j.Result.OK.Warnings)+warnings.Raised, math.MaxUint16))
	return nil
}

// Reworded returns a node's error with the first of each pair of names replaced by the second. It hides the names of
// scratch objects from the client.
func Reworded(err error, pairs ...string) error {
	if err == nil {
		return nil
	}
	failure := *sqlerr.From(err)
	message := strings.NewReplacer(pairs...).Replace(failure.Message)
	if message == failure.Message {
		return err
	}
	failure.Message = message
	return &failure
}
