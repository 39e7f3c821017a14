// Package internal_test checks the direction of imports.
package internal_test

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const prefix = "github.com/shoal-sql/shoal/internal/"

// layers lists every package, from the bottom up, with the packages that it may import. A pure
// package does no I/O, and neither does anything below it.
var layers = []struct {
	name    string
	pure    bool
	imports string
}{
	{"sqlerr", true, ""},
	{"types", true, "sqlerr"},
	{"schema", true, "types"},
	{"functions", true, "sqlerr types"},
	{"wire", false, "sqlerr"},

	{"sqlparse/lex", true, "sqlerr types"},
	{"rel", true, "sqlerr types schema functions"},
	{"sqlparse", true, "sqlerr types schema functions sqlparse/lex rel"},
	{"rbo", true, "types schema functions rel"},
	{"physical", true, "types schema functions sqlparse/lex rel"},
	{"cbo", true, "types schema functions rel rbo physical"},
	{"plantest", false, "types schema functions sqlparse/lex rel sqlparse"},

	{"failpoint", false, ""},
	{"metrics", false, ""},
	{"cluster", false, ""},
	{"shards/pool", false, "wire"},
	{"shards/mariadb", true, "sqlparse/lex"},
	{"shards", false, "sqlerr wire sqlparse/lex shards/mariadb shards/pool"},
	{"shards/txn", false, "sqlerr failpoint shards"},
	{"catalog", false, "sqlerr types schema sqlparse/lex failpoint shards shards/txn"},
	{"shards/stats", false, "types schema sqlparse/lex shards"},
	{"shards/statement", false, "sqlerr types schema functions sqlparse/lex shards"},
	{"shards/exactjson", false, "sqlerr"},
	{"shards/move", false, "sqlerr types schema wire sqlparse/lex shards shards/exactjson"},
	{"shards/write", false, "sqlerr types schema functions wire sqlparse/lex shards catalog shards/statement shards/exactjson"},
	{"shards/ddl", false, "sqlerr types schema functions wire sqlparse/lex failpoint shards catalog shards/statement shards/move shards/write"},
	{"access", false, "sqlerr types schema sqlparse/lex shards catalog shards/statement"},
	{"vexec", false, "sqlerr types schema functions wire rel physical shards"},

	{"session", false, "sqlerr types schema functions wire sqlparse/lex rel sqlparse rbo physical cbo " +
		"metrics cluster shards shards/txn catalog shards/stats shards/statement shards/exactjson shards/move shards/write shards/ddl access vexec"},
	{"proxy", false, "sqlerr types wire catalog session"},
	{"console", false, "metrics session proxy"},
	{"localnodes", false, ""},
	{"../cmd/shoal", false, "shards catalog session proxy console localnodes"},
}

var doesIO = []string{"net", "os", "syscall", "database/sql", "log", "github.com/go-mysql-org/go-mysql/client"}

func TestImportsRunOneWay(t *testing.T) {
	pure := map[string]bool{} // has the packages seen so far
	for _, layer := range layers {
		allowed := strings.Fields(layer.imports)
		for _, name := range allowed {
			assert.Contains(t, pure, name, "%s may import only what is below it", layer.name)
			assert.True(t, pure[name] || !layer.pure, "%s is pure, but %s is not", layer.name, name)
		}
		pure[layer.name] = layer.pure
		p, err := build.ImportDir(layer.name, 0)
		require.NoError(t, err)
		for _, path := range p.Imports {
			if name, ours := strings.CutPrefix(path, prefix); ours {
				assert.Contains(t, allowed, name, "%s imports %s", layer.name, name)
			} else if layer.pure {
				within := func(root string) bool { return strings.HasPrefix(path+"/", root+"/") }
				assert.False(t, slices.ContainsFunc(doesIO, within), "%s is pure, but imports %s", layer.name, path)
			}
		}
	}
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			assert.Contains(t, pure, filepath.ToSlash(filepath.Dir(path)), "every package has a layer")
		}
		return err
	}))
}
