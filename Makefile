# build, demo and test need only Go and make.

VERSION ?= 1.1.0
FUZZTIME ?= 5m

# Build tools are pinned here, not in go.mod, so that users do not download them.
APIDIFF := bin/tools/apidiff@v0.0.0-20261211212107-2c960c75c82f
BUF := bin/tools/buf@v1.75.0
GOLANGCI_LINT := bin/tools/golangci-lint@v2.15.0

export CGO_ENABLED := 0

.PHONY: build demo test race lint api-check proto proto-check profiler fuzz bench bench-shapes dist clean

build:
	go build -o bin/ ./cmd/heapsnap

demo: build
	bin/heapsnap record sim ffi-literals -o bin/demo.heapsnap
	bin/heapsnap analyze bin/demo.heapsnap
	bin/heapsnap diff bin/demo.heapsnap --top 3

# Tests that need a runtime or a tool skip without it. The last lines say which.
test:
	@sh scripts/test.sh

# Needs a C compiler.
race:
	sh scripts/race.sh

lint: $(GOLANGCI_LINT)
	go vet ./...
	GOOS=windows go vet ./...
	GOOS=darwin go vet ./...
	$(GOLANGCI_LINT) run ./...
	go vet -C browsertest ./...
	cd browsertest && ../$(GOLANGCI_LINT) run ./...

api-check: $(APIDIFF)
	sh scripts/api-check.sh $(APIDIFF)

proto: $(BUF)
	cd proto && ../$(BUF) generate

proto-check: $(BUF)
	$(BUF) lint proto
	$(BUF) breaking proto --against testdata/compat/v1/schema
	$(BUF) breaking proto --against testdata/compat/v1.1/schema

# Needs clang and lld. The committed builds are those of Debian 12's version 14.
profiler:
	go generate ./source/internal/dotnet/profiler

fuzz:
	sh scripts/fuzz.sh $(FUZZTIME) '$(FUZZINPUTS)' '$(FUZZ)'

bench: build
	go run ./bench

bench-shapes:
	go test ./analyze -run '^$$' -bench Shape -benchtime 1x -timeout 30m

dist:
	sh scripts/dist.sh $(VERSION)

clean:
	rm -rf bin dist .bench

bin/tools/apidiff@%:
	GOBIN=$(CURDIR)/bin/tools go install golang.org/x/exp/cmd/apidiff@$*
	mv bin/tools/apidiff $@

bin/tools/buf@%:
	GOBIN=$(CURDIR)/bin/tools go install github.com/bufbuild/buf/cmd/buf@$*
	mv bin/tools/buf $@

bin/tools/golangci-lint@%:
	GOBIN=$(CURDIR)/bin/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv bin/tools/golangci-lint $@
