GO ?= go
PREFIX ?= $(HOME)/.local
FUZZTIME ?= 1m
LINT_VERSION := 2.15.0
TYPESCRIPT_VERSION := 7.1.2
TSC := bin/typescript/node_modules/.bin/tsc
# As default.pgo it would make every `go build` and test of the binary compile all packages a second time.
PROFILE := cmd/remote-task/cpu.pgo

# Any of these says that the user has chosen a provider, so `make run` leaves out --demo.
PROVIDER_CHOICE = $(DEEPSEEK_API_KEY)$(ANTHROPIC_API_KEY)$(OPENAI_API_KEY)$(GEMINI_API_KEY)$(OPENROUTER_API_KEY)$(REMOTE_TASK_DEFAULT_PROVIDER)$(REMOTE_TASK_CONFIG)$(REMOTE_TASK_DEMO)$(filter --config% --demo%,$(ARGS))
DEMO = $(if $(strip $(PROVIDER_CHOICE)),,--demo)

.PHONY: bench profile build run test test-cluster test-browser test-live test-mcp test-openai soak soak-simulation soak-planted soak-power soak-server fuzz lint lint-console linter typescript install clean

build:
	CGO_ENABLED=0 $(GO) build -trimpath -pgo $(PROFILE) -o bin/remote-task ./cmd/remote-task

run: build
	@$(if $(DEMO),echo "No provider key in the environment: starting with --demo (scripted replies). See docs/providers.md for a real model.")
	exec bin/remote-task serve $(DEMO) $(ARGS)

test:
	$(GO) test -short $(if $(filter 1,$(RACE)),-race) -timeout 20m ./...

# The same suite on PostgreSQL, with its slow test too, and then three nodes through faults, on a server that syncs.
test-cluster:
	.ci/postgres $(GO) test $(if $(filter 1,$(RACE)),-race) -timeout 20m ./...
	POSTGRES_FSYNC=on .ci/postgres $(GO) test -tags soak -run '^TestCluster' -count=1 -timeout 10m -v ./cmd/remote-task

test-browser:
	$(GO) test -tags browser -count=1 -timeout 20m ./http/internal/console/browser

test-live:
	.ci/live-model $(GO) test -tags live -run '^TestLive' -count=1 -timeout 20m -v ./cmd/remote-task

test-mcp:
	.ci/mcp-pythons $(GO) test -tags live -run '^TestPython' -count=1 -timeout 10m -v ./engine/mcp

test-openai:
	.ci/openai-clients $(GO) test -tags live -run '^TestOpenAI' -count=1 -timeout 10m -v ./cmd/remote-task

bench: build
	$(GO) run ./cmd/remote-task/internal/bench $(ARGS)

profile:
	dir=$$(mktemp -d) && trap 'rm -r "$$dir"' EXIT && \
	CGO_ENABLED=0 $(GO) build -trimpath -tags profile -ldflags "-X main.profilePath=$$dir/cpu.pgo" -o "$$dir/remote-task" ./cmd/remote-task && \
	$(GO) run ./cmd/remote-task/internal/bench -binary "$$dir/remote-task" -only throughput -rounds 1 && \
	cp "$$dir/cpu.pgo" $(PROFILE)

soak: soak-simulation soak-planted soak-power soak-server

soak-simulation: SEEDS ?= 100000
soak-simulation:
	$(GO) test ./cmd/remote-task/internal/simulation -run '^TestSimulation$$' -count=1 -timeout 0 -v -seeds $(SEEDS)

soak-planted:
	$(GO) test ./cmd/remote-task/internal/simulation -run '^TestPlantedBugs$$' -count=1 -timeout 30m -v -planted

soak-power:
	$(GO) test -tags soak -run '^TestPowerCuts' -count=1 -timeout 1h -v ./engine/replay $(SOAK_FLAGS)

soak-server:
	$(GO) test -tags soak -run '^TestSoak' -count=1 -timeout 2h -v ./cmd/remote-task $(SOAK_FLAGS)

# go test fuzzes one target at a time.
fuzz:
	@set -e; for package in $$(grep -rl --include='*_test.go' '^func Fuzz' . | xargs -n 1 dirname | sort -u); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\).*/\1/p' $$package/*_test.go); do \
			echo "$$package $$target"; \
			$(GO) test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $$package; \
		done; \
	done

lint: linter lint-console
	@files=$$("$$($(GO) env GOROOT)/bin/gofmt" -l .) && [ -z "$$files" ] || { echo "gofmt would change: $$files"; exit 1; }
	$(GO) vet -tags browser,live,profile,soak ./...
	bin/golangci-lint run

# Checks the types in the console's JSDoc.
lint-console: typescript
	$(TSC) -p http/internal/console/jsconfig.json

typescript:
	@[ "$$($(TSC) --version 2>/dev/null)" = "Version $(TYPESCRIPT_VERSION)" ] || { \
		command -v npm >/dev/null || { echo "Checking the console's types needs Node.js and npm."; exit 1; }; \
		echo "Installing TypeScript $(TYPESCRIPT_VERSION) into bin/"; \
		npm install --prefix bin/typescript --save-exact --ignore-scripts --no-audit --no-fund typescript@$(TYPESCRIPT_VERSION); }

linter:
	@[ "$$(bin/golangci-lint version --short 2>/dev/null)" = "$(LINT_VERSION)" ] || { \
		echo "Installing golangci-lint $(LINT_VERSION) into bin/"; \
		GOBIN="$(CURDIR)/bin" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION); }

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/remote-task "$(DESTDIR)$(PREFIX)/bin/remote-task"

clean:
	rm -rf bin
