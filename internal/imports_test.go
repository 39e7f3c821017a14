// Package internal_test checks the direction of imports.
package internal_test

import (
	"go/build"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/shoal-sql/shoal/"

// layers lists every package from the bottom up. A package may import only from the layers before its own.
var layers = []string{
	"internal/sqlerr internal/failpoint internal/metrics internal/poll internal/spill",
	"internal/exactjson internal/secrets internal/localnodes internal/gtid",
	"internal/binlog/event",
	"internal/types internal/wire",
	"internal/fulltext",
	"internal/schema functions sqlparse/lex",
	"internal/rel sqlparse/rewrite internal/binlog/replay",
	"sqlparse sqlparse/syntax rbo physical",
	"sqlparse/bind sqlparse/routine",
	"cbo internal/plantest internal/advice",
	"shards/dialect shards/segment",
	"shards/pool shards/sysvars shards/window",
	"shards/replicaset",
	"shards",
	"shards/txn shards/nodelog vexec",
	"internal/lease internal/stats",
	"internal/nodecheck",
	"internal/catalog internal/cluster/gossip",
	"internal/cluster internal/sequence internal/auth/accounts",
	"internal/mdl",
	"internal/services",
	"internal/rowcopy internal/dml internal/auth internal/binlog",
	"internal/jobs",
	"internal/programs",
	"internal/tabledef",
	"internal/rebuild",
	"internal/reshard",
	"internal/ddl",
	"session/vars",
	"session/registry session/cache session/prepared",
	"session/pinned",
	"session/stmt",
	"session/planner session/txncontrol session/sysview",
	"session/relay",
	"session/query",
	"session/write session/set session/admin",
	"session/explain session/temporary session/interpreter",
	"session",
	"proxy",
	"internal/console",
	"cmd/shoal",
}

// pure lists the packages that do no I/O. They may import only each other.
var pure = strings.Fields(`
	internal/sqlerr internal/types internal/schema internal/rel functions sqlparse sqlparse/lex rbo physical cbo
	internal/fulltext
	internal/exactjson sqlparse/bind sqlparse/rewrite sqlparse/routine sqlparse/syntax shards/dialect shards/sysvars
	internal/advice`)

// unlayered lists the folders that are not part of the product.
var unlayered = []string{"bench", "examples", "integration"}

var doesIO = []string{"net", "os", "syscall", "database/sql", "log", "github.com/go-mysql-org/go-mysql/client"}

func TestImportsRunOneWay(t *testing.T) {
	levels := levels()
	for name, level := range levels {
		for _, imported := range imports(t, name) {
			if imported, ours := strings.CutPrefix(imported, module); ours {
				assert.Less(t, levels[imported], level, "%s imports %s", name, imported)
			}
		}
	}
}

func TestNoChildImportsFromAboveItsParent(t *testing.T) {
	levels := levels()
	for name := range levels {
		parent, isChild := levels[path.Dir(name)]
		for _, imported := range imports(t, name) {
			if imported, ours := strings.CutPrefix(imported, module); ours && isChild &&
				!within(imported, path.Dir(name)) {
				assert.LessOrEqual(t, levels[imported], parent, "%s imports %s", name, imported)
			}
		}
	}
}

func TestPurePackagesDoNoIO(t *testing.T) {
	for _, name := range pure {
		for _, imported := range imports(t, name) {
			if imported, ours := strings.CutPrefix(imported, module); ours {
				assert.Contains(t, pure, imported, "%s is pure", name)
				continue
			}
			for _, root := range doesIO {
				assert.False(t, within(imported, root), "%s is pure, but imports %s", name, imported)
			}
		}
	}
}

func TestEveryPackageHasALayer(t *testing.T) {
	levels := levels()
	require.NoError(t, fs.WalkDir(os.DirFS(".."), ".", func(file string, _ fs.DirEntry, err error) error {
		if slices.Contains(unlayered, file) {
			return fs.SkipDir
		}
		if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			assert.Contains(t, levels, path.Dir(file))
		}
		return err
	}))
}

// levels maps each package to its position in layers.
func levels() map[string]int {
	levels := map[string]int{}
	for level, names := range layers {
		for name := range strings.FieldsSeq(names) {
			levels[name] = level
		}
	}
	return levels
}

func imports(t *testing.T, name string) []string {
	p, err := build.ImportDir(filepath.Join("..", name), 0)
	require.NoError(t, err)
	return p.Imports
}

func within(name, root string) bool { return strings.HasPrefix(name+"/", root+"/") }
