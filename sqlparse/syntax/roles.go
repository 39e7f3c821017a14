package syntax

import "github.com/shoal-sql/shoal/sqlparse/lex"

// RoleChoice is NONE, DEFAULT, ALL [EXCEPT roles] or a list of roles.
type RoleChoice struct {
	// Keyword is NONE, DEFAULT or ALL, or empty for a list.
	Keyword string
	// Roles is the list, or the exceptions from ALL.
	Roles []Account
}

// CreateRoles is CREATE ROLE.
type CreateRoles struct {
	Header
	Roles []Account
	Err   error
}

// SetRole is SET ROLE.
type SetRole struct {
	Header
	Choice RoleChoice
	Err    error
}

// SetDefaultRole is SET DEFAULT ROLE.
type SetDefaultRole struct {
	Header
	Choice   RoleChoice
	Accounts []Account
	Err      error
}

// ParseRoles reads a list of roles, such as the value of mandatory_roles.
func ParseRoles(list string) ([]Account, error) {
	in, err := Scan(list, "", lex.Mode{})
	if err != nil || len(in.Tokens) == 0 {
		return nil, err
	}
	roles, end, err := in.roles(0)
	return roles, in.expectEnd(end, err)
}

// expectEnd returns err, or else a syntax error if the statement goes on at token i.
func (in Input) expectEnd(i int, err error) error {
	if err == nil && i < len(in.Tokens) {
		return in.SyntaxError(i)
	}
	return err
}

// roles is like accounts, but allows only names.
func (in Input) roles(i int) (roles []Account, next int, err error) {
	roles, next, err = in.accounts(i)
	for _, role := range roles {
		if err == nil && (role.User == "" || in.Is(role.From, "NONE")) {
			err = in.SyntaxError(role.From)
		}
	}
	return roles, next, err
}

// roleChoice reads a choice at token i, which may begin with one of some keywords.
func (in Input) roleChoice(i int, keywords ...string) (choice RoleChoice, next int, err error) {
	if !in.IsAny(i, keywords...) {
		choice.Roles, next, err = in.roles(i)
		return choice, next, err
	}
	return RoleChoice{Keyword: in.keyword(i)}, i + 1, nil
}

func (in Input) createRoles(h Header) *CreateRoles {
	roles, end, err := in.roles(h.To)
	return &CreateRoles{Header: h, Roles: roles, Err: in.expectEnd(end, err)}
}

func (in Input) setRole(h Header) *SetRole {
	choice, end, err := in.roleChoice(2, "NONE", "DEFAULT", "ALL")
	if choice.Keyword == "ALL" && in.Is(end, "EXCEPT") {
		choice.Roles, end, err = in.roles(end + 1)
	}
	return &SetRole{Header: h, Choice: choice, Err: in.expectEnd(end, err)}
}

func (in Input) setDefaultRole(h Header) *SetDefaultRole {
	choice, end, err := in.roleChoice(3, "NONE", "ALL")
	s := &SetDefaultRole{Header: h, Choice: choice, Err: err}
	switch {
	case err != nil:
	case !in.Is(end, "TO"):
		s.Err = in.SyntaxError(end)
	default:
		s.Accounts, end, err = in.accounts(end + 1)
		s.Err = in.expectEnd(end, err)
	}
	return s
}
