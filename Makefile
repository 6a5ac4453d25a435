# Each target makes the environment that it needs, in $(VENV).
PYTHON ?= python3
VENV ?= .venv
PINS ?=
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo test smoke lint docs bench experiments

demo: $(VENV)/has-core
	$(BIN)/jaxteach demo

test: $(VENV)/has-test
	$(PYTEST)

smoke: $(VENV)/has-test $(VENV)/has-bench
	$(PYTEST) -m smoke

lint: $(VENV)/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/has-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs

bench: $(VENV)/has-bench
	$(BIN)/python -m bench.run $(if $(AGAINST),against --against $(AGAINST))

experiments: $(VENV)/has-core
	for script in experiments/[a-z]*.py; do $(BIN)/python $$script || exit; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) --editable '.$(if $(filter core,$*),,[$*])'
	touch $@
