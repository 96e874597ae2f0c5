PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: demo test lint install dev pins

demo: install
	$(BIN)/toolpin demo --report toolpin-demo.html

test: dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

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
