PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint test-arviz

install: .venv/installed

demo: install
	$(BIN)/mgpvol demo

test: install
	$(BIN)/pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
