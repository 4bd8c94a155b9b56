# Each target sets up what it needs in .venv. PYTHON must be 3.14 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs networks

demo: .venv/.installed
	$(BIN)/lvsgls

test: .venv/.installed-test lint
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The API reference, in build/api/lvsgls.html.
docs: .venv/.installed-test
	$(BIN)/python docs/api.py

# After this, `make test` also runs the tests that need a network.
networks: .venv/.installed-networks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

.venv/.installed-networks: .venv/.installed-test
	$(BIN)/pip install --quiet --editable '.[networks]'
	touch $@
