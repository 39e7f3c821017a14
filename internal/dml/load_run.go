package dml

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/internal/wire"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/lex"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// loadRows bounds a batch of a file's rows, as batchBytes does, and readBytes is the size of one read.
const loadRows, readBytes = 100_000, 256 << 10

// Load carries out LOAD DATA with the file that open returns. It asks for the file only once the statement has been
// validated.
func (w *Writer) Load(
	ctx context.Context, l *syntax.Load, open func(name string) (io.ReadCloser, error),
) (result Result, err error) {
	distributed, err := w.needsPlan(l.Target, replacesRows(l))
	table := w.Snapshot.Table(l.Target)
	switch {
	case err != nil:
		return result, err
	case readsAny(w.Snapshot, l.Text, l.Set, schema.Sharded), w.needsEngine(l.Set):
		return result, sqlerr.Unsupported("reading a sharded table in LOAD DATA ... SET, also through a function or " +
			"a variable of a trigger")
	}
	// Loading an empty file makes MySQL validate the statement.
	dryRun, err := w.load(ctx, shards.Validator, string(l.Text.SQL), strings.NewReader(""))
	if err != nil {
		return result, err
	}
	var into target
	if distributed && table.View != "" {
		l, into, err = w.loadTarget(l, table)
	} else if distributed {
		into = tableTarget(w.Snapshot, table, l.Target.Table)
	}
	if err != nil {
		return result, err
	}
	file, err := open(l.File)
	if err != nil {
		return result, err
	}
	if distributed {
		result, err = w.loadDistributed(ctx, l, into, file, warningsOf(dryRun, nil))
	} else {
		err = w.LendVariables(ctx, func() (err error) {
			result, err = w.loadSingleTable(ctx, l, file)
			return err
		})
	}
	return result, errors.Join(err, file.Close())
}

func (w *Writer) load(ctx context.Context, target shards.Target, sql string, file io.Reader) (shards.Reply, error) {
	reply := w.Conns.Load(ctx, target, shards.Statement{SQL: sql}, file)
	return reply, reply.Err
}

func (w *Writer) loadSingleTable(ctx context.Context, l *syntax.Load, file io.Reader) (Result, error) {
	w.relayed = true
	r, err := w.load(ctx, shards.SingleTables, string(l.Text.SQL), file)
	if err != nil {
		return Result{}, err
	}
	w.Conns.MarkWritten(shards.SingleTables)
	return w.singleTablesResult(ctx, r)
}

func replacesRows(l *syntax.Load) bool {
	return l.Text.Is(l.Text.Find(0, "INTO", "TABLE")-1, "REPLACE")
}

// loader sends a file to the nodes. A batch whose rows all have plain keys goes to them as it is. Any other batch is
// loaded into the scratch table, whose rows are then inserted like those of any statement.
type loader struct {
	*inserter
	source *syntax.Load
}

func (w *Writer) loadDistributed(
	ctx context.Context, l *syntax.Load, into target, file io.Reader, textWarnings warningList,
) (Result, error) {
	replace := replacesRows(l)
	plan := newInsertPlan(w.Snapshot, into,
		syntax.InsertForm{Replace: replace, Ignore: !replace}, into.table.StoredColumns())
	ld := &loader{inserter: w.newInserter(plan, false), source: l}
	ld.total.warningList = textWarnings
	if ld.ids != nil {
		defer ld.ids.finish()
	}
	err := w.Atomically(ctx, func() (err error) {
		defer func() { ld.dropScratchTables(ctx, err) }()
		ld.triggers, err = ld.triggersFor(ld.triggerVerbs()...)
		if err != nil {
			return err
		}
		if err := w.Conns.StopClock(ctx); err != nil {
			return err
		}
		return w.LendVariables(ctx, func() error { return ld.run(ctx, file) })
	})
	total, deleted, skipped := ld.total, uint64(0), ld.total.duplicates
	if replace {
		deleted, skipped = skipped, 0
	}
	info := fmt.Sprintf("Records: %d  Deleted: %d  Skipped: %d  Warnings: %d",
		total.rows, deleted, skipped, total.raised)
	result := total.result(wire.OK{AffectedRows: total.affected, Info: info})
	result.GeneratedID = total.generatedID
	return result, err
}

