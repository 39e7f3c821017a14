# Flags for `shoal dev` or the benchmark, as in: make run ARGS="--nodes 2"
ARGS =
WITH_MYSQL = MYSQL_BIN="$$(scripts/get-mysql)" && export MYSQL_BIN &&

.PHONY: build run test random fuzz lint bench

build:
	CGO_ENABLED=0 go build -o bin/shoal ./cmd/shoal

run: build
	@$(WITH_MYSQL) exec bin/shoal dev $(ARGS)

# The integration tests build the binary themselves, which Go's test cache cannot see. Without a JDK
# only the test of JDBC fails.
test:
	-scripts/get-jdbc
	-scripts/get-chromium
	$(WITH_MYSQL) go test -count=1 -timeout 1h ./...

random:
	$(WITH_MYSQL) GOGC=400 go test -count=1 -parallel 3 -timeout 2h ./integration -run TestRandomQueries -v \
		-random.seed 1000 -random.schemas 270 -random.nodes 2,3,5 -random.faults 20

bench:
	$(WITH_MYSQL) go run ./bench $(ARGS)

# Runs each fuzz target in turn, for FUZZTIME.
FUZZTIME = 1m
fuzz:
	@grep -r --include='*_test.go' '^func Fuzz' internal | while IFS=':(' read -r file target _; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$${target#func }$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x || exit; done

lint:
	@unformatted="$$(gofmt -l .)"; test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted; exit 1; }
	go vet ./...
	golangci-lint run
