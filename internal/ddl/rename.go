package ddl

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/shards"
)

type renaming struct{ from, to schema.Name }

func (j *job) renameTables(ctx context.Context, i int) error {
	var renamings []renaming
	for more := true; more; more = j.Is(i-1, ",") {
		from, _, next, err := j.target(ctx, i)
		if err != nil {
			return err
		}
		if !j.Is(next, "TO") {
			return j.SyntaxError(next)
		}
		to, _, next, err := j.target(ctx, next+1)
		if err != nil {
			return err
		}
		renamings, i = append(renamings, renaming{from, to}), next+1
	}
	if i <= len(j.Tokens) {
		return j.SyntaxError(i - 1)
	}
	return j.rename(ctx, renamings)
}

// rename carries out renamings as one statement, in which a table of the job's is renamed too: after
// a swap, nothing else might show that it has run.
func (j *job) rename(ctx context.Context, renamings []renaming) error {
	var names []schema.Name
	var moved []*schema.Table // by each renaming
	before, after := make(map[schema.Name]*schema.Table), make(map[schema.Name]*schema.Table)
	for _, r := range renamings {
		from, to := j.snapshot.Fold(r.from), j.snapshot.Fold(r.to)
		for _, name := range []schema.Name{from, to} {
			if slices.Contains(names, name) {
				continue
			}
			table, err := j.change.Find(ctx, name)
			if err != nil {
				return err
			}
			names, before[name], after[name] = append(names, name), table, table
		}
		if after[from] == nil || after[to] != nil {
			return j.onHome(ctx, j.renameSQL(renamings)) // for its error
		}
		moved = append(moved, after[from])
		after[from], after[to] = nil, after[from]
	}
	if err := j.exclude(ctx, names...); err != nil {
		return err
	}
	for n, r := range renamings {
		if before[j.snapshot.Fold(r.to)] != nil {
			continue
		}
		if err := j.vetNewName(ctx, r.to, moved[n]); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := j.recordRenamed(ctx, name, after[name]); err != nil {
			return err
		}
	}
	if err := j.begin(ctx); err != nil {
		return err
	}
	marker := renaming{
		schema.Name{Database: schema.CatalogDatabase, Table: fmt.Sprint("renaming_", j.stored.ID)},
		schema.Name{Database: schema.CatalogDatabase, Table: fmt.Sprint("renamed_", j.stored.ID)},
	}
	var steps []step
	for _, node := range j.all() {
		possible, err := j.possibleOn(ctx, node, renamings, moved)
		if err != nil {
			return err
		}
		steps = append(steps, asClient([]int{node}, j.renameSQL(append(possible, marker))).while(marker.from))
	}
	dropMarker := dropTablesStep(j.all(), marker.from, marker.to)
	if err := j.undoWith(ctx, dropMarker); err != nil {
		return err
	}
	if err := j.exec(ctx, j.all(), "CREATE TABLE "+quoteTable(marker.from)+
		" (id INT PRIMARY KEY) ENGINE = InnoDB"); err != nil {
		return err
	}
	return j.commit(ctx, &steps[shards.MetadataStore.Node()], append(slices.Clone(steps[1:]), dropMarker)...)
}

// vetNewName checks that a table can take a name which the home node has free.
func (j *job) vetNewName(ctx context.Context, name schema.Name, table *schema.Table) error {
	if err := j.makeRoom(ctx, name); err != nil {
		return err
	}
	return j.vetChildren(ctx, name, table, nil)
}

func (j *job) recordRenamed(ctx context.Context, name schema.Name, table *schema.Table) (err error) {
	var next uint64
	j.record(name, table)
	if table != nil && hasCounter(table) {
		next, err = j.nextID(ctx, table)
	}
	j.count(name, next)
	return err
}

// possibleOn leaves out the renamings of what a node lacks, such as a view that calls a stored function.
func (j *job) possibleOn(
	ctx context.Context, node int, renamings []renaming, moved []*schema.Table,
) (possible []renaming, err error) {
	for n, r := range renamings {
		if exists, err := j.exists(ctx, shards.On(node), moved[n].Name); err != nil {
			return nil, err
		} else if exists {
			possible = append(possible, r)
		}
	}
	return possible, nil
}

func (j *job) renameSQL(renamings []renaming) string {
	pairs := make([]string, len(renamings))
	for i, r := range renamings {
		pairs[i] = j.QuoteTable(r.from) + " TO " + j.QuoteTable(r.to)
	}
	return "RENAME TABLE " + strings.Join(pairs, ", ")
}