// batch is consecutive rows of a file.
type batch struct {
	// first is the first row's number in the file, counting from 1.
	first int
	data  []byte
	ends  []int
	// nodes and ids are complete only if the batch is plain.
	plain bool
	nodes []int
	ids   []uint64
}

func (ld *loader) run(ctx context.Context, file io.Reader) error {
	l := ld.source
	divisible := l.ParseOptions()
	charset := l.Charset
	if charset == "" {
		found, err := ld.fetch(ctx, shards.Validator, "SELECT CAST(@@character_set_database AS BINARY) LIMIT 1")
		if err != nil {
			return err
		}
		charset = string(found[0][0])
	}
	collation, _ := types.DefaultCollation(charset)
	isUTF8 := collation.Charset() == "utf8mb4" || collation.Charset() == "utf8mb3"
	if !divisible || collation == 0 || collation.MaxBytes() > 1 && !isUTF8 {
		return ld.stage(ctx, loadInto(l, ld.staging().sqlName())+" "+l.Text.Source(l.Text.From(l.Body)), file, nil)
	}
	format := &fileFormat{FileFormat: l.Format, utf8: isUTF8}
	router := newLoadRouter(l, format, ld.inserter, collation)
	rows := &rowReader{format: format, source: file, buffer: make([]byte, 0, readBytes)}
	err := rows.skip(l.SkipLines)
	b := &batch{first: 1}
	var unstaged []byte // the latest row, if it did not pass through the scratch table
	for err == nil {
		err = b.read(ctx, rows, router)
		if err != nil || len(b.ends) == 0 {
			break
		}
		unstaged = append(unstaged[:0], b.row(len(b.ends)-1)...)
		if b.plain {
			err = ld.undoably(ctx, func() error { return ld.sendPlain(ctx, b, router) })
		}
		router.disabled = router.disabled || LacksStoredFunction(err)
		if !b.plain || LacksStoredFunction(err) || errors.Is(err, errWarningOrder) || errors.Is(err, errSkippedID) {
			numbers := consecutive(b.first, len(b.ends))
			err = ld.stage(ctx, loadRowsSQL(l, ld.staging().sqlName()), bytes.NewReader(b.data), numbers)
			unstaged = unstaged[:0]
		}
	}
	if err != nil || len(unstaged) == 0 {
		return err
	}
	return ld.fillVariables(ctx, unstaged)
}

// fillVariables leaves a row's fields in the variables of the column list, on the connection that they were lent to.
func (ld *loader) fillVariables(ctx context.Context, row []byte) error {
	l, hasVariable := ld.source, false
	list := joined(l.Text.Split(l.List), ", ", func(item lex.Span) string {
		if l.Text.Kind(item.From) != lex.UserVariable {
			return "@shoal_ignored"
		}
		hasVariable = true
		return l.Text.Source(item)
	})
	if !hasVariable {
		return nil
	}
	if err := ld.scratch.clear(ctx); err != nil {
		return err
	}
	into := "LOAD DATA LOCAL INFILE '' IGNORE INTO TABLE " + ld.scratch.sqlName()
	_, err := ld.load(ctx, shards.SingleTables, into+" "+l.Text.Source(l.Options)+" ("+list+")", bytes.NewReader(row))
	if err == nil {
		_, err = ld.takeInsertID(ctx)
	}
	return err
}

func (b *batch) row(i int) []byte {
	if i == 0 {
		return b.data[:b.ends[0]]
	}
	return b.data[b.ends[i-1]:b.ends[i]]
}

// read replaces the batch with the rows that follow it.
func (b *batch) read(ctx context.Context, rows *rowReader, router *loadRouter) error {
	*b = batch{
		first: b.first + len(b.ends), data: b.data[:0], ends: b.ends[:0], plain: true,
		nodes: b.nodes[:0], ids: b.ids[:0],
	}
	for len(b.data) < batchBytes && len(b.ends) < loadRows {
		row, fields, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		b.data = append(b.data, row...)
		b.ends = append(b.ends, len(b.data))
		b.plain = b.plain && router.route(ctx, fields, b)
	}
	return nil
}

// pick returns the rows of a plain batch that are for a node.
func (b *batch) pick(node int) (data []byte, numbers rowNumbers) {
	start := 0
	for i, end := range b.ends {
		if b.nodes[i] == node {
			data = append(data, b.data[start:end]...)
			numbers = append(numbers, b.first+i)
		}
		start = end
	}
	return data, numbers
}

