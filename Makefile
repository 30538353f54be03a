PYTHON ?= python3
BIN := .venv/bin
# uv installs several times faster. Without it, or with `make UV=`, pip does.
UV ?= $(shell uv --version >/dev/null 2>&1 && echo uv)

.PHONY: demo lab test lint bench bench-retrieval bench-caching notebooks reference

demo: .venv/all
	$(BIN)/python examples/demo.py $(if $(BOOK),"$$BOOK")

lab: .venv/lab
	$(BIN)/jupyter lab --ServerApp.root_dir=. notebooks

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

reference: .venv/dev
	$(BIN)/python tests/reference.py

# Each of these files records that what it needs is installed: by default, the extra of its name.
WANTED = ".[$(@F)]"
.venv/lab: WANTED = ".[all,notebook]" fastembed langchain-qdrant pandas
.venv/all .venv/lab .venv/dev .venv/bench: pyproject.toml | $(BIN)/python
ifeq ($(UV),)
	$(BIN)/python -m ensurepip >/dev/null
	$(BIN)/python -m pip install --no-compile --editable $(WANTED)
else
	$(UV) pip install --python $(BIN)/python --editable $(WANTED)
endif
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(if $(UV),--without-pip) .venv
