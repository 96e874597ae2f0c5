PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)
NODE_BIN := .programs/node/node_modules/.bin
JS_FILES = $(wildcard exporter-js/src/*.ts exporter-js/*.mjs tests/integration/node/*.mjs benchmarks/*.mjs toolpin/views/pages/*.js)

.PHONY: demo test test-integration programs lint lint-js install dev pins

demo: install
	$(BIN)/toolpin demo --report toolpin-demo.html

test: dev
	$(PYTEST) -m "not integration" --ignore tests/integration

test-integration: dev
	$(PYTEST) -m integration

# What apt does not have, at pinned versions, under .programs/.
programs: dev
	for script in $(wildcard .ci/programs/*.sh); do bash $$script || exit; done

lint: dev lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

lint-js:
	bash .ci/programs/node.sh
	$(NODE_BIN)/tsc --project exporter-js --noEmit
	$(NODE_BIN)/eslint --config exporter-js/eslint.config.mjs $(JS_FILES)
	$(NODE_BIN)/prettier --print-width 120 --check $(JS_FILES)

install: .venv/installed
dev: .venv/installed-dev

pins: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml exporter/pyproject.toml --extra spark --group dev \
		--universal --python-version 3.11 --no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv==0.13.15

.venv/installed: pyproject.toml exporter/pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable . --editable exporter
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[spark]' --group dev
	touch $@
