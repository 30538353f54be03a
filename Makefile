PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench bench-retrieval bench-caching notebooks

demo: .venv/all
	$(BIN)/python examples/demo.py $(if $(BOOK),"$$BOOK")

test: .venv/dev
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python benchmarks/speed.py

bench-retrieval: .venv/bench
	$(BIN)/python benchmarks/retrieval.py
	$(BIN)/python benchmarks/paraphrases.py

bench-caching: .venv/dev
	$(BIN)/python benchmarks/caching.py

notebooks: .venv/dev
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

# Each of these files records that the extra of its name is installed.
.venv/all .venv/dev .venv/bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(@F)]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
