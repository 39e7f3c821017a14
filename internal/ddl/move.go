package ddl

import (
	"context"
	"slices"
	"strings"

	"github.com/shoal-sql/shoal/internal/dml"
	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/reshard"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/tabledef"
	"github.com/shoal-sql/shoal/internal/types"
	"github.com/shoal-sql/shoal/shards"
	"github.com/shoal-sql/shoal/sqlparse/syntax"
)

// moveIfLarge is for an alteration that the nodes can make in place, but only while clients wait for them to read all
// rows. It makes that a move if it is worth one, and reports whether it has.
func (a alter) moveIfLarge(ctx context.Context, o *outcome) (moved bool, err error) {
	if isLarge, err := a.isLarge(ctx); !isLarge || a.request.HasLocks {
		return false, err
	}
	reasons, err := a.move(ctx, o)
	if err == nil && reasons != nil && a.lock == "NONE" {
		err = errLockNone(reasons[0])
	}
	return reasons == nil, err
}

// move hands the alteration over as a move. If it cannot be one, it returns the reasons instead, each as the end of a
// sentence that begins "Writers wait while".
func (a alter) move(ctx context.Context, o *outcome) (reasons []string, err error) {
	if cause := a.whyNoMove(o); cause != "" {
		return []string{"rows are copied, because " + cause}, nil
	}
	r := a.newRebuild(o)
	defer func() { err = r.Reworded(err) }()
	move := reshard.Alteration{MayCollide: o.mayCollide(), Affected: a.affected(), Origins: o.origins}
	if a.changesOnlyKeys() {
		reasons, err = reshard.WhyNotOnline(ctx, r, nil)
	}
	if err == nil && (!a.changesOnlyKeys() || reasons != nil) {
		move.Conversion = &rowcopy.Conversion{
			InPlace: !o.copies, KeepsGenerated: o.keepsGenerated(), References: a.references(o),
		}
		move.Conversion.Tracking, err = a.tracking(ctx, o)
		if err != nil {
			return nil, err
		}
		reasons, err = reshard.WhyNotOnline(ctx, r, move.Conversion)
	}
	if err != nil || reasons != nil {
		return reasons, err
	}
	if err := a.prepareRebuild(ctx, r, o); err != nil {
		return nil, err
	}
	if move.Conversion != nil {
		if works, err := a.prepareConversion(ctx, o, move.Conversion); !works {
			return []string{"rows are copied, because a temporary table cannot be altered in the same way"}, err
		}
	}
	if a.hasWorkForNodes() || move.Conversion != nil {
		move.Alter = func(scratch schema.Name) string { return a.sql(scratch) }
	}
	a.job.Result.CountsCopiedRows = len(a.changes) == 0 || o.copies
	if err := reshard.Repartition(ctx, r, move); err != nil {
		return nil, err
	}
	a.hasBlockingWay = len(a.options) == 0 && (move.Conversion != nil || !a.setsPlacement)
	return nil, nil
}

// tracking returns how a move finds the rows if the table lacks a key, or nil. A small table is copied under a lock
// instead unless the statement forbids that, which is quicker and keeps the order of its rows.
func (a alter) tracking(ctx context.Context, o *outcome) (*rowcopy.Tracking, error) {
	t := rowcopy.Track(o.old, o.table, o.origins, o.changesValues, a.job.TrackingIndex())
	if t == nil {
		return nil, nil
	}
	if isLarge, err := a.isLarge(ctx); err != nil || !isLarge && a.lock != "NONE" && a.algorithm != "INPLACE" {
		return nil, err
	}
	if t.Columns == nil {
		return t, nil
	}
	var fullest []shards.Row
	for _, node := range rowcopy.Holders(a.snapshot, a.table) {
		sample, err := a.nodes.Query(ctx, shards.On(node), t.SampleSQL(o.old))
		if err != nil {
			return nil, err
		}
		if len(sample) > len(fullest) {
			fullest = sample
		}
	}
	t.Narrow(fullest)
	return t, nil
}

