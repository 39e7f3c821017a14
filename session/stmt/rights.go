package stmt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
)

// Rights returns what the statement's account may do now. The client's own account has the session's active roles, and
// any other has its default roles.
func (c *Context) Rights() (*auth.Rights, error) {
	if c.Account == c.Login.Account {
		return c.Directory.RightsWith(c.Account, c.Roles)
	}
	return c.Directory.Rights(c.Account)
}

// RequireAny returns MySQL's error unless the account has one of some global privileges.
func (c *Context) RequireAny(privileges ...string) error {
	rights, err := c.Rights()
	if err != nil {
		return err
	}
	return rights.RequireAny(c.Ctx, privileges...)
}

// AsShadow runs h on connections on which the privilege checker sees the account itself rather than Shoal's service
// account. They have neither the client's transaction nor its temporary tables.
func (c *Context) AsShadow(h Handler) error {
	rights, err := c.confirmedRights()
	if err != nil {
		return err
	}
	if rights.IsAdministrator() || c.IsShadow() {
		return h(c) // an administrator has no shadow
	}
	shadowed := c.Copy()
	shadowed.Conns = rights.Shadow.NewConns()
	c.Transactions.OrderCommits(shadowed.Conns)
	defer shadowed.Conns.Close()
	defer shadowed.CollectWarnings()
	shadowed.AsClient()
	return h(shadowed)
}

// IsShadow reports whether the statement runs under [Context.AsShadow], and so not on the client's connections.
func (c *Context) IsShadow() bool { return c.Conns != c.conns && c.aside == nil && !c.OnReplicas }

// AccountOfDefiner returns the name by which clients know a node's account, as user@host. An administrator's views and
// programs have Shoal's own account as their definer.
func (c *Context) AccountOfDefiner(definer string) string {
	if strings.HasPrefix(definer, c.Nodes.Nodes()[shards.SingleTables.Node()].User+"@") {
		return c.Directory.Administrator()
	}
	return c.Directory.Unshadow(definer, c.Host)
}

// confirmedRights is like [Context.Rights], but first makes sure that the proxy has the latest accounts, because
// fencing does not stop a shadow's connections. The account may turn out to have become an administrator.
func (c *Context) confirmedRights() (*auth.Rights, error) {
	rights, err := c.Rights()
	if err != nil || rights.IsAdministrator() {
		return rights, err
	}
	if err := c.Member.Confirm(c.Ctx); err != nil {
		return nil, err
	}
	return c.Rights()
}

// Unshadow returns an error with the names of accounts in place of their shadows'.
func (c *Context) Unshadow(err error) *sqlerr.Error {
	e := *sqlerr.From(err)
	e.Message = c.Directory.Unshadow(e.Message, c.Host)
	return &e
}

// TrySettings has the validator run assignments of system variables, and returns the settings that result. named lists
// the variables that they may change, which must include character_set_client if that is one. It uses a connection
// of its own, which is reset afterwards, because the client's may be in a transaction.
func (c *Context) TrySettings(assignments, named []string) (*vars.Settings, error) {
	rights, err := c.Rights()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(assignments, usesDefault) { // another node may have other defaults
		return c.trySettingsOn(cmp.Or(rights.Shadow, c.Aside).NewConns().WithoutStandIn(), assignments, named)
	}
	if rights.IsAdministrator() {
		return c.trySettingsOn(c.Aside.NewConns(), assignments, named)
	}
	var tried *vars.Settings
	var refusal error
	err = rights.OrWithoutChecker(func() (err error) {
		tried, err = c.trySettingsOn(rights.Shadow.NewConns(), assignments, named)
		return err
	}, func() bool {
		if !auth.AnyoneMaySet(named) {
			return false
		}
		tried, refusal = c.trySettingsOn(c.Aside.NewConns(), assignments, named)
		return true
	})
	return tried, cmp.Or(err, refusal)
}

func usesDefault(assignment string) bool {
	return strings.HasSuffix(strings.TrimSpace(strings.ToUpper(assignment)), "DEFAULT")
}

func (c *Context) trySettingsOn(conns *shards.Conns, assignments, named []string) (*vars.Settings, error) {
	defer conns.Finish()
	conns.Use(c.Settings.Relay)
	if _, err := conns.Fetch(c.Ctx, shards.Validator, "SET "+strings.Join(assignments, ", ")); err != nil {
		return nil, err
	}
	c.Diagnostics.AddAll(conns.TakeWarnings(), 0)
	values, err := vars.Read(c.Ctx, conns, slices.Concat(vars.Followed, named))
	if err != nil {
		return nil, err
	}
	if !slices.Contains(named, "character_set_client") {
		values["character_set_client"] = vars.Text(c.Settings.ClientCharset()) // the node may have been given another
	}
	if err := vars.LoadCharsets(vars.Asker(c.Ctx, c.Nodes), values); err != nil {
		return nil, err
	}
	return c.CheckedSettings(c.Ctx, conns, values)
}

// CheckedSettings returns the settings with values that were just read from a connection to the validator.
func (c *Context) CheckedSettings(
	ctx context.Context, conns *shards.Conns, values map[string]vars.Value,
) (*vars.Settings, error) {
	if clock, ok := values["timestamp"]; ok {
		// Any spelling of zero lets the clock run again, which shows only in a second reading.
		later, err := vars.Read(ctx, conns, []string{"timestamp"})
		if err != nil {
			return nil, err
		}
		if later["timestamp"] != clock {
			values["timestamp"] = vars.Value{}
		}
	}
	return c.Settings.With(values)
}
