PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.12
# One more than two cores have, since tests often wait.
PYTEST := $(BIN)/python -m pytest -n 3 --dist worksteal

# The tests start hundreds of Pythons, and each would compile the whole product anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-slow test-postgres test-real bench lint format requirements

run: .venv/servable
	$(BIN)/python manage.py serve $(ARGS)

install: .venv/installed

# As constraints, the pins choose versions and install nothing that serving does not need.
.venv/servable: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt --editable .
	touch $@

.venv/installed: .venv/servable
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt
	touch $@

test: install
	$(PYTEST) -m "not slow and not real_model" $(ARGS)

test-slow: install
	$(PYTEST) -m slow $(ARGS)

test-postgres: install
	$(BIN)/python -m tests.support.backends $(PYTEST) -m "postgres and database" $(ARGS)

bench: install
	$(BIN)/python -m tests.benchmarks $(ARGS)

test-real: install
	$(BIN)/python -m pytest -m real_model $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/djlint templates --check --lint --quiet
	$(BIOME) check --error-on-warnings

format: install
	$(BIN)/ruff format .
	$(BIN)/djlint templates --reformat --quiet --warn
	$(BIOME) format --write

requirements:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command "make requirements" pyproject.toml --output-file requirements.txt