// whyNoMove returns what in the statement itself rules a move out, if anything does.
func (a alter) whyNoMove(o *outcome) string {
	changesOwnParent := func(key schema.ForeignKey) bool {
		return key.Parent == key.Child && slices.ContainsFunc(key.ParentColumns, o.changesValues)
	}
	switch {
	case a.request.HasLocks:
		return "the client has locked tables"
	case !a.mayMove():
		return "the statement is about partitions or the order of rows"
	case o.hasMismatchedKey:
		return "the two sides of a foreign key have different collations"
	case o.cannotRenameFirst:
		return "a column that a foreign key refers to cannot be renamed without the other changes"
	case o.numbersRows():
		return "they get AUTO_INCREMENT values"
	case o.old.Unversioned || o.table.Unversioned:
		return "the table's engine is not InnoDB"
	case o.old.Opaque != "" || o.table.Opaque != "":
		return "Shoal cannot compare the values of a column"
	case a.verifiesKeys() && slices.ContainsFunc(o.table.Parents, changesOwnParent):
		return "a foreign key refers to a column that changes"
	}
	return ""
}

// verifiesKeys reports whether MySQL would look for the parents of the rows.
func (a alter) verifiesKeys() bool { return len(a.newParents()) > 0 && a.checksKeys() }

// references returns the foreign keys that the rows must be verified against.
func (a alter) references(o *outcome) (references []rowcopy.Reference) {
	if !a.verifiesKeys() {
		return nil
	}
	for _, key := range o.table.Parents {
		r := rowcopy.Reference{Parent: key.Parent, Columns: key.Columns, ParentColumns: slices.Clone(key.ParentColumns)}
		if key.Parent == key.Child {
			r.Parent = a.table.Name // the scratch table lacks some of the parents until the end
			for i, column := range key.ParentColumns {
				r.ParentColumns[i] = o.origins[column]
			}
		}
		key.Child, key.Parent = a.table.Name, r.Parent
		r.Message = dml.OrphanMessage(key, o.table)
		references = append(references, r)
	}
	return references
}

// changesValues reports whether a column of the changed table may have other values than its origin.
func (o *outcome) changesValues(column int) bool {
	if o.origins[column] < 0 {
		return true
	}
	was, is := o.old.Columns[o.origins[column]], o.table.Columns[column]
	isWiderInteger := was.Bits > 0 && was.Bits <= is.Bits && was.Unsigned == is.Unsigned
	return !tabledef.SameType(was, is) && !isWiderInteger || is.NotNull && !was.NotNull || is.Generated
}

// keepsGenerated reports whether a generated column becomes an ordinary one.
func (o *outcome) keepsGenerated() bool {
	for i, origin := range o.origins {
		if origin >= 0 && o.old.Columns[origin].Generated && !o.table.Columns[i].Generated {
			return true
		}
	}
	return false
}

// mayCollide reports whether rows that the old table allows may violate a unique key of the changed one.
func (o *outcome) mayCollide() bool {
	return slices.ContainsFunc(o.table.UniqueKeys, func(key schema.UniqueKey) bool {
		return o.isNewUniqueKey(key) || slices.ContainsFunc(key.Parts, func(part schema.KeyPart) bool {
			return part.Column < 0 || o.changesValues(part.Column)
		})
	})
}

// prepareConversion completes a conversion, and reports whether it gives a staging table the changed table's columns.
func (a alter) prepareConversion(ctx context.Context, o *outcome, c *rowcopy.Conversion) (works bool, err error) {
	shown, err := tabledef.Read(ctx, a.job, a.table.Name)
	if err != nil {
		return false, err
	}
	c.SQLMode, err = a.stagingMode(ctx, o)
	if err != nil {
		return false, err
	}
	c.Staging, c.Create, err = tabledef.PrepareStaging(ctx, a.job, shown)
	if err == nil {
		c.Alter = []byte(a.stagingSQL(c.Staging, shown))
		works, err = a.rehearseConversion(ctx, o, c)
	}
	if jobs.IsRefusal(err) && ctx.Err() == nil {
		return false, nil
	}
	return works, err
}

