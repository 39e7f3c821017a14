package dml

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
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
	distributed, err := isDistributed(w.Snapshot, l.Target)
	table := w.Snapshot.Table(l.Target)
	switch {
	case err != nil:
		return result, err
	case readsAny(w.Snapshot, l.Text, l.Set, schema.Sharded):
		return result, sqlerr.Unsupported("reading a sharded table in LOAD DATA ... SET")
	case distributed && table.View != "":
		return result, sqlerr.Unsupported("LOAD DATA through the view %s into a sharded or broadcast table", l.Target)
	}
	// Loading an empty file makes MySQL validate the statement.
	dryRun, err := w.load(ctx, shards.Validator, string(l.Text.SQL), strings.NewReader(""))
	if err != nil {
		return result, err
	}
	file, err := open(l.File)
	if err != nil {
		return result, err
	}
	if distributed {
		result, err = w.loadDistributed(ctx, l, table, file, dryRun.warningList(nil))
	} else {
		err = w.LendVariables(ctx, func() (err error) {
			result, err = w.loadSingleTable(ctx, l, file)
			return err
		})
	}
	return result, errors.Join(err, file.Close())
}

func (w *Writer) load(ctx context.Context, target shards.Target, sql string, file io.Reader) (reply, error) {
	ok, err := w.Conns.Load(ctx, target, sql, file)
	return w.withWarnings([]wire.OK{ok})[0], err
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

// loader sends a file to the nodes. A batch whose rows all have plain keys goes to them as it is. Any other batch is
// loaded into the scratch table, whose rows are then inserted like those of any statement.
type loader struct {
	*inserter
	source *syntax.Load
}

func (w *Writer) loadDistributed(
	ctx context.Context, l *syntax.Load, table *schema.Table, file io.Reader, textWarnings warningList,
) (Result, error) {
	t, err := w.target(l.Text, table, l.Target.Table, 0)
	if err != nil {
		return Result{}, err
	}
	replace := l.Text.Is(l.Text.Find(0, "INTO", "TABLE")-1, "REPLACE")
	ld := &loader{
		inserter: t.newInserter(&syntax.Insert{Text: l.Text, Replace: replace, Ignore: !replace}, t.storedColumns()),
		source:   l,
	}
	ld.total.warningList = textWarnings
	if ld.ids != nil {
		defer ld.ids.finish()
	}
	err = w.Atomically(ctx, func() error {
		defer ld.scratch.drop(ctx)
		if err := w.StopClock(ctx); err != nil {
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
		return ld.stage(ctx, loadInto(l, ld.scratch.sqlName())+" "+l.Text.Source(l.Text.From(l.Body)), file, nil)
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
		unstaged = append(unstaged[:0], b.last()...)
		if b.plain {
			err = ld.undoably(ctx, func() error { return ld.sendPlain(ctx, b) })
		}
		router.disabled = router.disabled || LacksStoredFunction(err)
		if !b.plain || LacksStoredFunction(err) {
			numbers := consecutive(b.first, len(b.ends))
			err = ld.stage(ctx, loadRowsSQL(l, ld.scratch.sqlName()), bytes.NewReader(b.data), numbers)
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

func (b *batch) last() []byte {
	if len(b.ends) == 1 {
		return b.data
	}
	return b.data[b.ends[len(b.ends)-2]:]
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

// sendPlain gives each node its rows of a plain batch.
func (ld *loader) sendPlain(ctx context.Context, b *batch) error {
	p := inParallel
	sql := loadRowsSQL(ld.source, ld.tableName())
	sent := make([]rowNumbers, len(ld.Snapshot.Nodes))
	if ld.table.Placement == schema.Broadcast {
		p = firstCopyFirst
	}
	if ld.ids != nil {
		if err := ld.ids.protect(ctx, b.ids); err != nil {
			return err
		}
	}
	replies, err := ld.onNodes(p, func(node int) (wire.OK, error) {
		owner := node
		if p == firstCopyFirst {
			owner = schema.BroadcastReader
		}
		data, numbers := b.pick(owner)
		sent[node] = numbers
		if len(numbers) == 0 {
			return wire.OK{}, nil
		}
		ok, err := ld.Conns.Load(ctx, shards.On(node), sql, bytes.NewReader(data))
		return ok, numbers.translateError(err)
	})
	if err == nil {
		replies, err = oneCopy(ld.table, replies)
	}
	if err != nil {
		return err
	}
	var done tally
	for node, r := range replies {
		if len(sent[node]) == 0 {
			continue
		}
		// The counts are Records, Deleted and Skipped. A row that breaks a check is in none of them.
		counts := infoCounts(r.Info)
		if len(counts) < 3 || counts[0] > uint64(len(sent[node])) ||
			counts[0]+uint64(r.Warnings) < min(uint64(len(sent[node])), uint64(saturated(loadRows))) {
			return errMiscounted
		}
		done.add(tally{
			rows: counts[0], affected: r.AffectedRows, duplicates: counts[1] + counts[2],
			warningList: r.warningList(sent[node]),
		}, ld.MaxWarnings*len(replies))
	}
	ld.total.add(done, ld.MaxWarnings)
	if ld.ids != nil {
		for _, id := range b.ids {
			ld.ids.given(id)
		}
		ld.ids.advance(b.ids)
	}
	return nil
}

// stage loads a file or a part of one into the scratch table, and inserts the rows from there.
func (ld *loader) stage(ctx context.Context, sql string, file io.Reader, numbers rowNumbers) error {
	b := &ld.scratch
	if err := b.clear(ctx); err != nil {
		return err
	}
	r, err := ld.load(ctx, shards.SingleTables, sql, file)
	if err != nil {
		return numbers.translateError(reworded(err, b.renamed))
	}
	ld.total.warn(b.warningList(r, numbers), ld.MaxWarnings)
	if numbers != nil && r.AffectedRows != uint64(len(numbers)) {
		return errMiscounted
	}
	if _, err := ld.takeInsertID(ctx); err != nil {
		return err
	}
	for after, left := "0", int(r.AffectedRows); left > 0; {
		var images []image
		images, after, err = b.page(ctx, after)
		if err != nil {
			return err
		}
		rows := make([]*row, len(images))
		for i, fields := range images {
			left--
			rows[i] = &row{remaining: left, computed: true}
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
