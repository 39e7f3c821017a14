package jobs

import (
	"context"
	"fmt"

	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/types"
)

// LoggedStatement is what the cluster's binary log shows of a job. The statements that the nodes have run do not
// appear there.
type LoggedStatement struct {
	SQL []byte
	// Database is the default one, or empty.
	Database string
	// AsClient says that SQL is to be read with the client's settings rather than Shoal's own.
	AsClient bool `json:",omitempty"`
}

// Log gives the job its place in the cluster's binary log, after all that has been committed so far. If the job
// changes what rows look like, which are allowed or where they are, their writers must be blocked from before its first
// such step until this has returned. Calling it again logs no statement twice.
func (j *Job) Log(ctx context.Context) error {
	if !j.Services.Nodes.HasGTIDs() {
		return nil
	}
	settings, sql := OwnSettings, ""
	if s := j.Plan.Logged; s != nil && j.Nodes.ClientSettings.Variable("sql_log_bin") != "0" {
		if s.AsClient {
			settings = j.Nodes.ClientSettings.WithDatabase("")
		}
		// The node logs the settings at the start of the transaction. NOW(6) makes it add the time and its zone.
		sql = fmt.Sprintf("INSERT IGNORE INTO shoal.%s VALUES (%d, %s, X'%X', @@explicit_defaults_for_timestamp, NOW(6))",
			catalog.LoggedStatements, j.ID(), types.TextSQL(s.Database), s.SQL)
	}
	return j.Services.Transactions.Barrier(ctx, settings, sql)
}
