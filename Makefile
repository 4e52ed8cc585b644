PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test test-postgres test-real bench lint requirements

run: install
	$(BIN)/python manage.py serve $(ARGS)

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

test: install
	$(BIN)/python -m pytest -n 3 --dist loadfile $(ARGS)

test-postgres: install
	$(BIN)/python -m tests.support.backends $(MAKE) test

bench: install
	$(BIN)/python -m tests.benchmarks $(ARGS)

test-real: install
	$(BIN)/python -m pytest -m real_model $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

requirements:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-annotate \
		--custom-compile-command "make requirements" pyproject.toml --output-file requirements.txt
