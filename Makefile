.PHONY: build test lint e2e bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/millrace ./cmd/millrace

test:
	go test ./...

lint:
	golangci-lint run
	go vet -tags e2e ./...

# Needs Java, Maven and micromamba: see docs/testing.md.
e2e:
	go test -tags e2e -count=1 -timeout 20m ./e2e/...

# Flags go in ARGS; `make bench ARGS=-h` lists them.
bench:
	go run ./e2e/bench $(ARGS)
