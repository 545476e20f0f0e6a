.PHONY: build test lint e2e soak fuzz endurance bench bench-records bench-parts docs screenshot check-image dist

build:
	CGO_ENABLED=0 go build -trimpath -o bin/millrace ./cmd/millrace

test:
	go test ./...

lint:
	golangci-lint run
	go vet -tags e2e ./...
	npx --yes --package typescript@7.1.2 tsc --noEmit --strict --allowJs --checkJs --target es2022 --lib es2022,dom api/console/static/live.js

# Needs Java, Maven, micromamba and Chromium: see docs/testing.md.
e2e:
	go test -tags e2e -count=1 -timeout 20m -p 3 -parallel 16 ./e2e/... ./internal/task

# The seeded fault suite at length: about half an hour.
SEED ?= $(shell date +%s)
FAULTS ?= 200
BROKERS ?= 3
soak:
	go test -tags e2e -count=1 -timeout 0 -v -run TestNothingIsLostUnderFaults ./e2e/faults -seed $(SEED) -faults $(FAULTS) -brokers $(BROKERS)

# Mixed load with faults; fails if a record is lost, or if a node or the store grows.
DURATION ?= 1h
endurance:
	go run ./e2e/endurance -duration $(DURATION) -seed $(SEED)

# Every fuzz target for FUZZTIME, FUZZERS at a time.
FUZZTIME ?= 10m
FUZZERS ?= 2
fuzz:
	git grep -o '^func Fuzz[A-Za-z0-9]*' -- '*_test.go' | sed 's|\(.*\)/[^/]*:func |./\1 |' | \
		xargs -P $(FUZZERS) -L 1 sh -c 'go test $$0 -run "^$$" -fuzz "^$$1$$" -fuzztime $(FUZZTIME) -parallel 1'

# Writes docs/reference from the declarations of the settings.
docs:
	go test ./command -run TestReferencePagesAreCurrent -update

# Writes the picture of the console, after its connectors have run for five minutes.
screenshot:
	go run -tags e2e ./e2e/console/screenshot docs/console.png

# Flags go in ARGS; `make bench ARGS=-h` lists them.
bench:
	go run ./e2e/bench $(ARGS)

# Times each converter and transform against Java's class.
bench-records:
	go run ./e2e/records $(ARGS)

# Times what has no Java peer; PARTS=SQLite or PARTS=GridDB/1kb picks some.
bench-parts:
	go test ./e2e/parts -bench 'Parts/$(PARTS)' -benchtime 300ms

# Checks the Dockerfile with no container engine. Needs root.
check-image:
	e2e/image.sh

# Release archives in dist/. One commit and one version of Go give the same bytes.
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty))
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
dist:
	.ci/dist $(VERSION) $(PLATFORMS)
