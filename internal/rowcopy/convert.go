package rowcopy

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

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
	// postponed marks those among the rows being stored that got no copy.
	postponed []atomic.Bool
	// unverified sums up the copies of the present selection, if they have no key.
	unverified summary
}

type rejection struct {
	key string
	err error
}

// Convert is like [Rebuild], for a table with another definition.
func Convert(snapshot *schema.Snapshot, from, to *schema.Table, conversion *Conversion) *Transfer {
	t := Query(snapshot, Holders(snapshot, from), quote(from.Name), to)
	t.From, t.UsesTimeZone = from, from.UsesTimeZone || to.UsesTimeZone
	t.key, t.copyKey = conversion.Tracking.keys(from, to)
	t.addEntryFormats()
	if t.key == nil {
		return t
	}
	t.converter = &converter{
		Conversion: conversion, passed: map[int]int{},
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
	if err := a.checkSharing(ctx, t); err != nil {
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

// selection is some originals to convert: those in a range of keys that also have one of some values, if any are given.
type selection struct {
	values    []string
	low, high string
	// omitsHigh says that the range ends before high.
	omitsHigh bool
	// inPass says that the copying pass has come to them, which it does once for each row.
	inPass bool
}

func (s selection) sql(k *key) string {
	condition := k.between(s.low, s.high)
	if s.omitsHigh {
		condition += " AND " + k.compare(s.high, "<", "<")
	}
	if s.values != nil {
		condition += " AND " + k.among(s.values)
	}
	return condition
}

// convert replaces the copies of some originals, and returns how many those are.
func (a *Applier) convert(ctx context.Context, t *Transfer, s selection) (rows int, err error) {
	if err := a.forget(ctx, t, s.sql(t.key)); err != nil {
		return 0, err
	}
	t.converter.unverified = summary{}
	rows, err = a.convertOn(ctx, t, t.sources, s)
	if err != nil || !t.copyKey.isTracking {
		return rows, err
	}
	// The rows of several nodes may share a value, so their copies are read back together.
	return rows, a.verifyCopies(ctx, t, []string{s.sql(t.copyKey)}, t.converter.unverified)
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
	if refused.rows == 1 || len(s.values) == 1 {
		failure := *sqlerr.From(refused.refusal)
		if s.inPass {
			failure.Message = renumbered(failure.Message, t.converter.passed[node])
			t.converter.notePassed(node, refused)
		}
		return a.reject(t.converter, rejection{middle, &failure})
	}
	lower, upper := s, s
	lower.high, upper.low = middle, middle
	parts := []selection{lower, upper}
	if t.key.isTracking {
		// The rows with the middle value may be all of the lower half.
		lower.omitsHigh = true
		parts = []selection{lower, {values: []string{middle}, inPass: s.inPass}, upper}
	}
	for _, part := range parts {
		if _, err := a.convertOn(ctx, t, []int{node}, part); err != nil {
			return err
		}
	}
	return nil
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
			if _, err := a.convert(ctx, t, selection{values: []string{key}}); err != nil {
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
	if t.copyKey.isTracking {
		staging.key = keyOf(t.to, t.copyKey.ordinals) // the staging table lacks the index
	}
	err := a.readBatches(ctx, t, staging, "TRUE", true, func(rows []row) error {
		c.postponed = make([]atomic.Bool, len(rows))
		for i := range rows {
			rows[i].place = i
		}
		err := a.store(ctx, t, rows)
		for i, r := range rows {
			if !t.key.isTracking { // otherwise another node may have a rejected row with the same value
				c.accept(r.key)
			}
			if c.postponed[i].Load() {
				continue
			}
			want.add(summary{1, r.checksum})
			copyKeys, records = append(copyKeys, r.copyKey), append(records, r.record)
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
	if t.copyKey.isTracking {
		c.unverified.add(want)
		return nil
	}
	var conditions []string
	for _, some := range a.keyBatches(t.copyKey, copyKeys) {
		conditions = append(conditions, t.copyKey.among(some))
	}
	return a.verifyCopies(ctx, t, conditions, want)
}

// verifyCopies reads back the copies that meet some conditions, and looks for their parents.
func (a *Applier) verifyCopies(ctx context.Context, t *Transfer, conditions []string, want summary) error {
	got := make([]summary, len(t.targetGroups))
	for _, condition := range conditions {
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
