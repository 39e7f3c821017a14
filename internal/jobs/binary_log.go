package jobs

import (
	"context"
	"errors"
	"fmt"

	"github.com/shoal-sql/shoal/internal/binlog/event"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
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
	s := j.Plan.Logged
	if s == nil || !j.Nodes.ClientSettings.SQLLogBin() {
		return j.Services.Transactions.Barrier(ctx, "")
	}
	settings := OwnSettings
	if s.AsClient {
		settings = j.Nodes.ClientSettings
	}
	session, seconds, err := j.Nodes.describeSession(ctx, settings)
	if err != nil {
		return err
	}
	logged := event.Query{Variables: session.Variables(), Database: []byte(s.Database), SQL: s.SQL}.Event()
	return j.Services.Transactions.Barrier(ctx, fmt.Sprintf("INSERT IGNORE INTO shoal.%s VALUES (%d, %d, X'%X')",
		catalog.LoggedStatements, j.ID(), seconds, logged.Body))
}

// describeSession asks the metadata store what some settings come to, and for their time.
func (e *Executor) describeSession(
	ctx context.Context, settings *shards.Settings,
) (s event.Session, seconds uint64, err error) {
	e.Conns.Use(settings.WithDatabase("").WithVariables(map[string]string{"character_set_results": "'utf8mb4'"}))
	defer e.Conns.TakeWarnings()
	var charset, connection, server, forUtf8mb4 string
	err = e.Conns.FetchRow(ctx, shards.MetadataStore, `SELECT @@sql_mode, @@time_zone, @@character_set_client,
		@@collation_connection, @@collation_server, @@default_collation_for_utf8mb4, @@auto_increment_increment,
		@@auto_increment_offset, UNIX_TIMESTAMP(), MICROSECOND(NOW(6)), @@foreign_key_checks, @@unique_checks,
		@@explicit_defaults_for_timestamp LIMIT 1`,
		&s.SQLMode, &s.TimeZone, &charset, &connection, &server, &forUtf8mb4, &s.Increment,
		&s.Offset, &seconds, &s.Microseconds, &s.ForeignKeyChecks, &s.UniqueChecks, &s.ExplicitDefaults)
	id := func(collation types.Collation, known bool) uint16 {
		if !known && err == nil {
			err = errors.New("a collation of the session is unknown")
		}
		return uint16(collation)
	}
	s.Client, s.Connection = id(types.DefaultCollation(charset)), id(types.CollationByName(connection))
	s.Server, s.ForUtf8mb4 = id(types.CollationByName(server)), id(types.CollationByName(forUtf8mb4))
	return s, seconds, err
}
