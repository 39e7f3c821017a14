package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

type renaming struct{ from, to schema.Name }

func (s *statement) renameTables(ctx context.Context, tree *syntax.RenameTables) error {
	var renamings []renaming
	for _, pair := range tree.Renamings {
		if _, err := s.target(ctx, pair.Old); err != nil {
			return err
		}
		if _, err := s.target(ctx, pair.New); err != nil {
			return err
		}
		renamings = append(renamings, renaming{pair.Old.Name, pair.New.Name})
	}
	if tree.Err != nil {
		return tree.Err
	}
	return s.rename(ctx, renamings)
}

// renameEffect is what a list of renamings does. Its names are folded.
type renameEffect struct {
	// names has every name that the list mentions, and before and after what each stands for, if anything.
	names         []schema.Name
	before, after map[schema.Name]*schema.Table
	// moved has the table of each renaming.
	moved []*schema.Table
}

// simulateRenamings returns the effect of some renamings, or nil if one lacks its table or finds its new name taken.
func simulateRenamings(
	renamings []renaming, snapshot *schema.Snapshot, find func(schema.Name) (*schema.Table, error),
) (*renameEffect, error) {
	e := &renameEffect{before: map[schema.Name]*schema.Table{}, after: map[schema.Name]*schema.Table{}}
	for _, r := range renamings {
		from, to := snapshot.Fold(r.from), snapshot.Fold(r.to)
		for _, name := range []schema.Name{from, to} {
			if slices.Contains(e.names, name) {
				continue
			}
			table, err := find(name)
			if err != nil {
				return nil, err
			}
			e.names = append(e.names, name)
			e.before[name], e.after[name] = table, table
		}
		if e.after[from] == nil || e.after[to] != nil {
			return nil, nil
		}
		e.moved = append(e.moved, e.after[from])
		e.after[from], e.after[to] = nil, e.after[from]
	}
	return e, nil
}

// rename carries out renamings as one statement on each node.
func (s *statement) rename(ctx context.Context, renamings []renaming) error {
	effect, err := simulateRenamings(renamings, s.snapshot, func(name schema.Name) (*schema.Table, error) {
		return s.job.Change.Find(ctx, name)
	})
	if err != nil {
		return err
	}
	if effect == nil {
		return s.job.Forward(ctx, []byte(renameSQL(s.request.Input, renamings))) // for MySQL's error
	}
	if err := tabledef.LockExclusive(ctx, s.job, effect.names...); err != nil {
		return err
	}
	for _, r := range renamings {
		if effect.before[s.snapshot.Fold(r.to)] != nil {
			continue
		}
		if err := tabledef.PrepareName(ctx, s.job, r.to); err != nil {
			return err
		}
	}
	for _, name := range effect.names {
		if err := s.recordRenamed(ctx, name, effect.after[name]); err != nil {
			return err
		}
	}
	s.logAs(renameSQL(s.request.Input, renamings))
	return s.commitRenamings(ctx, renamings, effect.moved)
}

// commitRenamings renames a marker table in the same statement. After two like tables have swapped names, nothing else
// would show a resumed job whether a node has run it.
func (s *statement) commitRenamings(ctx context.Context, renamings []renaming, moved []*schema.Table) error {
	if err := s.job.Begin(ctx); err != nil {
		return err
	}
	marker := renaming{
		from: schema.Name{Database: schema.CatalogDatabase, Table: fmt.Sprint("renaming_", s.job.ID())},
		to:   schema.Name{Database: schema.CatalogDatabase, Table: fmt.Sprint("renamed_", s.job.ID())},
	}
	var decision jobs.Step
	var steps []jobs.Step
	for _, node := range s.nodes.All() {
		possible, err := possibleOn(ctx, s.nodes, node, renamings, moved)
		if err != nil {
			return err
		}
		step := jobs.ClientStep([]int{node}, renameSQL(s.request.Input, append(possible, marker))).While(marker.from)
		if node == shards.MetadataStore.Node() {
			decision = step
		} else {
			steps = append(steps, step)
		}
	}
	dropMarker := jobs.DropTables(s.nodes.All(), marker.from, marker.to)
	if err := s.job.UndoWith(ctx, dropMarker); err != nil {
		return err
	}
	createMarker := "CREATE TABLE " + jobs.Quote(marker.from) + " (id INT PRIMARY KEY) ENGINE = InnoDB"
	if err := s.nodes.Exec(ctx, s.nodes.All(), createMarker); err != nil {
		return err
	}
	return s.draft.Commit(ctx, &decision, append(steps, dropMarker)...)
}

func (s *statement) recordRenamed(ctx context.Context, name schema.Name, table *schema.Table) (err error) {
	s.draft.Record(name, table)
	var next uint64
	if table != nil && tabledef.HasCounter(table) {
		next, err = tabledef.NextID(ctx, s.job, table)
	}
	s.draft.SetCounter(name, next)
	return err
}

// possibleOn leaves out the renamings of what a node lacks, such as a view that calls a stored function.
func possibleOn(
	ctx context.Context, nodes *jobs.Executor, node int, renamings []renaming, moved []*schema.Table,
) (possible []renaming, err error) {
	for i, r := range renamings {
		exists, err := nodes.Exists(ctx, shards.On(node), moved[i].Name)
		if err != nil {
			return nil, err
		}
		if exists {
			possible = append(possible, r)
		}
	}
	return possible, nil
}

func renameSQL(in syntax.Input, renamings []renaming) string {
	pairs := make([]string, len(renamings))
	for i, r := range renamings {
		pairs[i] = in.QuoteTable(r.from) + " TO " + in.QuoteTable(r.to)
	}
	return "RENAME TABLE " + strings.Join(pairs, ", ")
}