func (a alter) rehearseConversion(ctx context.Context, o *outcome, c *rowcopy.Conversion) (works bool, err error) {
	// If this fails, the connection is lost and the table with it.
	defer func() { _ = a.nodes.Exec(context.WithoutCancel(ctx), metadataStore, c.DropSQL()) }()
	if err := a.nodes.Exec(ctx, metadataStore, c.Create...); err != nil {
		return false, err
	}
	_, err = a.nodes.SendWith(ctx, c.Settings(a.nodes.ClientSettings), jobs.OwnStep(metadataStore, string(c.Alter)))
	if err != nil {
		return false, err
	}
	staged, err := tabledef.Read(ctx, a.job, c.Staging)
	if err != nil {
		return false, err
	}
	var columns []string
	for i, line := range staged.Lines() {
		if item := staged.Items[i]; item.Keyword == "" && item.Name != rowcopy.OriginColumn {
			columns = append(columns, line)
		}
	}
	return slices.Equal(columns, o.after.Lines()[:len(o.table.Columns)]), nil
}

// stagingSQL returns the client's statement for a staging table, without what a temporary table cannot have. None of
// that changes a value.
func (a *alteration) stagingSQL(staging schema.Name, old tabledef.Definition) string {
	in, staged := a.tree.Input, *a
	staged.partitioning = ""
	staged.changes = slices.DeleteFunc(slices.Clone(a.changes), func(change syntax.Change) bool {
		isNamed := func(key schema.ForeignKey) bool { return strings.EqualFold(key.Name, in.Identifier(change.From+2)) }
		namesFullText := in.IsAny(change.From+1, "INDEX", "KEY") && !change.Adds() &&
			slices.ContainsFunc(old.Items, func(item syntax.TableItem) bool {
				return item.Keyword == "FULLTEXT" &&
					strings.EqualFold(old.Input.Identifier(item.From+2), in.Identifier(change.From+2))
			})
		return change.Kind != syntax.AddColumn && a.says(change, "FOREIGN", "KEY") || namesFullText ||
			in.Is(change.From, "DROP", "CONSTRAINT") && slices.ContainsFunc(a.table.Parents, isNamed) ||
			in.Is(change.From, "ADD", "FULLTEXT") || in.IsAny(change.From, "ROW_FORMAT", "KEY_BLOCK_SIZE")
	})
	return staged.sql(staging)
}

// stagingMode returns the client's sql_mode as a literal. A change in place does not look at the dates that are there,
// so the staging table must then accept them, unless a new column is the one that would get a zero date.
func (a alter) stagingMode(ctx context.Context, o *outcome) (string, error) {
	a.nodes.Conns.Use(a.nodes.ClientSettings.WithVariables(map[string]string{"character_set_results": "NULL"}))
	var mode string
	if err := a.nodes.Conns.FetchRow(ctx, shards.MetadataStore, "SELECT @@sql_mode LIMIT 1", &mode); err != nil {
		return "", err
	}
	if !o.copies && !o.addsColumnWithoutValue() {
		flags := slices.DeleteFunc(strings.Split(mode, ","), func(flag string) bool {
			return slices.Contains([]string{"", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "TRADITIONAL"}, flag)
		})
		mode = strings.Join(append(flags, "ALLOW_INVALID_DATES"), ",")
	}
	return "'" + mode + "'", nil
}

// addsColumnWithoutValue reports whether a new column needs a default that is not valid in every sql_mode.
func (o *outcome) addsColumnWithoutValue() bool {
	for i, column := range o.table.Columns {
		needsDefault := column.Type.Kind.IsTemporal() || column.Type.Kind == types.Geometry
		if o.origins[i] < 0 && column.NotNull && needsDefault && !o.after.Items[i].HasDefault {
			return true
		}
	}
	return false
}
