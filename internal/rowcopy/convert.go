package rowcopy

import (
	"context"
	"fmt"
	"slices"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// maxRejected is how many rows may wait to be put right before a conversion is given up.
const maxRejected = 100

// converter is the state of a [Conversion].
type converter struct {
	*Conversion
	ledger     *ledger
	references []*reference
	// rehearsed says that ofStatement has the warnings that the ALTER TABLE gives without any rows.
	rehearsed   bool
	ofStatement Warnings

	// rows counts the copies, and passed the rows of each node that the copying pass has come to.
	rows     int64
	passed   map[int]int
	warnings Warnings
	// rejected has the originals that could not be converted, in the order in which they were found.
	rejected []rejection
	// postponed has the keys of those among the rows being stored that got no copy.
	postponed map[string]bool
}

type rejection struct {
	key string
	err error
}

// Convert is like [Rebuild], for a table with another definition.
func Convert(snapshot *schema.Snapshot, from, to *schema.Table, conversion *Conversion) *Transfer {
	t := Query(snapshot, Holders(snapshot, from), quote(from.Name), to)
	t.From, t.UsesTimeZone = from, from.UsesTimeZone || to.UsesTimeZone
	t.key, t.copyKey = sharedKey(from, from), sharedKey(to, to)
	t.addEntryFormats()
	if t.key == nil {
		return t
	}
	t.converter = &converter{
		Conversion: conversion, passed: map[int]int{}, postponed: map[string]bool{},
		ledger: newLedger(snapshot, t, schema.Name{Database: conversion.Staging.Database, Table: "#ledger"}),
	}
	for _, r := range conversion.References {
		t.converter.references = append(t.converter.references, newReference(snapshot, t, r))
	}
	return t
}

// Converted returns the number of a conversion's copies, and the warnings of its copying pass.
func (t *Transfer) Converted() (rows int64, warnings Warnings) {
	return t.converter.rows, t.converter.warnings
}

func (a *Applier) beginConversion(ctx context.Context, t *Transfer) error {
	c := t.converter
	if c == nil {
		return nil
	}
	if err := a.turnTo(ctx, t); err != nil {
		return err
	}
	err := shards.Each(t.sources, func(node int) error {
		_, err := a.readers.Fetch(ctx, shards.On(node), c.ledger.createSQL)
		return err
	})
	if err != nil {
		return err
	}
	results, err := a.stage(ctx, t, t.sources[:1], "FALSE")
	if err == nil {
		c.rehearsed, c.ofStatement = true, results[t.sources[0]].warnings
	}
	return err
}

// selection is some originals to convert: those in a range of keys that meet a condition.
type selection struct {
	condition, low, high string
	// inPass says that the copying pass has come to them, which it does once for each row.
	inPass bool
}

func (s selection) sql(k *key) string { return "(" + s.condition + ") AND " + k.between(s.low, s.high) }

// convert replaces the copies of the originals that meet a condition on their key, and returns how many those are.
func (a *Applier) convert(ctx context.Context, t *Transfer, condition string, inPass bool) (rows int, err error) {
	if err := a.forget(ctx, t, condition); err != nil {
		return 0, err
	}
	return a.convertOn(ctx, t, t.sources, selection{condition: condition, inPass: inPass})
}

// forget deletes the copies of the originals that met a condition, and their rows in the ledger.
func (a *Applier) forget(ctx context.Context, t *Transfer, condition string) error {
	ledger := t.mirrors()[0]
	for _, node := range ledger.nodes {
		var copyKeys []string
		err := scan(ctx, a.readers, node, "SELECT "+copyColumn+t.fromWhere(ledger, node, condition),
			func(fields shards.Row) error {
				copyKeys = append(copyKeys, fields.Text(0))
				return nil
			})
		if err != nil {
			return err
		}
		if copyKeys == nil {
			continue
		}
		for _, some := range a.keyBatches(t.copyKey, copyKeys) {
			if err := a.deleteKeys(ctx, t, some); err != nil {
				return err
			}
		}
		t.converter.rows -= int64(len(copyKeys))
		_, err = a.readers.Fetch(ctx, shards.On(node), "DELETE "+ledger.table+t.fromWhere(ledger, node, condition))
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *Applier) convertOn(ctx context.Context, t *Transfer, nodes []int, s selection) (rows int, err error) {
	results, err := a.stage(ctx, t, nodes, s.sql(t.key))
	for i := 0; i < len(nodes) && err == nil; i++ {
		result := results[nodes[i]]
		rows += result.rows
		switch {
		case result.refusal != nil:
			err = a.isolate(ctx, t, nodes[i], s, result)
		case result.rows > 0:
			err = a.storeStaged(ctx, t, nodes[i])
			if s.inPass {
				t.converter.notePassed(nodes[i], result)
			}
		}
	}
	return rows, err
}

func (c *converter) notePassed(node int, s staged) {
	for _, w := range s.warnings.Listed[:min(len(s.warnings.Listed), maxListedWarnings-len(c.warnings.Listed))] {
		w.Message = renumbered(w.Message, c.passed[node])
		c.warnings.Listed = append(c.warnings.Listed, w)
	}
	c.warnings.Raised += s.warnings.Raised
	c.passed[node] += s.rows
}

// isolate converts the halves of some rows that a node has refused, until only those at fault are left.
func (a *Applier) isolate(ctx context.Context, t *Transfer, node int, s selection, refused staged) error {
	var middle string
	sql := fmt.Sprintf("SELECT %s FROM %s ORDER BY %s LIMIT 1 OFFSET %d",
		t.key.outputs(), quote(t.converter.Staging), t.key.list(), (refused.rows-1)/2)
	err := scan(ctx, a.readers, node, sql, func(fields shards.Row) error {
		middle = t.key.value(fields)
		return nil
	})
	if err != nil {
		return err
	}
	if refused.rows == 1 {
		failure := *sqlerr.From(refused.refusal)
		if s.inPass {
			failure.Message = renumbered(failure.Message, t.converter.passed[node])
			t.converter.notePassed(node, refused)
		}
		return a.reject(t.converter, rejection{middle, &failure})
	}
	lower, upper := s, s
	lower.high, upper.low = middle, middle
	if _, err := a.convertOn(ctx, t, []int{node}, lower); err != nil {
		return err
	}
	_, err = a.convertOn(ctx, t, []int{node}, upper)
	return err
}

// reject leaves a row without a copy, since a client may yet put it right. It fails if that cannot be expected.
func (a *Applier) reject(c *converter, r rejection) error {
	at := slices.IndexFunc(c.rejected, func(earlier rejection) bool { return earlier.key == r.key })
	switch {
	case at < 0:
		at, c.rejected = len(c.rejected), append(c.rejected, r)
	case rowNumber.ReplaceAllString(c.rejected[at].err.Error(), "") != rowNumber.ReplaceAllString(r.err.Error(), ""):
		c.rejected[at] = r // otherwise the earlier error has the better row number
	}
	if a.isFinal {
		return c.rejected[at].err
	}
	if len(c.rejected) > maxRejected {
		return c.rejected[0].err
	}
	return nil
}

// retryRejected fails unless each rejected row has been put right or deleted.
func (a *Applier) retryRejected(ctx context.Context) error {
	for _, t := range a.transfers {
		for t.converter != nil && len(t.converter.rejected) > 0 {
			key := t.converter.rejected[0].key
			if err := a.turnTo(ctx, t); err != nil {
				return err
			}
			if _, err := a.convert(ctx, t, t.key.among([]string{key}), false); err != nil {
				return err
			}
			t.converter.accept(key)
		}
	}
	return nil
}

func (c *converter) accept(key string) {
	c.rejected = slices.DeleteFunc(c.rejected, func(r rejection) bool { return r.key == key })
}

// storeStaged makes copies of the converted rows in a node's staging table, and enters them in the ledger.
func (a *Applier) storeStaged(ctx context.Context, t *Transfer, node int) error {
	c, staging := t.converter, t.copies([]int{node})
	staging.table = quote(c.Staging)
	var want summary
	var copyKeys []string
	var records [][]byte
	err := a.readBatches(ctx, t, staging, "TRUE", true, func(rows []row) error {
		clear(c.postponed)
		err := a.store(ctx, t, rows)
		for _, r := range rows {
			c.accept(r.key)
			if !c.postponed[r.key] {
				want.add(summary{1, r.checksum})
				copyKeys, records = append(copyKeys, r.copyKey), append(records, r.record)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	c.rows += int64(len(records))
	statements, fits := insertStatements(c.ledger.insertSQL(), records, a.packetLimits[node])
	if !fits {
		return errRowTooLong(t, a.packetLimits[node])
	}
	for _, sql := range statements {
		if _, err := a.readers.Fetch(ctx, shards.On(node), sql); err != nil {
			return err
		}
	}
	return a.verifyCopies(ctx, t, copyKeys, want)
}

// verifyCopies reads new copies back, and looks for their parents.
func (a *Applier) verifyCopies(ctx context.Context, t *Transfer, copyKeys []string, want summary) error {
	got := make([]summary, len(t.targetGroups))
	for _, some := range a.keyBatches(t.copyKey, copyKeys) {
		condition := t.copyKey.among(some)
		for i, group := range t.targetGroups {
			sum, err := a.summarize(ctx, t, t.copies(group), condition)
			if err != nil {
				return err
			}
			got[i].add(sum)
		}
		for _, r := range t.converter.references {
			if err := a.findOrphans(ctx, r, condition); err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(got, func(sum summary) bool { return sum != want }) {
		return errInexact(t)
	}
	return nil
}
