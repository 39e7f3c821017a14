package write

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/functions"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/shards"
	"github.com/shoal-sql/shoal/internal/shards/statement"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/internal/types"
)

// Route works out where the rows go. If it returns true, the statement as it was written belongs on
// that one node; otherwise [Insert.Run] must carry it out.
func (ins *Insert) Route(ctx context.Context, conns *shards.Conns, snapshot *schema.Snapshot, mode functions.SQLMode) (node int, relay bool, err error) {
	ins.snapshot = snapshot
	ins.table, err = distributedTarget(snapshot, ins.Target, ins.text, ins.text.From(ins.body))
	if err == nil && ins.table == nil {
		return schema.Home, true, nil
	}
	if err == nil {
		err = ins.plan(mode)
	}
	if err == nil {
		node = ins.rows[0].node
		relay = ins.table.Placement == schema.Sharded && len(ins.unsettled) == 0 &&
			!slices.ContainsFunc(ins.rows, func(row insertRow) bool { return row.node != node })
	}
	if err == nil && !relay && ins.setsInsertID() {
		err = sqlerr.Unsupported("LAST_INSERT_ID(expr) in an INSERT to several nodes")
	}
	if sqlerr.Is(err, mysql.ER_NOT_SUPPORTED_YET) {
		err = ins.text.Refuse(ctx, conns, err)
	}
	return node, relay, err
}

func (ins *Insert) setsInsertID() bool {
	for i := ins.body; i < len(ins.text.Tokens); i++ {
		if ins.text.Is(i, "LAST_INSERT_ID", "(") {
			return true
		}
	}
	return false
}

func (ins *Insert) plan(mode functions.SQLMode) error {
	if err := ins.parseRows(); err != nil {
		return err
	}
	if err := ins.checkUpdate(); err != nil {
		return err
	}
	if err := ins.checkIDs(mode); err != nil {
		return err
	}
	if ins.table.Placement == schema.Broadcast {
		ins.findVolatileColumns()
	} else if !ins.placeRows() || len(ins.unsettled) > 0 {
		ins.unsettled = append(ins.unsettled, ins.table.ShardKey...)
	}
	return nil
}

// checkUpdate vets ON DUPLICATE KEY UPDATE.
func (ins *Insert) checkUpdate() error {
	text := ins.text
	for _, assignment := range text.Split(ins.update) {
		column, expression := assigned(ins.table, text, assignment)
		if column < 0 {
			return errInsertForm
		}
		if slices.Contains(ins.table.ShardKey, column) && !ins.keepsKey(column, expression) {
			return sqlerr.Unsupported("ON DUPLICATE KEY UPDATE of the shard key column %s", ins.table.Columns[column].Name)
		}
	}
	return checkRepeatable(ins.table, text, ins.update)
}

// keepsKey reports whether assigning the expression to a key column leaves the row in its bucket:
// it is the column itself, or the new row's value when every unique key holds the shard key.
func (ins *Insert) keepsKey(column int, expression statement.Span) bool {
	text := ins.text
	if text.Is(expression.From, "VALUES", "(") && text.Close(expression.From+1) == expression.To-1 {
		expression = statement.Span{From: expression.From + 2, To: expression.To - 1}
	} else if expression.From+1 == expression.To {
		return columnNamed(ins.table, text, expression) == column
	}
	renamesColumns := text.Is(ins.tail.From, "AS") && text.Is(ins.tail.From+2, "(")
	return columnNamed(ins.table, text, expression) == column && !ins.table.UniquePerNode && !renamesColumns
}

// checkIDs sorts out which rows leave their AUTO_INCREMENT value to be generated.
func (ins *Insert) checkIDs(mode functions.SQLMode) error {
	column := autoIncrement(ins.table)
	if column < 0 {
		return nil
	}
	at, generated, unknown := ins.position(column), 0, false
	for i := range ins.rows {
		row := &ins.rows[i]
		id, origin := int64(0), idUnknown
		if ins.isDefault(row.values[at]) {
			origin = idGenerated
		} else if v, ok := ins.text.Literal(row.values[at].Span); ok {
			id, origin = originOf(&ins.table.Columns[column], v, mode)
		}
		row.idKnown, ins.lastID = origin == idGiven, uint64(id)
		unknown = unknown || origin == idUnknown
		if origin == idGenerated {
			generated++
		}
	}
	if unknown {
		ins.unsettled = append(ins.unsettled, column)
	}
	// Only then are the ids consecutive, so that the first tells the other copies all of them.
	ins.generatesIDs = generated == len(ins.rows) && ins.table.Placement == schema.Broadcast &&
		!ins.ignore && ins.update == statement.Span{}
	if generated > 0 && !ins.generatesIDs {
		return cannotGenerateIDs(ins.table)
	}
	return nil
}

