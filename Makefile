PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# Tests that need more than Python, or more time.
REST := slow or browser or node or cluster

.PHONY: serve test test-rest lint lock

serve: .venv/.installed
	$(BIN)/colonnade serve --demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m 'not ($(REST))'

test-rest: .venv/.installed-dev
	$(BIN)/pytest -m '$(REST)'

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Pins every dependency, for all platforms. Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed
