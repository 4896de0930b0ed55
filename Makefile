PYTHON ?= python3
DATA ?= ../shared/data
TRIPLES ?= runs/bench/triples.safetensors
BENCHMARKS ?= default_head head estimator audio audio_training command deploying taxonomy \
	taxonomy_files labels graph metrics pictures
BIN := .venv/bin

.PHONY: demo test docs test-lowest test-package bench

demo: .venv/.installed
	$(BIN)/python examples/d19t5.py

test: .venv/.installed-dev .venv/.tagger
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(MAKE) docs
	$(BIN)/pytest

docs: .venv/.installed-dev
	$(BIN)/sphinx-build --quiet --fail-on-warning docs build/docs

# The tests, with each dependency at the lowest version that pyproject.toml allows. Those
# versions call each other in deprecated ways.
test-lowest:
	$(PYTHON) -m venv --clear build/lowest
	grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | tr -d '"' | sed 's/>=/==/' > build/lowest/pins
	build/lowest/bin/python -m pip install --constraint build/lowest/pins -e ".[dev]"
	build/lowest/bin/pytest -W ignore::DeprecationWarning

test-package:
	PYTHON=$(PYTHON) .ci/package

bench: .venv/.installed-bench .venv/.tagger
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py $(DATA) || exit; done
	test -f $(TRIPLES) || $(BIN)/python examples/hypernymy.py --root $(DATA) \
		--out $(dir $(TRIPLES)) --tables 6
	$(BIN)/python benchmarks/terms.py $(TRIPLES) $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[$*]"
	touch $@ .venv/.installed

# spaCy's English model is not on PyPI. It comes from conda-forge, or else from spaCy's releases.
.venv/.tagger: | $(BIN)/python
ifneq ($(shell command -v micromamba),)
	micromamba create -y -p $(CURDIR)/.venv/tagger -c conda-forge --no-deps spacy-model-en_core_web_sm
	dirname "$$(find $(CURDIR)/.venv/tagger -type d -name en_core_web_sm | head -n 1)" \
		> "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/tagger.pth"
else
	$(BIN)/python -m spacy download en_core_web_sm || echo "The tests that need a tagger will skip."
endif
	touch $@
