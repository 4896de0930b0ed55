PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/.installed
	$(BIN)/python examples/d19t5.py

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/.installed
	$(BIN)/python benchmarks/head.py
	$(BIN)/python benchmarks/graph.py
	$(BIN)/python benchmarks/metrics.py
	$(BIN)/python benchmarks/audio.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@ .venv/.installed
