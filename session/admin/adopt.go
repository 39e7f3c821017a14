package admin

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/auth/accounts"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/session/stmt"
	"github.com/shoal-sql/shoal/session/vars"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// adoptee is a user of the home node on its way to becoming an account.
type adoptee struct {
	accounts.Name
	// steps holds the statements of each step. All users take one step before any takes the next, since roles must be
	// complete before they are granted. The account stays locked until its last.
	steps [4][]string
	// skipped is the reason why the user gets no account, and notes says what differs for one that does.
	skipped string
	notes   []string
	created bool
}

// The steps of an adoption.
const (
	createAccount = iota
	grantPrivileges
	grantRoles
	openAccount
)

func (a *adoptee) quoted() string { return lex.QuoteName(a.User) + "@" + lex.QuoteName(a.Host) }

// adoptAccounts answers CALL shoal.adopt_accounts(), whose arguments begin at a token. It replays the home node's SHOW
// CREATE USER and SHOW GRANTS as Shoal's own statements.
func adoptAccounts(c *stmt.Context, arguments int) error {
	rights, err := c.Rights()
	switch rest := len(c.Text.Tokens) - arguments; {
	case err != nil:
		return err
	case rest != 0 && (rest != 2 || !c.Text.Is(arguments, "(", ")")):
		return sqlerr.New(mysql.ER_SP_WRONG_NO_OF_ARGS, "shoal.adopt_accounts takes no arguments")
	case !rights.IsAdministrator():
		return sqlerr.New(mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR,
			"Access denied; only the administrator may adopt accounts")
	case !c.Nodes.Dialect().Features().Roles:
		return sqlerr.Unsupported("shoal.adopt_accounts on %s", c.Nodes.Dialect().Name())
	}
	users, err := findAdoptees(c)
	if err != nil {
		return err
	}
	// The statements are as a node prints them by default.
	settings, err := c.Settings.With(map[string]vars.Value{
		"sql_mode": vars.Text(""), "character_set_client": vars.Text("utf8mb4"),
	})
	if err != nil {
		return err
	}
	for step := range openAccount + 1 {
		for _, user := range users {
			if err := user.take(c.WithSettings(settings), step); err != nil {
				return err
			}
		}
	}
	return c.ReplyRows(adoptionReport(c, users))
}

// findAdoptees returns the home node's users, apart from MySQL's own and the shadows.
func findAdoptees(c *stmt.Context) (users []*adoptee, err error) {
	conns := c.Aside.NewConns()
	defer conns.Finish()
	conns.Use(shards.ServiceSettings.WithVariables(map[string]string{"print_identified_with_as_hex": "1"}))
	listed, err := conns.Fetch(c.Ctx, shards.PrivilegeChecker, "SELECT user, host FROM mysql.user "+
		"WHERE user NOT LIKE 'mysql.%' AND user NOT REGEXP '^shoal_([0-9a-f]{24}|password_check)$' ORDER BY 1, 2")
	if err != nil {
		return nil, err
	}
	for _, row := range listed.Rows {
		user := &adoptee{Name: accounts.Name{User: row.Text(0), Host: strings.ToLower(row.Text(1))}}
		users = append(users, user)
		switch {
		case user.User == c.Nodes.Nodes()[shards.PrivilegeChecker.Node()].User:
			user.skipped = "Shoal uses this user on the node"
		case user.User == c.Account.User:
			user.skipped = "it would hide the administrator"
		case c.Accounts.Current().Named(user.Name) != nil:
			user.skipped = "the account exists"
		default:
			if err := user.plan(c, conns); err != nil {
				return nil, err
			}
		}
	}
	return users, nil
}

// plan reads the user's definition, and sorts its statements into steps.
func (a *adoptee) plan(c *stmt.Context, conns *shards.Conns) error {
	var create string
	if err := conns.FetchRow(c.Ctx, shards.PrivilegeChecker, "SHOW CREATE USER "+a.quoted(), &create); err != nil {
		return err
	}
	in, err := syntax.Scan(create, "", lex.Mode{})
	if err != nil {
		return err
	}
	if roles, options := in.Find(0, "DEFAULT", "ROLE"), in.Find(0, "REQUIRE"); roles >= 0 {
		create = in.Source(lex.Span{To: roles}) + " " + in.Source(in.From(options))
		a.steps[openAccount] = []string{"ALTER USER " + a.quoted() + " " + in.Source(lex.Span{
			From: roles, To: options,
		})}
	}
	a.steps[createAccount] = []string{create + " ACCOUNT LOCK"}
	if in.Find(0, "ACCOUNT", "UNLOCK") >= 0 {
		a.steps[openAccount] = append(a.steps[openAccount], "ALTER USER "+a.quoted()+" ACCOUNT UNLOCK")
	}
	if accounts.IsHostName(a.Host) {
		a.notes = append(a.notes, "the host is a name, which never matches: rename the account to an address")
	}
	grants, err := conns.Fetch(c.Ctx, shards.PrivilegeChecker, "SHOW GRANTS FOR "+a.quoted())
	if err != nil {
		return err
	}
	for _, row := range grants.Rows {
		step := grantPrivileges
		if strings.HasPrefix(row.Text(0), "GRANT `") {
			step = grantRoles
		}
		a.steps[step] = append(a.steps[step], row.Text(0))
	}
	return nil
}

// take runs one step. If that fails, the account is dropped again, so none is left with other rights than its user's.
func (a *adoptee) take(c *stmt.Context, step int) error {
	run := func(sql string) error {
		return c.Run(stmt.Nested{
			Ctx: c.Ctx, SQL: []byte(sql), Account: c.Account, Settings: c.Settings.WithDatabase(""),
			Sink: new(stmt.Collector), Diagnostics: new(vars.Diagnostics),
		})
	}
	for _, sql := range a.steps[step] {
		if a.skipped != "" {
			break
		}
		switch err := run(sql); {
		case err == nil:
			a.created = true
		case strings.HasPrefix(sql, "GRANT") && slices.Contains(objectIsGone, sqlerr.From(err).Code):
			a.notes = append(a.notes, "a grant was left out: "+sqlerr.From(err).Message)
		default:
			a.skipped = sqlerr.From(err).Message
			if a.created {
				return run("DROP USER " + a.quoted())
			}
		}
	}
	return nil
}

// objectIsGone has the errors of a grant that has outlived its table, column or routine.
var objectIsGone = []uint16{mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_FIELD_ERROR, mysql.ER_SP_DOES_NOT_EXIST}

func adoptionReport(c *stmt.Context, users []*adoptee) *shards.Result {
	report := &shards.Result{Columns: []wire.Column{
		c.TextColumn("user", 32), c.TextColumn("host", 255), c.TextColumn("outcome", 16), c.TextColumn("note", 4096),
	}}
	for _, user := range users {
		outcome, note := "adopted", strings.Join(user.notes, "; ")
		if user.skipped != "" {
			outcome, note = "skipped", user.skipped
		}
		report.Rows = append(report.Rows, shards.Row{
			textField(c, user.User), textField(c, user.Host), textField(c, outcome), textField(c, note),
		})
	}
	return report
}
