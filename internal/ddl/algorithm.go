package ddl

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// This file finds out how long the nodes would take over an alteration.

// alterClone makes the client's changes to a clone, by the quickest algorithm that MySQL has for them and the statement
// allows. It notes in the outcome what that algorithm does.
func (a alter) alterClone(ctx context.Context, clone schema.Name, o *outcome) error {
	send := func(clauses ...string) error {
		_, err := a.nodes.Send(ctx, jobs.ClientStep(metadataStore, a.sql(clone, clauses...)))
		return err
	}
	options := a.optionsSQL()
	if a.algorithm == "DEFAULT" && a.mayMove() {
		options = nil // Shoal decides whether it can comply with LOCK=NONE, not MySQL
	}
	var err error
	switch a.algorithm {
	case "COPY":
		o.copies = true
		return send(options...)
	case "INSTANT":
		if err = send(options...); err != nil {
			return err
		}
		o.isQuick = a.hasRowVersionsLeft(ctx)
		return nil
	case "DEFAULT":
		if err = send("ALGORITHM = INSTANT"); err == nil {
			o.isQuick = a.hasRowVersionsLeft(ctx)
		}
		if !jobs.IsRefusal(err) {
			return err
		}
		options = append(options, "ALGORITHM = INPLACE")
	}
	before, known := a.storageIDs(ctx, clone.Database)
	err = send(options...)
	if a.algorithm == "DEFAULT" && (sqlerr.Is(err, mysql.ER_ALTER_OPERATION_NOT_SUPPORTED) ||
		sqlerr.Is(err, mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON)) {
		o.copies = true
		return send(options[:len(options)-1]...)
	}
	if err != nil {
		return err
	}
	after, isStillKnown := a.storageIDs(ctx, clone.Database)
	builds := !known || !isStillKnown ||
		slices.ContainsFunc(after, func(id string) bool { return !slices.Contains(before, id) }) ||
		o.before.Partitioned && slices.ContainsFunc(a.changes, func(change syntax.Change) bool {
			return change.Adds() || a.says(change, "UNIQUE") // the node does not list the indexes of partitions
		})
	// MySQL allows LOCK=NONE only for those changes of partitions that move no rows.
	o.isQuick = !builds || a.lock == "NONE" && slices.ContainsFunc(a.changes, a.isAboutPartitions)
	return nil
}

// storageIDs returns InnoDB's ids of the tables and indexes in a scratch database, if the node tells them. One that is
// built or rebuilt gets a new id.
func (a alter) storageIDs(ctx context.Context, database string) (ids []string, known bool) {
	rows, err := a.nodes.Query(ctx, shards.MetadataStore,
		"SELECT CONCAT_WS('.', table_id, index_id) FROM information_schema.innodb_tables t "+
			"LEFT JOIN information_schema.innodb_indexes USING (table_id) "+
			"WHERE t.name LIKE "+types.TextSQL(database+"/%"))
	for _, row := range rows {
		ids = append(ids, row.Text(0))
	}
	return ids, err == nil
}

// encodedInFileNames matches the characters that InnoDB's name of a table has in another form.
var encodedInFileNames = regexp.MustCompile(`\W`)

// hasRowVersionsLeft reports whether the nodes can make an instant change of the table as they did of its clone. MySQL
// rebuilds a table instead once its columns have changed too often. A node that does not count that has no such limit.
func (a alter) hasRowVersionsLeft(ctx context.Context) bool {
	const maxRowVersions = 64
	changesColumns := slices.ContainsFunc(a.changes, func(change syntax.Change) bool {
		return change.Kind == syntax.AddColumn || change.Kind == syntax.DropColumn
	})
	if !changesColumns {
		return true
	}
	name := a.snapshot.Fold(a.table.Name)
	pattern := encodedInFileNames.ReplaceAllString(name.Database, "%") + "/" +
		encodedInFileNames.ReplaceAllString(name.Table, "%")
	sql := fmt.Sprintf("SELECT 1 FROM information_schema.innodb_tables "+
		"WHERE (name LIKE %s OR name LIKE %s) AND total_row_versions >= %d",
		types.TextSQL(pattern), types.TextSQL(pattern+"#p#%"), maxRowVersions)
	return !slices.ContainsFunc(a.nodes.All(), func(node int) bool {
		exhausted, _ := a.nodes.Query(ctx, shards.On(node), sql)
		return len(exhausted) > 0
	})
}

// smallTableRows is the most rows that a node rebuilds in about the time of a cut-over.
const smallTableRows = 1000

// isLarge reports whether a node has more of the table's rows than that.
func (a alter) isLarge(ctx context.Context) (bool, error) {
	sql := fmt.Sprintf("SELECT 1 FROM %s LIMIT 1 OFFSET %d", jobs.Quote(a.table.Name), smallTableRows)
	for _, node := range rowcopy.Holders(a.snapshot, a.table) {
		rows, err := a.nodes.Query(ctx, shards.On(node), sql)
		if jobs.IsRefusal(err) && ctx.Err() == nil {
			continue // the statement may be what makes the table readable, as IMPORT TABLESPACE does
		}
		if len(rows) > 0 || err != nil {
			return len(rows) > 0, err
		}
	}
	return false, nil
}

// errOption returns MySQL's error for an ALGORITHM or a LOCK that cannot be kept to.
func errOption(option, reason, instead string) error {
	return sqlerr.New(mysql.ER_ALTER_OPERATION_NOT_SUPPORTED_REASON,
		"%s is not supported. Reason: %s. Try %s.", option, reason, instead)
}

func errLockNone(reason string) error {
	return errOption("LOCK=NONE", "Writers must wait while "+reason, "LOCK=SHARED")
}
