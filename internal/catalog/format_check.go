package catalog

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shoal-sql/shoal/internal/schema"
	"github.com/shoal-sql/shoal/internal/sqlerr"
	"github.com/shoal-sql/shoal/shards"
)

// readFormat returns the format of the catalog, or 0 if there is none. It refuses one that is too new to read.
func (db Store) readFormat(ctx context.Context) (format int, err error) {
	rows, err := db.Query(ctx, "SELECT format_version, hash_version FROM shoal.catalog_state")
	if isMissing(err) {
		return 0, nil
	}
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	var hash int
	switch err := rows[0].Scan(&format, &hash); {
	case err != nil:
		return 0, err
	case format < 1 || format > FormatVersion:
		return 0, fmt.Errorf("the catalog has format version %d, but this Shoal reads version %d: run a newer Shoal",
			format, FormatVersion)
	case hash != schema.HashVersion:
		return 0, fmt.Errorf(
			"the cluster's rows are placed by hash version %d, but this Shoal computes version %d: run a newer Shoal",
			hash, schema.HashVersion)
	}
	return format, nil
}

var createdName = regexp.MustCompile(`shoal\.(\w+)`)

// addMissingTables gives a catalog the tables and views that it was created without.
func (db Store) addMissingTables(ctx context.Context) error {
	present, err := db.Query(ctx, "SHOW TABLES FROM shoal")
	if err != nil {
		return err
	}
	// A view over a new table is replaced too, so everything after the first gap is run.
	first := slices.IndexFunc(storeTables, func(sql string) bool {
		name := createdName.FindStringSubmatch(sql)[1]
		return !slices.ContainsFunc(present, func(r shards.Row) bool { return r.Text(0) == name })
	})
	if first < 0 {
		return nil
	}
	return db.Exec(ctx, storeTables[first:]...)
}

func isMissing(err error) bool {
	return sqlerr.Is(err, mysql.ER_NO_SUCH_TABLE) || sqlerr.Is(err, mysql.ER_BAD_DB_ERROR)
}
