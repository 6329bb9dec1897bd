PYTHON ?= python
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint install

demo: $(INSTALLED)
	$(BIN)/python scripts/train.py +experiment=glyphs

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable ".[parquet,test]"
	$(BIN)/python -m pip install --no-deps "qpth>=0.0.18,<0.1"  # for Python 3.13; see docs/install.md
	touch $@
