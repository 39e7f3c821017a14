package session

import (
	"errors"

	"github.com/shoal-sql/shoal/session/admin"
	"github.com/shoal-sql/shoal/session/explain"
	"github.com/shoal-sql/shoal/session/relay"
	"github.com/shoal-sql/shoal/session/set"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/temporary"
	"github.com/shoal-sql/shoal/session/txncontrol"
	"github.com/shoal-sql/shoal/session/write"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/bind"
)

// addHandlers is the table of all statements that Shoal runs.
func (e *Engine) addHandlers() {
	var (
		creator   = &temporary.Creator{Query: e.query, Write: e.write}
		explainer = &explain.Explainer{Planner: &e.Planner, Query: e.query, Write: e.write}
		killer    = &admin.Killer{Query: e.query}
		setter    = &set.Setter{Query: e.query}
		shower    = &admin.Shower{Views: e.Views}
	)
	e.Handle(e.queryOrUpdate, "SELECT", "WITH", "TABLE", "VALUES", "(", "DO", "UPDATE", "DELETE")
	e.Handle(e.write.Insert, "INSERT", "REPLACE")
	e.Handle(e.write.Load, "LOAD")
	e.Handle(e.write.Replay, "BINLOG")
	e.Handle(e.call, "CALL")
	e.Handle(e.interpreter.Run, "SIGNAL", "RESIGNAL", "GET")
	e.Handle(e.describeOr(explainer.Explain), "EXPLAIN", "DESCRIBE", "DESC")

	e.Handle(setter.Set, "SET")
	e.Handle(set.ResetPersist, "RESET PERSIST")
	e.Handle(set.SourcePosition, "CHANGE REPLICATION SOURCE TO", "CHANGE MASTER TO")
	e.Handle(use, "USE")
	e.Handle(prepareNamed, "PREPARE")
	e.Handle(executeNamed, "EXECUTE")
	e.Handle(deallocate, "DEALLOCATE PREPARE", "DROP PREPARE")

	e.Handle(txncontrol.Begin, "BEGIN", "START TRANSACTION")
	e.Handle(txncontrol.End, "COMMIT", "ROLLBACK")
	e.Handle(txncontrol.Savepoint, "SAVEPOINT", "RELEASE SAVEPOINT")
	e.Handle(stmt.CommitsFirst(txncontrol.LockTables), "LOCK TABLES", "LOCK TABLE")
	e.Handle(txncontrol.UnlockTables, "UNLOCK TABLES", "UNLOCK TABLE")
	e.Handle(txncontrol.LockInstance, "LOCK INSTANCE")
	e.Handle(txncontrol.UnlockInstance, "UNLOCK INSTANCE")

	e.Handle(stmt.CommitsFirst(e.changeSchema), "CREATE", "DROP", "ALTER", "RENAME", "TRUNCATE")
	e.Handle(creator.Create, "CREATE TEMPORARY")
	e.Handle(temporary.Change, "DROP TEMPORARY")

	e.Handle(shower.Show, "SHOW")
	e.Handle(admin.ShowLogStatus, "SHOW BINARY LOG STATUS", "SHOW MASTER STATUS")
	e.Handle(admin.ShowLogs, "SHOW BINARY LOGS", "SHOW MASTER LOGS")
	e.Handle(admin.ShowReplicaStatus, "SHOW REPLICA STATUS")
	e.Handle(killer.Kill, "KILL")
	e.Handle(admin.ShowAccount, "SHOW GRANTS", "SHOW CREATE USER")
	e.Handle(stmt.CommitsFirst(admin.ManageAccounts),
		"CREATE USER", "ALTER USER", "DROP USER", "RENAME USER", "SET PASSWORD", "GRANT", "REVOKE",
		"CREATE ROLE", "DROP ROLE", "SET DEFAULT ROLE")
	e.Handle(admin.SetRole, "SET ROLE")
	e.Handle(stmt.CommitsFirst(admin.Analyze), "ANALYZE")
	e.Handle(stmt.CommitsFirst(admin.CheckTables), "CHECK")
	e.Handle(admin.Checksum, "CHECKSUM")
	e.Handle(stmt.CommitsFirst(admin.Maintain), "OPTIMIZE", "REPAIR")
	e.Handle(stmt.CommitsFirst(admin.Flush), "FLUSH")
}

// Handle sets the handler of the statements that begin in the given ways, in upper case and with single spaces. The
// longest match wins. It must come before the first client.
func (e *Engine) Handle(h stmt.Handler, beginnings ...string) {
	for _, words := range beginnings {
		e.handlers.add(words, h)
	}
}

// queryOrUpdate runs the statements that have a plan. Only parsing tells a query from a write that begins with WITH.
func (e *Engine) queryOrUpdate(c *stmt.Context) error {
	if values, ok := c.Sink.(*write.Values); ok {
		return e.write.ReadValues(c, values)
	}
	version := c.Catalog.Snapshot().SchemaVersion
	p, err := e.Planner.Locked(c)
	switch {
	case errors.Is(err, bind.ErrSubqueryInSearch):
		c, err = e.withSearchTexts(c)
		if err != nil {
			return err
		}
		return e.queryOrUpdate(c)
	case err != nil:
		return err
	case p.Snapshot.SchemaVersion > version && c.Programs == nil:
		// A view or a trigger may have appeared while the statement was planned or waited for its locks.
		return e.withPrograms(c, e.queryOrUpdate)
	case p.Traits.Writes:
		return e.write.Update(c, p)
	}
	return e.query.Run(c, p)
}

// explainedKeywords are the reserved words that can follow EXPLAIN, and so do not name a table there.
var explainedKeywords = []string{
	"SELECT", "WITH", "TABLE", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE", "ANALYZE", "FOR",
}

// describeOr tells DESCRIBE table [column] from EXPLAIN statement, whose keywords are synonyms.
func (e *Engine) describeOr(explain stmt.Handler) stmt.Handler {
	return func(c *stmt.Context) error {
		afterName := 2
		if c.Text.Is(afterName, ".") {
			afterName += 2
		}
		if !c.Text.IsName(1) || c.Text.IsAny(1, explainedKeywords...) || len(c.Text.Tokens) > afterName+1 {
			return explain(c)
		}
		if err := c.BeforeDictionaryRead(shards.MetadataStore); err != nil {
			return err
		}
		return relay.To(c, shards.MetadataStore)
	}
}
