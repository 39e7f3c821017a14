package session

import (
	"bytes"
	"context"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// homeState is what a client has on its connection to the home node, which stays with it meanwhile.
type homeState struct {
	temporary  map[schema.Name]*schema.Table
	holdsLocks bool
	kept       bool
	// overlay is base with the temporary tables.
	base, overlay *schema.Snapshot
}

// keepHome keeps the connection for as long as the client has something on it.
func (s *Session) keepHome() {
	if needed := len(s.home.temporary) > 0 || s.home.holdsLocks; needed != s.home.kept {
		s.home.kept = needed
		s.conns.Keep(shards.SingleTables, needed)
	}
}

// releaseHome lets go of the connection, which is reset before anybody else gets it.
func (s *Session) releaseHome() {
	s.home = homeState{kept: s.home.kept}
	s.setLockHolder(0)
	s.keepHome()
}

// checkHome disconnects a client whose locks and temporary tables are gone, as one MySQL would have.
func (s *Session) checkHome() {
	if s.home.kept && s.conns.Lost(shards.SingleTables) {
		s.Kill()
	}
}

// homeNeeds says why a statement is better left to the home node than planned.
type homeNeeds struct {
	// systemTables is for information_schema, performance_schema and shoal, and locks for GET_LOCK and its like.
	systemTables, locks bool
	// programs says that a query may call a stored function that uses the state of its connection.
	programs bool
}

func (s *Session) needsOf(text *lex.Text) (needs homeNeeds) {
	const shortest = len("GET_LOCK")
	for i, token := range text.Tokens {
		switch length := int(token.End - token.Start); {
		case token.Kind != lex.Word && token.Kind != lex.QuotedName:
		case length >= len(schema.CatalogDatabase) && text.Is(i+1, "."):
			needs.systemTables = needs.systemTables || namesSystemSchema(text, i)
		case text.Is(i+1, "("):
			needs.programs = true
			needs.locks = needs.locks || length >= shortest && isLockFunction(text, i)
		}
	}
	needs.systemTables = needs.systemTables || isSystemSchema(s.database)
	needs.programs = needs.programs && s.engine.programs.mayKeepState(s.engine.Catalog.Snapshot())
	return needs
}

func isSystemSchema(name string) bool {
	return strings.EqualFold(name, schema.CatalogDatabase) ||
		len(name) == len(informationSchema) &&
			(strings.EqualFold(name, informationSchema) || name == "performance_schema")
}

// namesSystemSchema spares most names the copy that reading them takes.
func namesSystemSchema(text *lex.Text, i int) bool {
	bare := bytes.Trim(text.Raw(i), "`\"")
	return bytes.EqualFold(bare, []byte(schema.CatalogDatabase)) || len(bare) == len(informationSchema) &&
		isSystemSchema(text.Name(i))
}

func (s *Session) executeNeedingHome(
	ctx context.Context, h handler, needs homeNeeds, text *lex.Text, out *wire.Client,
) (err error) {
	isQuery := isSelect(text) || text.Is(0, "DO") || setsOnlyUserVariables(text)
	if needs.programs && isQuery {
		// If the home node is down, a query that does not need it goes on, and any other fails by itself.
		programs, err := s.storedPrograms(ctx)
		needs.programs = err == nil && programs.keepState() && programs.areCalledBy(text)
	}
	original := text
	runsNow := isQuery || text.IsAny(0, "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "SET") ||
		text.Is(0, "CREATE", "TABLE") || text.Is(0, "CREATE", "TEMPORARY")
	if needs.systemTables && runsNow {
		text, err = s.withClusterViews(ctx, text)
		if err != nil {
			return err
		}
	}
	if !isQuery || needs == (homeNeeds{}) {
		return h(s, ctx, text, out)
	}
	traits := sqlparse.TraitsOf(original)
	switch planned := s.namesSpread(original) || text.Find(0, "SQL_CALC_FOUND_ROWS") >= 0; {
	case planned && needs.programs && s.sharesVariables(traits):
		return s.refuse(ctx, text, "a user variable that both a query of sharded tables and a stored program use")
	case planned && needs.programs:
		return s.withStoredPrograms(ctx, text.SQL, nil, false, func() error { return h(s, ctx, text, out) })
	case planned || !needs.locks && !traits.UsesSessionState && text == original:
		return h(s, ctx, text, out)
	}
	if out.Names == nil && isSelect(original) && len(traits.Into) == 0 {
		// The text that the node gets is not what the columns are to be named after.
		out.Names, err = s.describe(ctx, original, traits)
		if err != nil {
			return err
		}
		defer func() { out.Names = nil }()
	}
	if needs.locks {
		defer s.reviewLocks(ctx)
		text, err = s.withLockHolders(ctx, text)
		if err != nil {
			return err
		}
	}
	return s.queryHome(ctx, text, traits, out)
}

func setsOnlyUserVariables(text *lex.Text) bool {
	if !text.Is(0, "SET") {
		return false
	}
	for i := 0; i >= 0; i = text.Find(i+1, ",") {
		if text.Kind(i+1) != lex.UserVariable {
			return false
		}
	}
	return true
}

// queryHome has the home node run a query of tables that it has all of, with the client's variables.
func (s *Session) queryHome(ctx context.Context, text *lex.Text, traits sqlparse.Traits, out *wire.Client) error {
	p := &plan{traits: traits, snapshot: s.withTemporary(s.engine.Catalog.Snapshot())}
	p.noteTables(s.wordsAsNames(text), nil, s.database)
	if current, err := s.holdTables(ctx, p); err != nil {
		return err
	} else if !current && s.namesSpread(text) {
		return s.refuse(ctx, text, "this statement on a table that has just been sharded")
	} else if err := s.beforeRelayedRead(ctx, p, schema.SingleOwner); err != nil {
		return err
	}
	return s.relayWithVariables(ctx, text, out)
}
