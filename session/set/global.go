package set

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/catalog"
	"github.com/shoal-sql/shoal/internal/mdl"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/registry"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/shards/sysvars"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// globalAssignment is a SET GLOBAL, PERSIST or PERSIST_ONLY of a node's variable. value is SQL.
type globalAssignment struct{ scope, name, value string }

func (a globalAssignment) String() string {
	return a.scope + " " + quoteVariable(a.name) + " = " + a.value
}

func setSQL(assignments []globalAssignment) string {
	list := make([]string, len(assignments))
	for i, a := range assignments {
		list[i] = a.String()
	}
	return "SET " + strings.Join(list, ", ")
}

// quoteVariable allows for a component's variable, whose name has two parts.
func quoteVariable(name string) string { return strings.Replace(lex.QuoteName(name), ".", "`.`", 1) }

func (s *statement) addGlobal(scope, name string, value lex.Span) error {
	if err := s.c.RequireAny("SUPER", "SYSTEM_VARIABLES_ADMIN"); err != nil {
		return err
	}
	if name == "gtid_purged" && scope == "global" {
		return s.ignorePurged(value)
	}
	sql, err := s.valueSQL(value)
	if err != nil {
		return err
	}
	a := globalAssignment{scope, name, string(sql)}
	if why := sysvars.RefusesGlobal(name, a.value); why != "" {
		return sqlerr.Unsupported("SET %s %s, %s", strings.ToUpper(scope), name, why)
	}
	if name == "binlog_format" && s.c.Nodes.HasGTIDs() && !strings.EqualFold(a.value, "DEFAULT") {
		tried, err := s.c.TrySettings([]string{"SESSION binlog_format = " + a.value}, []string{name})
		if err == nil {
			err = s.c.CheckLogged(tried.Relay)
		}
		if err != nil {
			return err
		}
	}
	if name == "mandatory_roles" && !strings.EqualFold(a.value, "DEFAULT") {
		list, err := s.ownValue(name, true, value)
		if err == nil {
			list, err = auth.RolesOnNode(list)
		}
		if err != nil {
			return err
		}
		a.value = types.TextSQL(list)
	}
	s.global = append(s.global, a)
	return nil
}

// addGlobalCharacteristics reads SET GLOBAL TRANSACTION, by having the validator try it for a session.
func (s *statement) addGlobalCharacteristics() error {
	if err := s.c.RequireAny("SUPER", "SYSTEM_VARIABLES_ADMIN"); err != nil {
		return err
	}
	text := s.text
	tried, err := s.c.TrySettings([]string{"SESSION " + string(text.Append(nil, 2, len(text.Tokens)))}, nil)
	if err != nil {
		return err
	}
	for word, name := range map[string]string{
		"ISOLATION": "transaction_isolation", "ONLY": "transaction_read_only", "WRITE": "transaction_read_only",
	} {
		if text.Find(2, word) >= 0 {
			s.global = append(s.global, globalAssignment{text.Name(1), name, tried.Relay.Variable(name)})
		}
	}
	return nil
}

// assignGlobals sets variables on every node or on none. When it returns, new sessions of all proxies have them.
func assignGlobals(c *stmt.Context, assignments []globalAssignment) error {
	return c.Locks.Configure(c.Ctx, func(change *mdl.Change) error {
		conns := c.Aside.NewConns().WithoutStandIn()
		defer conns.Finish()
		g := globalChange{ctx: context.WithoutCancel(c.Ctx), conns: conns}
		for _, a := range assignments {
			// On a node, this limit would apply to Shoal's own account.
			if a.name != registry.MaxUserConnections {
				g.assignments = append(g.assignments, a)
			}
		}
		limits, err := g.run(c, len(change.Snapshot().Nodes), assignments)
		if err != nil {
			return errors.Join(err, g.undo())
		}
		limits[catalog.DefaultsStamp] = rand.Text()
		for name, value := range limits {
			if err := change.SetVariable(g.ctx, name, value); err != nil {
				return errors.Join(err, g.undo())
			}
		}
		assignOnReplicas(c, g.assignments)
		accounts.Touch(change.Change) // roles depend on variables, and the shadows' connections have the old defaults
		return nil
	})
}

// globalChange is the assignments of one statement on their way through the nodes.
type globalChange struct {
	// ctx is never cancelled, so that a KILL cannot leave the nodes unlike.
	ctx         context.Context
	conns       *shards.Conns
	assignments []globalAssignment
	// undoing has, for each node that has been changed, the statements that restore it.
	undoing [][]string
}

// run changes the nodes, and returns the values that all assignments give to the limits that the proxies enforce.
func (g *globalChange) run(c *stmt.Context, nodes int, all []globalAssignment) (map[string]string, error) {
	undoing := make([][]string, nodes)
	for node := range nodes {
		var err error
		undoing[node], err = g.undoStatements(node)
		if err != nil {
			return nil, err
		}
	}
	for node := 0; node < nodes && len(g.assignments) > 0; node++ {
		err := g.assignOn(c, node)
		// A node that fails at a later assignment may keep the earlier ones.
		g.undoing = undoing[:node+1]
		if err != nil {
			return nil, err
		}
	}
	if err := g.checkDefaults(); err != nil {
		return nil, err
	}
	return g.limits(all)
}

