PYTHON ?= python3
BIN := .venv/bin

.PHONY: app test lint results studies speed

app: .venv/installed
	$(BIN)/leaflens app

test: .venv/installed-test
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

results: .venv/installed
	$(BIN)/python -m core_models.publishing answers
	$(BIN)/python -m core_models.publishing trials
	$(BIN)/python -m core_models.publishing timings

studies: .venv/installed
	$(BIN)/python -m core_models.publishing studies

speed: .venv/installed-test
	peer=$$(mktemp -d) && trap 'rm -r $$peer' EXIT && $(BIN)/pip install -q --no-deps --target $$peer ultralytics \
		&& PYTHONPATH=$$peer $(BIN)/pytest -s tests/speed.py
	$(BIN)/python -m core_models.publishing tables

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

.venv/installed-test: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e '.[test]'
	touch $@ .venv/installed
