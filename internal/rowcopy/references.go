package rowcopy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// Reference is a foreign key of a conversion's copies. Nothing enforces it until the cut-over. It is stored as JSON.
type Reference struct {
	// Columns are ordinals in the copies, and ParentColumns in the table Parent, which clients use.
	Parent                 schema.Name
	Columns, ParentColumns []int
	// Message is that of MySQL's error for a row without a parent.
	Message string
}

// reference is the verification of a [Reference].
//
// Invariant: each value for which there is a copy and no parent is a suspect, or is in a log that is yet to be read, or
// else the reference is outdated and its transfer wholly dirty.
type reference struct {
	children *Transfer
	key      *key
	// parents is watched like any transfer. Its key is the parent's columns, or nil if no log gives those.
	parents  *Transfer
	suspects map[string]struct{}
	// outdated says that parents with unknown values may be gone.
	outdated bool
	// crowded counts the consecutive rounds that have left too many suspects.
	crowded   int
	violation error
}

func newReference(snapshot *schema.Snapshot, children *Transfer, stored Reference) *reference {
	r := &reference{
		children: children, key: keyOf(children.to, stored.Columns), suspects: map[string]struct{}{},
		violation: sqlerr.New(mysql.ER_NO_REFERENCED_ROW_2, "%s", stored.Message),
	}
	r.parents = &Transfer{From: snapshot.Table(stored.Parent), parentOf: r, UsesTimeZone: children.UsesTimeZone}
	if parent := r.parents.From; parent != nil {
		r.parents.sources = Holders(snapshot, parent)
		if k := keyOf(parent, stored.ParentColumns); k.isLogged() && r.key.isLogged() {
			r.parents.key = k
		}
	}
	return r
}

func (t *Transfer) references() []*reference {
	if t.converter == nil {
		return nil
	}
	return t.converter.references
}

func (t *Transfer) parents() (parents []*Transfer) {
	for _, r := range t.references() {
		parents = append(parents, r.parents)
	}
	return parents
}

// noteParent takes in a change of the parents.
func (r *reference) noteParent(c dirtyKey, dirty dirtySet) {
	if c.value != "" && c.via == nil {
		r.suspects[c.value] = struct{}{}
		return
	}
	r.outdated = true
	dirty.add(dirtyKey{transfer: r.children})
}

// verifyOutdatedReferences looks for the parents of all of a transfer's copies, where it must.
func (a *Applier) verifyOutdatedReferences(ctx context.Context, t *Transfer) error {
	for _, r := range t.references() {
		if !r.outdated {
			continue
		}
		r.outdated = false
		if err := a.turnTo(ctx, t); err != nil {
			return err
		}
		if err := a.findOrphans(ctx, r, "TRUE"); err != nil {
			return err
		}
	}
	return nil
}

// verifySuspects clears the suspects that have a parent or no copy. It fails if very many keep being left.
func (a *Applier) verifySuspects(ctx context.Context, inTime func() bool) error {
	for _, t := range a.transfers {
		for _, r := range t.references() {
			if err := a.turnTo(ctx, t); err != nil {
				return err
			}
			for _, some := range a.keyBatches(r.key, slices.Sorted(maps.Keys(r.suspects))) {
				if !inTime() {
					return ErrBehind
				}
				for _, value := range some {
					delete(r.suspects, value)
				}
				if err := a.findOrphans(ctx, r, r.key.among(some)); err != nil {
					return err
				}
			}
			// One round may race with a client that deletes many parents together with their children.
			r.crowded++
			if len(r.suspects) <= maxDuplicates || len(a.WhollyDirty()) > 0 {
				r.crowded = 0
			} else if r.crowded > 2 {
				return r.violation
			}
		}
	}
	return nil
}

// requireParents fails if a suspect is left.
func (a *Applier) requireParents() error {
	for _, t := range a.transfers {
		for _, r := range t.references() {
			if len(r.suspects) > 0 {
				return r.violation
			}
		}
	}
	return nil
}

// findOrphans makes suspects of the values that copies which meet a condition have, and no parent has.
func (a *Applier) findOrphans(ctx context.Context, r *reference, condition string) error {
	t := r.children
	sql := "SELECT DISTINCT " + r.key.outputs() + " FROM " + quote(t.to.Name) + " WHERE (" + condition + ") AND " +
		strings.Join(r.key.names, " IS NOT NULL AND ") + " IS NOT NULL"
	var values []string
	flush := func() error {
		for _, some := range a.keyBatches(r.parents.key, values) {
			orphans, err := a.lackingParents(ctx, r.parents, some)
			if err != nil {
				return err
			}
			for _, value := range orphans {
				r.suspects[value] = struct{}{}
			}
		}
		values = nil
		return nil
	}
	for _, node := range t.targetGroups[0] {
		err := scan(ctx, a.readers, node, sql, func(fields shards.Row) error {
			if values = append(values, r.key.value(fields)); len(values) < batchKeys {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
	}
	return flush()
}

// lackingParents returns those of some values that no parent has. It asks on the writers, since the readers are busy.
func (a *Applier) lackingParents(ctx context.Context, parents *Transfer, values []string) ([]string, error) {
	var mu sync.Mutex
	k, from, found := parents.key, " FROM "+quote(parents.From.Name)+" WHERE ", map[string]bool{}
	lookUp := func(sql string, visit func(fields shards.Row)) error {
		err := shards.Each(parents.sources, func(node int) error {
			return scan(ctx, a.writers, node, sql, func(fields shards.Row) error {
				mu.Lock()
				defer mu.Unlock()
				visit(fields)
				return nil
			})
		})
		values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return found[value] })
		return err
	}
	err := lookUp("SELECT DISTINCT "+k.outputs()+from+k.among(values), func(fields shards.Row) {
		found[k.value(fields)] = true
	})
	// A parent may also have a value that is only equal by its collation.
	const perStatement = 100
	for some := range slices.Chunk(values, perStatement) {
		if err != nil {
			break
		}
		tests := make([]string, len(some))
		for i := range some {
			tests[i] = "EXISTS (SELECT 1" + from + k.among(some[i:i+1]) + ")"
		}
		err = lookUp("SELECT "+strings.Join(tests, ", "), func(fields shards.Row) {
			for i, value := range some {
				found[value] = found[value] || fields.Text(i) == "1"
			}
		})
	}
	return values, err
}