// assignOn has the client's own shadow change the privilege checker, so that MySQL decides whether it may.
func (g *globalChange) assignOn(c *stmt.Context, node int) error {
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	conns := cmp.Or(rights.Shadow, c.Aside).NewConns()
	defer conns.Finish()
	conns.Use(c.Settings.Relay.WithDatabase(""))
	_, err = conns.Fetch(g.ctx, shards.On(node), setSQL(g.assignments))
	if node == shards.PrivilegeChecker.Node() {
		c.Diagnostics.AddAll(conns.TakeWarnings(), 0)
	}
	return err
}

// undoStatements returns the statements that give a node's variables the values that they have now.
func (g *globalChange) undoStatements(node int) (statements []string, err error) {
	for _, a := range g.assignments {
		name := quoteVariable(a.name)
		var text []byte
		var coercibility int
		err := g.conns.FetchRow(g.ctx, shards.On(node),
			fmt.Sprintf("SELECT CAST(@@global.%s AS BINARY), COERCIBILITY(@@global.%[1]s)", name), &text, &coercibility)
		if sqlerr.Is(err, mysql.ER_INCORRECT_GLOBAL_LOCAL_VAR) {
			continue // the assignment gets MySQL's error for that
		}
		if err != nil {
			return nil, err
		}
		old := "NULL"
		if text != nil && coercibility == int(types.FromNumber) {
			old = string(text)
		} else if text != nil {
			old = vars.Text(string(text)).Literal
		}
		if !strings.EqualFold(a.scope, "global") {
			stored, err := g.undoPersisting(node, a.name, coercibility == int(types.FromNumber))
			if err != nil {
				return nil, err
			}
			statements = append(statements, stored)
		}
		if a.scope != "persist_only" {
			statements = append(statements, "SET GLOBAL "+name+" = "+old)
		}
	}
	return statements, nil
}

func (g *globalChange) undoPersisting(node int, name string, isNumber bool) (string, error) {
	if !g.conns.Dialect().Features().PerformanceSchema {
		return "", sqlerr.Unsupported("SET PERSIST on %s", g.conns.Dialect().Name())
	}
	stored, err := g.conns.Fetch(g.ctx, shards.On(node), "SELECT variable_value "+
		"FROM performance_schema.persisted_variables WHERE CAST(variable_name AS BINARY) = "+types.TextSQL(name))
	if err != nil || len(stored.Rows) == 0 {
		return "RESET PERSIST IF EXISTS " + quoteVariable(name), err
	}
	old := stored.Rows[0].Text(0)
	if !isNumber {
		old = vars.Text(old).Literal
	}
	return "SET PERSIST_ONLY " + quoteVariable(name) + " = " + old, nil
}

// undo restores the nodes. It leaves out a node's refusals, which are of variables that cannot have changed either.
func (g *globalChange) undo() (lost error) {
	for node, statements := range g.undoing {
		for _, sql := range statements {
			if _, err := g.conns.Fetch(g.ctx, shards.On(node), sql); shards.IsLost(err) {
				lost = err
			}
		}
	}
	return lost
}

// checkDefaults refuses values with which no session could start.
func (g *globalChange) checkDefaults() error {
	_, err := vars.ReadServer(g.ctx, g.conns)
	return err
}

// limits returns the new values of the limits on clients. An empty one stands for the default.
func (g *globalChange) limits(all []globalAssignment) (map[string]string, error) {
	limits := map[string]string{}
	for _, a := range all {
		var limit string
		var err error
		switch {
		case !slices.Contains([]string{registry.MaxConnections, registry.MaxUserConnections}, a.name):
			continue
		case strings.EqualFold(a.value, "DEFAULT"):
		case a.name == registry.MaxConnections && a.scope == "persist_only":
			continue
		case a.name == registry.MaxConnections:
			err = g.conns.FetchRow(g.ctx, shards.Validator, "SELECT @@global.max_connections", &limit)
		case strings.Trim(a.value, "0123456789 ()") != "":
			err = sqlerr.New(mysql.ER_WRONG_TYPE_FOR_VAR, "Incorrect argument type to variable '%s'", a.name)
		default:
			err = g.conns.FetchRow(g.ctx, shards.Validator, "SELECT LEAST("+a.value+", 4294967295)", &limit)
		}
		if err != nil {
			return nil, err
		}
		limits[a.name] = limit
	}
	return limits, nil
}

// notPersisted is MySQL's error for RESET PERSIST of a variable that has no stored value.
const notPersisted = 3615

// ResetPersist answers RESET PERSIST. The home node goes first, and gives the reply.
func ResetPersist(c *stmt.Context) error {
	err := c.AsShadow(func(c *stmt.Context) error {
		conns := c.AsClient()
		for node := range c.Catalog.Snapshot().Nodes {
			_, err := conns.Fetch(c.Ctx, shards.On(node), string(c.Text.SQL))
			if node == shards.PrivilegeChecker.Node() {
				c.CollectWarnings()
			} else if conns.TakeWarnings(); sqlerr.Is(err, notPersisted) {
				continue
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	runOnReplicas(c, string(c.Text.SQL))
	return c.ReplyOK(wire.OK{})
}
