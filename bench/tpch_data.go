package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// tpchTable is a table of the TPC-H specification.
type tpchTable struct {
	name, prefix string
	// columns are in the order of dbgen's fields. A "key" is shifted in each copy of the rows.
	columns string
	// shardKey is empty for a broadcast table.
	shardKey, indexes string
}

var tpchTables = []tpchTable{
	{"region", "r_", "regionkey:int name:c25 comment:v152", "", "PRIMARY KEY (r_regionkey)"},
	{
		"nation", "n_", "nationkey:int name:c25 regionkey:int comment:v152", "",
		"PRIMARY KEY (n_nationkey), KEY (n_regionkey)",
	},
	{
		"supplier", "s_", "suppkey:key name:c25 address:v40 nationkey:int phone:c15 acctbal:money comment:v101",
		"s_suppkey", "PRIMARY KEY (s_suppkey), KEY (s_nationkey)",
	},
	{
		"customer", "c_",
		"custkey:key name:v25 address:v40 nationkey:int phone:c15 acctbal:money mktsegment:c10 comment:v117",
		"c_custkey", "PRIMARY KEY (c_custkey), KEY (c_nationkey)",
	},
	{
		"part", "p_",
		"partkey:key name:v55 mfgr:c25 brand:c10 type:v25 size:int container:c10 retailprice:money comment:v23",
		"p_partkey", "PRIMARY KEY (p_partkey)",
	},
	{
		"partsupp", "ps_", "partkey:key suppkey:key availqty:int supplycost:money comment:v199",
		"ps_partkey", "PRIMARY KEY (ps_partkey, ps_suppkey), KEY (ps_suppkey)",
	},
	{
		"orders", "o_", "orderkey:key custkey:key orderstatus:c1 totalprice:money orderdate:date orderpriority:c15 " +
			"clerk:c15 shippriority:int comment:v79",
		"o_orderkey", "PRIMARY KEY (o_orderkey), KEY (o_custkey)",
	},
	{
		"lineitem", "l_", "orderkey:key partkey:key suppkey:key linenumber:int quantity:money extendedprice:money " +
			"discount:money tax:money returnflag:c1 linestatus:c1 shipdate:date commitdate:date receiptdate:date " +
			"shipinstruct:c25 shipmode:c10 comment:v44",
		"l_orderkey", "PRIMARY KEY (l_orderkey, l_linenumber), KEY (l_partkey, l_suppkey), KEY (l_suppkey)",
	},
}

func sqlType(short string) string {
	switch short {
	case "key", "int":
		return "INT"
	case "money":
		return "DECIMAL(15,2)"
	case "date":
		return "DATE"
	}
	return map[byte]string{'c': "CHAR(", 'v': "VARCHAR("}[short[0]] + short[1:] + ")"
}

// loadTPCH makes a database the default one, and fills it with copies of the rows.
func (s *server) loadTPCH(database string, copies int) {
	s.exec("CREATE DATABASE "+database, "USE "+database)
	for _, t := range tpchTables {
		var definition strings.Builder
		var isKey []bool
		for column := range strings.FieldsSeq(t.columns) {
			name, short, _ := strings.Cut(column, ":")
			fmt.Fprintf(&definition, "%s%s %s NOT NULL, ", t.prefix, name, sqlType(short))
			isKey = append(isKey, short == "key")
		}
		placement, times := "BROADCAST", 1
		if t.shardKey != "" {
			placement, times = "PARTITION BY KEY("+t.shardKey+")", copies
		}
		s.create(t.name+" ("+definition.String()+t.indexes+")", placement)
		rows := s.rig.tableFile(t.name)
		for n := range times {
			s.load(t.name, func(w io.Writer) error { return writeShifted(w, rows, isKey, n*(math.MaxInt32/copies)) })
		}
		s.exec("ANALYZE TABLE " + t.name)
	}
}

func writeShifted(w io.Writer, rows []byte, isKey []bool, shift int) error {
	lines := bufio.NewScanner(bytes.NewReader(rows))
	for lines.Scan() {
		fields := strings.Split(strings.TrimSuffix(lines.Text(), "|"), "|")
		if len(fields) != len(isKey) {
			return fmt.Errorf("%d fields are expected in %q", len(isKey), lines.Text())
		}
		for i, field := range fields {
			key, err := strconv.Atoi(field)
			if isKey[i] && err == nil {
				fields[i] = strconv.Itoa(key + shift)
			}
		}
		fmt.Fprintln(w, strings.Join(fields, "|"))
	}
	return lines.Err()
}

func (r *rig) tableFile(table string) []byte {
	files := tpchFiles(func(name string) bool { return name == table+".tbl" || name == table+".tbl.xz" })
	if len(files) == 0 {
		check(fmt.Errorf("%s has no %s.tbl", *tpchFolder, table))
	} else if strings.HasSuffix(files[0], ".xz") {
		return []byte(r.output("xz", "--decompress", "--stdout", files[0]))
	}
	return must(os.ReadFile(files[0]))
}

// tpchFiles returns the paths, at any depth in the folder, whose names match.
func tpchFiles(matches func(name string) bool) (paths []string) {
	check(filepath.WalkDir(*tpchFolder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && matches(entry.Name()) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}
