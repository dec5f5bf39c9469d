PYTHON ?= python3
PROFILE ?= quick
DATASET ?= auto
BIN := .venv/bin

.PHONY: run test lab

run: .venv/.installed
	$(BIN)/sentx run --profile $(PROFILE) --dataset $(DATASET)

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

lab: .venv/.installed-lab
	$(BIN)/jupyter lab notebooks

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed; name one with PYTHON=...")'
	@echo "Installing into .venv; the first time, this takes a few minutes."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	@touch $@
