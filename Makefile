# uv finds or downloads the Python of .python-version. Where it is absent, it comes from PyPI.
UV := $(or $(shell command -v uv),build/uv/bin/uv)
# docs/data.md describes this folder. SIZE may be --smoke or --full.
DATA ?= data
BENCHMARKS ?= words few_examples encoders estimator scale heads terms audio
BIN := .venv/bin
# Without bytecode, importing PyTorch takes several times as long.
INSTALL := $(UV) pip install --compile-bytecode --python

.PHONY: demo test docs test-gensim test-package bench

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

test-gensim: build/gensim/.installed
	build/gensim/bin/pytest -m gensim

test-package: | $(UV)
	UV=$(abspath $(UV)) .ci/package

bench: .venv/.installed-bench
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py $(DATA) $(SIZE) || exit; done

# From outside the checkout, where .python-version does not hide the Python that pyenv has.
build/uv/bin/uv:
	cd / && python3 -m venv "$(CURDIR)/build/uv"
	build/uv/bin/python -m pip install --quiet uv

.venv/pyvenv.cfg: .python-version | $(UV)
	$(UV) venv --quiet --seed --clear .venv

.venv/.installed: pyproject.toml .venv/pyvenv.cfg
	$(INSTALL) .venv -e .
	touch $@

.venv/.installed-%: pyproject.toml .venv/pyvenv.cfg
	$(INSTALL) .venv -e ".[$*]"
	touch $@ .venv/.installed

build/gensim/.installed: pyproject.toml | $(UV)
	$(UV) venv --quiet --clear --python 3.13 build/gensim
	$(INSTALL) build/gensim -e ".[dev]"
	touch $@

# spaCy's English model is not on PyPI. It comes from conda-forge, or else from spaCy's releases.
.venv/.tagger: .venv/pyvenv.cfg
ifneq ($(shell command -v micromamba),)
	micromamba create -y -p $(CURDIR)/.venv/tagger -c conda-forge --no-deps spacy-model-en_core_web_sm
	dirname "$$(find $(CURDIR)/.venv/tagger -type d -name en_core_web_sm | head -n 1)" \
		> "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/tagger.pth"
else
	$(BIN)/python -m spacy download en_core_web_sm || echo "The tests that need a tagger will skip."
endif
	touch $@
