package set

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards/txn"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// nextTransaction is the scope of a characteristic that is spelled with @@ and no scope.
const nextTransaction = "next"

func isCharacteristic(name string) bool {
	return name == "transaction_isolation" || name == "transaction_read_only" || strings.HasPrefix(name, "tx_")
}

func (s *statement) addSystem(scope, name string, value lex.Span) error {
	switch {
	case vars.OwnVariables[name] != nil:
		return s.addOwn(scope, name, value)
	case strings.HasPrefix(name, "shoal_"):
		return sqlerr.New(mysql.ER_UNKNOWN_SYSTEM_VARIABLE, "Unknown system variable '%s'", name)
	case scope != "" && scope != "session" && scope != nextTransaction:
		return s.addGlobal(scope, name, value)
	case slices.Contains(originVariables, name):
		return s.addOrigin(name, value)
	case vars.IsConnectionBound(name):
		return s.c.Refuse("SET " + name)
	}
	sql, err := s.valueSQL(value)
	if err != nil {
		return err
	}
	assignment := "SESSION " + quoteVariable(name) + " = " + string(sql)
	if scope == nextTransaction {
		s.next = append(s.next, assignment)
		return nil
	}
	s.system = append(s.system, assignment)
	s.named = append(s.named, vars.StoredAs(s.c.Nodes.Dialect().Variable(name)))
	return nil
}

// valueSQL returns a value as the validator gets it. A lone token stays as it is, since a word such as ON is no
// expression, unless only the session knows its value.
func (s *statement) valueSQL(value lex.Span) ([]byte, error) {
	_, sessionTokens, _ := s.c.SessionValueAt(value.From)
	if value.To == value.From+1 && sessionTokens == 0 && s.text.Kind(value.From) != lex.Symbol {
		return s.text.Raw(value.From), nil
	}
	computed, err := s.evaluate(value)
	if err != nil {
		return nil, err
	}
	return computed.AppendSQL(nil), nil
}

// setNextTransaction has the validator read assignments of characteristics as if they were for the session, and keeps
// the result for one transaction.
func setNextTransaction(c *stmt.Context, assignments []string) error {
	settings := c.Settings
	if c.Txn.Next != nil {
		settings = settings.WithRelay(c.Txn.Next.Into(settings.Relay))
	}
	tried, err := c.WithSettings(settings).TrySettings(assignments, nil)
	if err != nil {
		return err
	}
	if c.Txn.Open() {
		return sqlerr.New(mysql.ER_CANT_CHANGE_TX_CHARACTERISTICS,
			"Transaction characteristics can't be changed while a transaction is in progress")
	}
	c.Txn.Next = new(txn.OptionsOf(tried.Relay))
	return nil
}
