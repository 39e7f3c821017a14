package programs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/routine"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// Definition is a stored program as the home node has it. It is safe for concurrent use.
type Definition struct {
	Listing
	// SQLMode and Collation are the sql_mode and the collation_connection that it was made with. DatabaseCollation is
	// the default of its variables. Only an event has a TimeZone.
	SQLMode, Collation, DatabaseCollation, TimeZone string
	// Deterministic says that a function is declared so.
	Deterministic bool
	// Tree parses the program when it is first called.
	Tree func() (*routine.Program, error)

	// text is the CREATE statement in UTF-8 without a guard, and signal is [syntax.Input.EventSignal].
	text   syntax.Input
	signal string
	syntax *syntax.Program
}

func (d *Definition) String() string { return strings.ToLower(d.Kind) + " " + d.Name.String() }

// definition returns nil if the program is gone. It uses SHOW CREATE, because information_schema shows a program's
// strings without their escapes. conns must read and answer in UTF-8.
func (p *program) definition(ctx context.Context, conns *shards.Conns) (*Definition, error) {
	if parsed := p.parsed.Load(); parsed != nil {
		return parsed, nil
	}
	shown, err := conns.Fetch(ctx, p.on, "SHOW CREATE "+p.Kind+" "+jobs.Quote(p.Name))
	if err != nil {
		gone := []uint16{mysql.ER_SP_DOES_NOT_EXIST, mysql.ER_EVENT_DOES_NOT_EXIST, mysql.ER_TRG_DOES_NOT_EXIST}
		if slices.Contains(gone, sqlerr.From(err).Code) {
			err = nil
		}
		return nil, err
	}
	d, row := &Definition{Listing: p.Listing}, shown.Rows[0]
	if p.Kind == Event {
		d.TimeZone, row = row.Text(2), slices.Delete(row, 2, 3)
	}
	const mode, statement, collation, databaseCollation = 1, 2, 4, 5
	d.SQLMode, d.Collation, d.DatabaseCollation = row.Text(mode), row.Text(collation), row.Text(databaseCollation)
	if row[statement] == nil {
		return nil, sqlerr.Unsupported("the %s, whose text the home node hides because Shoal's account lacks the "+
			"SHOW_ROUTINE privilege", d)
	}
	if err := d.parse(row.Text(statement)); err != nil {
		return nil, err
	}
	p.parsed.Store(d)
	return d, nil
}

func (d *Definition) parse(sql string) error {
	modes := strings.Split(d.SQLMode, ",")
	stored, err := syntax.Scan(sql, d.Name.Database, lex.Mode{
		ANSIQuotes:         slices.Contains(modes, "ANSI_QUOTES"),
		NoBackslashEscapes: slices.Contains(modes, "NO_BACKSLASH_ESCAPES"),
		Version:            syntax.BroadcastVersion, // reveals every versioned comment
	})
	if err == nil {
		d.text, err = stored.Rescan(string(stored.WithoutGuard()))
	}
	if err != nil {
		return err
	}
	tree, ok := syntax.Parse(d.text).(*syntax.Program)
	if body := d.text.ProgramBody(); !ok || body < 0 || body >= len(d.text.Tokens) {
		return fmt.Errorf("the definition of %s is not that of a stored program", d.Name)
	}
	declared := d.text.Find(0, "DETERMINISTIC")
	d.Deterministic = declared >= 0 && declared < d.text.ProgramBody() && !d.text.Is(declared-1, "NOT")
	d.syntax, d.signal = tree, stored.EventSignal()
	d.Tree = sync.OnceValues(func() (*routine.Program, error) { return routine.Parse(d.text) })
	return nil
}
