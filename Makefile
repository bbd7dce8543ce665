# Go and make are all that this needs. `make help` lists the targets.

# Any other compiler setting would build all of Kubernetes a second time, so
# building, testing and linting share this one.
export CGO_ENABLED := 0

# Kubernetes' programs report the version that the linker gives them. Leaving
# out the debugger's tables halves the time to link.
KUBE_VERSION = $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' go.mod)
LDFLAGS ?= -s -w $(foreach pkg,component-base client-go/pkg,-X k8s.io/$(pkg)/version.gitVersion=$(KUBE_VERSION))

COMMANDS ?= $(notdir $(wildcard cmd/*))
PACKAGES = $(addprefix ./cmd/,$(COMMANDS))

.DEFAULT_GOAL := help
.PHONY: help build test demo sandbox bench generate verify lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build each cmd/X as bin/X
	@hack/build.sh -ldflags '$(LDFLAGS)' -- $(PACKAGES)

demo: build ## Place a disaggregated inference workload on a throwaway cluster
	@bin/sandbox demo

sandbox: build ## Run a local cluster in .sandbox until Ctrl-C (flags: ARGS='--nodes 64')
	@bin/sandbox $(ARGS)

# The end-to-end tests depend on binaries that Go's test cache cannot see, hence
# -count=1. They mostly wait, so more run at once than there are cores.
test: build ## Run the unit and end-to-end tests (flags: ARGS='-run Gang -v')
	go test -vet=off -ldflags '-s -w' -count=1 -parallel 8 -timeout 20m ./... $(ARGS)

bench: build ## Race Coppice against Kubernetes' native gang scheduling (flags: ARGS=--help)
	@go run ./test/bench $(ARGS)

generate: ## Regenerate the CRDs, deep copies and clients
	hack/generate.sh

verify: ## Check that generated files and go.mod are current
	hack/verify.sh

lint: bin/tools/golangci-lint ## Run go vet and golangci-lint
	go vet ./...
	bin/tools/golangci-lint run ./...

bin/tools/golangci-lint: tools/go.mod tools/go.sum
	go build -C tools -o ../$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@touch $@
