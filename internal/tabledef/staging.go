package tabledef

import (
	"context"

	"github.com/shoal-sql/shoal/internal/jobs"
	"github.com/shoal-sql/shoal/internal/rowcopy"
	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/sqlparse/lex"
)

// stagingPurpose is part of the stored name of the scratch database that has the model of a staging table.
const stagingPurpose = "staged"

// PrepareStaging returns the name of a table's staging table, and the statements that create it. A temporary table
// cannot be like every table, so each node gets a model that it can be like.
func PrepareStaging(
	ctx context.Context, j *jobs.Job, table Definition,
) (staging schema.Name, create []string, err error) {
	all := j.Nodes.All()
	staging, err = CreateScratchDatabase(ctx, j, all, stagingPurpose, table.Name)
	if err != nil {
		return staging, nil, err
	}
	model := schema.Name{Database: staging.Database, Table: "#model"}
	if err := j.Nodes.Exec(ctx, all, "CREATE TABLE "+jobs.Quote(model)+" LIKE "+jobs.Quote(table.Name)); err != nil {
		return staging, nil, err
	}
	_, clauses, err := checksOf(ctx, j.Nodes, model) // LIKE would rename them again
	if err != nil {
		return staging, nil, err
	}
	for _, item := range table.Items {
		if item.Keyword == "FULLTEXT" {
			clauses = append(clauses, "DROP KEY "+lex.QuoteName(table.Input.Identifier(item.From+2)))
		}
	}
	clauses = append(clauses, "ADD "+lex.QuoteName(rowcopy.OriginColumn)+" BLOB",
		"ROW_FORMAT = DYNAMIC KEY_BLOCK_SIZE = 0")
	alter := AlterSQL(model, clauses...)
	if table.Partitioned {
		alter += " REMOVE PARTITIONING"
	}
	if err := j.Nodes.Exec(ctx, all, alter); err != nil {
		return staging, nil, err
	}
	create = []string{"CREATE TEMPORARY TABLE " + jobs.Quote(staging) + " LIKE " + jobs.Quote(model)}
	checks, _, err := checksOf(ctx, j.Nodes, table.Name)
	if len(checks) > 0 {
		create = append(create, AlterSQL(staging, checks...))
	}
	return staging, create, err
}
