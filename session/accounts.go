package session

import (
	"context"

	"github.com/shoal-sql/shoal/internal/auth"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

func init() {
	handle(commitsFirst((*Session).manageAccounts), "CREATE USER", "ALTER USER", "DROP USER", "RENAME USER",
		"SET PASSWORD", "GRANT", "REVOKE")
	handle((*Session).showAccount, "SHOW GRANTS", "SHOW CREATE USER")
}

func (s *Session) manageAccounts(ctx context.Context, text *lex.Text, out *wire.Client) error {
	rights, err := s.rights()
	if err != nil {
		return err
	}
	warnings, err := rights.Manage(ctx, auth.Request{
		Input: s.statement(text), Settings: s.state.relay, Host: s.login.Host,
	})
	for _, warning := range warnings {
		s.warn(warning)
	}
	if err != nil {
		return err
	}
	return s.replyOK(out, wire.OK{})
}

// showAccount answers SHOW GRANTS and SHOW CREATE USER.
func (s *Session) showAccount(ctx context.Context, text *lex.Text, out *wire.Client) error {
	rights, err := s.rights()
	if err != nil {
		return err
	}
	heading, lines, err := rights.Show(ctx, auth.Request{Input: s.statement(text)})
	if err != nil {
		return err
	}
	shown := &shards.Result{Columns: []wire.Column{s.messageColumn(string(s.inResultCharset(heading)), 1024)}}
	for _, line := range lines {
		shown.Rows = append(shown.Rows, [][]byte{s.inResultCharset(line)})
	}
	return s.replyFetched(out, shown)
}