var errSkippedID = errors.New("a row that was skipped may have the id that decides the counter")

// sendPlain gives each node its rows of a plain batch.
func (ld *loader) sendPlain(ctx context.Context, b *batch, router *loadRouter) error {
	if ld.ids != nil {
		if err := ld.ids.protect(ctx, b.ids); err != nil {
			return err
		}
	}
	r := ld.newRound()
	s, sent := ld.writeStep(r, inParallel), map[*request]rowNumbers{}
	for node := range ld.Snapshot.Nodes {
		if data, numbers := b.pick(node); len(numbers) > 0 {
			q := s.add(node, loadRowsSQL(ld.source, ld.tableName()))
			q.file, q.reword, sent[q] = data, numbers.translateError, numbers
		}
	}
	if err := r.run(ctx); err != nil {
		return err
	}
	var done tally
	var warnings []warningList
	for _, q := range s.requests {
		// The counts are Records, Deleted and Skipped. A row that breaks a check is in none of them.
		ok, numbers := q.reply.OK, sent[q]
		counts, rows := infoCounts(ok.Info), uint64(len(numbers))
		if len(counts) < 3 || counts[0] > rows ||
			counts[0]+uint64(ok.Warnings) < min(rows, uint64(saturated(loadRows))) {
			return errMiscounted
		}
		t := tally{rows: counts[0], affected: ok.AffectedRows, duplicates: counts[1] + counts[2]}
		t.warningList = warningsOf(q.reply, numbers)
		t.placeDuplicates(numbers, func(at int, w sqlerr.Warning) (string, bool) {
			return router.printedKey(b.row(numbers[at]-b.first), w)
		})
		ld.count(&done, t)
		warnings = append(warnings, t.warningList)
	}
	if len(ld.total.list) < ld.MaxWarnings && !canMerge(warnings) {
		return errWarningOrder
	}
	if done.affected < uint64(len(b.ids)) && !ld.ids.sequence.HasPassed(ld.table, slices.Max(b.ids)) {
		return errSkippedID
	}
	ld.count(&ld.total, done)
	if ld.ids != nil {
		for _, id := range b.ids {
			ld.ids.given(id)
		}
		ld.ids.advance(b.ids)
	}
	return nil
}

func (ld *loader) staging() *scratchTable { return ld.triggers.scratchFor(BeforeInsert, &ld.scratch) }

// stage loads a file or a part of one into the scratch table, and inserts the rows from there.
func (ld *loader) stage(ctx context.Context, sql string, file io.Reader, numbers rowNumbers) error {
	b := ld.staging()
	if err := b.clear(ctx); err != nil {
		return err
	}
	r, err := ld.load(ctx, shards.SingleTables, sql, file)
	if err != nil {
		return numbers.translateError(reworded(err, b.renamed))
	}
	ld.total.merge(b.warningsOf(r, numbers), ld.MaxWarnings)
	if numbers != nil && r.OK.AffectedRows != uint64(len(numbers)) {
		return errMiscounted
	}
	if _, err := ld.takeInsertID(ctx); err != nil {
		return err
	}
	first := 1
	if numbers != nil {
		first = numbers[0]
	}
	for after, left := "0", int(r.OK.AffectedRows); left > 0; {
		var images []image
		images, after, err = b.page(ctx, after)
		if err != nil {
			return err
		}
		rows := make([]*row, len(images))
		for i, fields := range images {
			left--
			rows[i] = &row{number: first + int(r.OK.AffectedRows) - left - 1, remaining: left, computed: true}
			ld.setImage(rows[i], fields)
		}
		if err := ld.add(ctx, rows); err != nil {
			return err
		}
	}
	return nil
}

// loadInto returns the statement up to and including its table, with another in place of that.
func loadInto(l *syntax.Load, table string) string {
	return l.Text.Source(lex.Span{To: l.Text.Find(0, "INTO", "TABLE")}) + " INTO TABLE " + table
}

// loadRowsSQL returns the statement that loads whole rows into a table, with no lines to skip.
func loadRowsSQL(l *syntax.Load, table string) string {
	sql := loadInto(l, table) + " " + l.Text.Source(l.Options) + " (" + l.Text.Source(l.List) + ")"
	if l.Set.From > 0 {
		sql += " SET " + l.Text.Source(l.Set)
	}
	return sql
}
