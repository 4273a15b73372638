PYTHON ?= python3
NEWER_PYTHON ?= python3.12
BIN := .venv/bin

.PHONY: install demo test lint test-arviz test-lowest

install: .venv/installed

demo: install
	$(BIN)/mgpvol demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ArviZ 1.x needs Python 3.12. The adapter's tests need nothing else, so this environment is small.
test-arviz:
	$(NEWER_PYTHON) -m venv .venv/arviz
	.venv/arviz/bin/pip install -q 'arviz==1.3.0' h5netcdf h5py matplotlib pytest
	.venv/arviz/bin/python -m pytest -q --noconftest tests/diagnostics/test_trace.py

# Each dependency at the lowest version that pyproject.toml allows. torch stays as pinned, since another is gigabytes.
test-lowest:
	$(PYTHON) -m venv --clear .venv/lowest
	sed -nE '/"torch/d; s/^    "([A-Za-z0-9_-]+)[^>]*>=([0-9.]+).*/\1==\2/p' pyproject.toml > .venv/lowest/versions.txt
	grep '^torch==' constraints.txt >> .venv/lowest/versions.txt
	.venv/lowest/bin/pip install -q -c .venv/lowest/versions.txt -e '.[dev]'
	OMP_NUM_THREADS=1 .venv/lowest/bin/pytest -q $(PYTEST_ARGS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
