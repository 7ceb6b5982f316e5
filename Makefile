# Everything here needs only Go, except `peers` (apt and a C compiler), `lint` and `lab`
# (see .ci/run) and `packages` (GNU tar and coreutils).

PREFIX ?= /usr/local
DESTDIR ?=
# `make test RACE=1` turns on the race detector, which needs a C compiler.
RACE ?=
TESTFLAGS ?=
LABFLAGS ?=
BENCHFLAGS ?=
# Property tests draw the same cases on every run, unless another seed is given.
export RAPID_SEED ?= 1
ARCHES ?= amd64 arm64

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
NFPM := github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
SCRIPTS = $(shell grep -rl '^.!/bin/sh' .ci packaging scripts)

.PHONY: build run demo test lint bench lab peers install packages clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

# Not `go run`, which reports a Ctrl-C as a failure.
run demo: build
	@CGO_ENABLED=0 go build -trimpath -o bin/tools/ ./tools/$@
	@bin/tools/$@

test: build
	@scripts/fetch-peers --present || \
		echo "Tests against stock Ganglia and other peers will be skipped; on Debian, 'make peers' fetches them."
	$(if $(RACE),CGO_ENABLED=1 go test -race,go test) -p 3 -timeout 30m $(TESTFLAGS) ./...

# The linter's cache holds absolute paths, so one shared with another checkout gives false findings.
lint: bin/tools/golangci-lint
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/tools/lint-cache" bin/tools/golangci-lint run ./...
	go vet ./...
	shellcheck $(SCRIPTS)
	mypy --strict --cache-dir bin/tools/mypy internal/collect/python/runner.py
	pyflakes3 internal/collect/python/runner.py
	npm ci --no-audit --no-fund
	npm run lint
	npm run typecheck

bin/tools/golangci-lint: Makefile
	GOBIN="$(CURDIR)/bin/tools" go install $(GOLANGCI_LINT)

bench: build
	go run ./bench $(BENCHFLAGS)

# Real grid systems under faults. It needs root; LABFLAGS=--help lists the choices.
lab: build
	@CGO_ENABLED=0 go build -trimpath -o bin/tools/ ./lab
	bin/tools/lab $(LABFLAGS)

peers:
	scripts/fetch-peers

install: build
	PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" packaging/stage

packages: build bin/tools/nfpm
	ARCHES="$(ARCHES)" packaging/build

bin/tools/nfpm: Makefile
	GOBIN="$(CURDIR)/bin/tools" CGO_ENABLED=0 go install $(NFPM)

clean:
	rm -rf bin dist
