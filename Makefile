# Flags for `shoal dev` or the benchmark, as in: make run ARGS="--nodes 2"
ARGS =
WITH_MYSQL = MYSQL_BIN="$$(scripts/get-mysql)" && export MYSQL_BIN &&

.PHONY: build dist run test test-mariadb random fuzz lint bench

build:
	CGO_ENABLED=0 go build -o bin/shoal ./cmd/shoal

# An archive in dist/. GOOS and GOARCH choose another platform.
dist:
	scripts/make-archive

run: build
	@MYSQL_BIN="$$(scripts/get-mysql --or-mariadb)" && export MYSQL_BIN && exec bin/shoal dev $(ARGS)

# The integration tests build the binary themselves, which Go's test cache cannot see. Without a JDK
# only the test of JDBC fails.
test:
	-scripts/get-jdbc
	-scripts/get-chromium
	-scripts/get-mariadb
	$(WITH_MYSQL) go test -count=1 -timeout 1h ./...
	$(MAKE) test-mariadb

# Everyday SQL, commits, recovery and deadlocks, with MariaDB as the nodes and as the reference.
MARIADB_CASES = route-and-merge|joins|subqueries|switches|across-shards|statement-atomicity|string-key-collation
MARIADB_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z]*\).*/\1/p' integration/faults/commit_test.go | tr '\n' '|')TestReadersNeverSeeHalfATransfer|TestACrossNodeDeadlockHasOneVictim|TestDev
test-mariadb:
	MYSQL_BIN="$$(scripts/get-mariadb)" && export MYSQL_BIN && \
		go test -count=1 -timeout 30m ./integration/... -run '^TestCases$$/./^($(MARIADB_CASES))$$|^($(MARIADB_TESTS))$$'

random:
	$(WITH_MYSQL) GOGC=400 go test -count=1 -parallel 3 -timeout 2h ./integration/random -run TestRandomQueries -v \
		-random.seed 1000 -random.schemas 270 -random.nodes 2,3,5 -random.faults 20

bench:
	$(WITH_MYSQL) go run ./bench $(ARGS)

# Runs each fuzz target in turn, for FUZZTIME.
FUZZTIME = 1m
fuzz:
	@grep -r --include='*_test.go' '^func Fuzz' . | while IFS=':(' read -r file target _; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$${target#func }$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit; done

lint:
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted; exit 1; }
	go vet ./...
	golangci-lint run
