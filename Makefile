PYTHON ?= python
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test test-slow lint docs install

demo: $(INSTALLED)
	$(BIN)/python scripts/train.py +experiment=glyphs

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -m "not slow" -n 2 --dist loadfile

test-slow: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -m slow -n 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[docs,export,open-clip,parquet,test]"
	$(BIN)/python -m pip install --no-deps "qpth>=0.0.18,<0.1"  # for Python 3.13; see docs/index.md
	touch $@
