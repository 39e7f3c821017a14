# Flags for `shoal dev` or the benchmark, as in: make run ARGS="--nodes 2"
ARGS =
WITH_MYSQL = MYSQL_BIN="$$(scripts/get-mysql)" && export MYSQL_BIN &&

.PHONY: build dist run test test-quick test-settings test-followed test-mariadb test-race random chaos fuzz lint bench

build:
	CGO_ENABLED=0 go build -o bin/shoal ./cmd/shoal

# An archive in dist/. GOOS and GOARCH choose another platform.
dist:
	scripts/make-archive

run: build
	@MYSQL_BIN="$$(scripts/get-mysql --or-mariadb)" && export MYSQL_BIN && exec bin/shoal dev $(ARGS)

# A tool that cannot be installed fails only the tests that need it.
test:
	-scripts/get-jdbc
	-scripts/get-chromium
	-scripts/get-mariadb
	-scripts/get-percona-toolkit
	-scripts/get-mydumper
	@scripts/run-tests mysql settings followed mariadb

test-quick:
	@scripts/run-tests quick

test-settings:
	@scripts/run-tests settings

test-followed:
	@scripts/run-tests followed

test-mariadb:
	@scripts/run-tests mariadb

test-race:
	@scripts/run-tests quick_race concurrent_race

random:
	$(WITH_MYSQL) GOGC=400 go test -count=1 -parallel 3 -timeout 2h ./integration/random -run TestRandomQueries -v \
		-random.seed 1000 -random.schemas 270 -random.nodes 2,3,5 -random.faults 20

# Strikes the primaries of replica sets under load, FAULTS times, and checks what the clients saw.
FAULTS = 200
SEED = 1
chaos:
	$(WITH_MYSQL) go test -count=1 -timeout 0 ./integration/failover -run TestChaos -v \
		-chaos.faults $(FAULTS) -chaos.seed $(SEED)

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
