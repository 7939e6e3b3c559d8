PYTHON ?= python$(shell cat .python-version)
# The SDK's oldest, which the generator of its stubs needs.
OLDEST_PYTHON ?= python3.10
# DATA names the folder of public data sets that docs/training.md describes.
DATA ?=
EXTRAS ?= train,test,lint

DEMO := .venv-demo/bin
DEV := .venv/bin
STUBS := .venv-stubs/bin
STUBS_OUT ?= client
# The contract with its comments, from which the gateway makes its OpenAPI document.
CONTRACT ?= server/bedside_server/gateway/contract.binpb

.PHONY: demo test lint stubs check-stubs bench starters constraints

demo: .venv-demo/installed
	@$(DEMO)/bedside demo

test: .venv/installed
	$(DEV)/pytest

lint: .venv/installed check-stubs
	$(DEV)/ruff check .
	$(DEV)/ruff format --check .
	$(DEV)/mypy
	$(DEV)/lint-imports
	$(DEV)/buf lint proto
	$(DEV)/buf format --diff --exit-code proto

stubs: .venv-stubs/installed .venv/installed
	$(DEV)/buf build proto --as-file-descriptor-set -o $(CONTRACT)
	$(STUBS)/python -m grpc_tools.protoc -Iproto --python_out=$(STUBS_OUT) --pyi_out=$(STUBS_OUT) \
		proto/bedside/v1/*.proto

check-stubs:
	rm -rf build/stubs && mkdir -p build/stubs
	$(MAKE) stubs STUBS_OUT=build/stubs CONTRACT=build/stubs/contract.binpb
	cmp build/stubs/contract.binpb $(CONTRACT)
	diff -r -x __init__.py -x __pycache__ build/stubs/bedside/v1 client/bedside/v1

bench: .venv/installed
	$(DEV)/python -m bench.serving $(if $(DATA),--data $(DATA))

starters: .venv/installed
	$(DEV)/python -m bedside_training.starters $(DATA) $(ONLY)

constraints: .venv/installed
	$(DEV)/pip list --format=freeze --exclude-editable --exclude pip | sed 's/+cpu$$//' > constraints.txt

.venv-demo/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-demo
	$(DEMO)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(DEV)/pip install --quiet -c constraints.txt -e '.[$(EXTRAS)]'
	touch $@

# An old generator, so that the stubs import on protobuf 4.21 and everything since.
.venv-stubs/installed:
	$(OLDEST_PYTHON) -m venv .venv-stubs
	$(STUBS)/pip install --quiet grpcio-tools==1.62.3
	touch $@