// placeRows finds each row's node, and reports whether all keys were plain enough for that.
func (ins *Insert) placeRows() bool {
	table := ins.table
	key, at := make([]types.Value, len(table.ShardKey)), make([]int, len(table.ShardKey))
	for i, column := range table.ShardKey {
		at[i] = ins.position(column)
	}
	for n := range ins.rows {
		row := &ins.rows[n]
		for i, column := range table.ShardKey {
			v, ok := ins.text.Literal(row.values[at[i]].Span)
			if ok {
				key[i], ok = schema.StoredKey(&table.Columns[column], v)
			}
			if !ok {
				return false
			}
		}
		row.node = ins.snapshot.Owners[table.Bucket(key)]
	}
	return true
}

// findVolatileColumns lists as unsettled the columns in which each copy could compute another value.
func (ins *Insert) findVolatileColumns() {
	for column := range ins.table.Columns {
		volatileDefault := statement.DefaultVolatility(&ins.table.Columns[column]) >= functions.Volatile
		if !volatileDefault && !slices.Contains(ins.columns, column) {
			continue
		}
		at := ins.position(column)
		if slices.ContainsFunc(ins.rows, func(row insertRow) bool {
			v := row.values[at]
			volatility, _ := ins.text.Volatility(v.Span)
			return volatility >= functions.Volatile || ins.text.HasQuery(v.Span) || volatileDefault && ins.isDefault(v)
		}) {
			ins.unsettled = append(ins.unsettled, column)
		}
	}
}

// settle has the home node work out the unsettled columns once, puts the stored values in their
// place and routes the rows by them. It returns the warnings that this raised, and their number.
func (ins *Insert) settle(ctx context.Context, conns *shards.Conns) (result Result, err error) {
	// The statement's order is kept, since a value may refer to those before it.
	p := probe{conns: conns, text: ins.text, table: ins.table}
	var positions []int
	for _, column := range ins.unsettled {
		ins.position(column)
	}
	outputs := []string{p.bucketOutput(true)}
	for at, column := range ins.columns {
		if slices.Contains(ins.unsettled, column) {
			p.columns, positions, outputs = append(p.columns, column), append(positions, at), append(outputs, p.valueOutput(column))
		}
	}
	stored, err := p.run(ctx, len(ins.rows), func() (err error) {
		result.OK, err = exec(ctx, conns, schema.Home, ins.probeSQL(p, positions))
		result.Warnings = conns.Warnings()
		return err
	}, outputs)
	if sqlerr.Is(err, mysql.ER_BAD_FIELD_ERROR) {
		err = ins.text.Refuse(ctx, conns, sqlerr.Unsupported("a shard key or a volatile value that refers to another column of its row"))
	}
	if err != nil {
		return result, err
	}
	for n, fields := range stored {
		row := &ins.rows[n]
		bucket, err := parseBucket(fields[0])
		if err != nil {
			return result, err
		}
		row.node = ins.snapshot.Owners[bucket]
		for i, field := range fields[1:] {
			column := &ins.table.Columns[p.columns[i]]
			row.values[positions[i]].sql = storedLiteral(column.Type, field)
			if column.AutoIncrement {
				if ins.lastID, _ = strconv.ParseUint(string(field), 10, 64); string(field) == "0" && !row.idKnown {
					return result, cannotGenerateIDs(ins.table)
				}
			}
		}
	}
	return result, nil
}

// probeSQL returns the INSERT that stores the values at the given positions in the probe's table.
func (ins *Insert) probeSQL(p probe, positions []int) string {
	sql := []byte("INSERT" + hint(ins.text.Text))
	if ins.ignore {
		sql = append(sql, " IGNORE"...)
	}
	sql = append(sql, " INTO "+probeTable+" ("+columnList(ins.text, ins.table, p.columns)+") VALUES "...)
	for _, row := range ins.rows {
		sql = append(sql, '(')
		for i, at := range positions {
			if ins.table.Columns[p.columns[i]].AutoIncrement {
				// The probe's column is a plain NOT NULL one, in which zero stands for a generated id.
				sql = append(ins.appendValue(append(sql, "IFNULL("...), row.values[at]), ", 0),"...)
			} else {
				sql = append(ins.appendValue(sql, row.values[at]), ',')
			}
		}
		sql = append(sql[:len(sql)-1], "),"...)
	}
	return string(sql[:len(sql)-1])
}
