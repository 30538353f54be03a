PYTHON ?= python3
BIN := .venv/bin
# uv installs several times faster. Without it, or with `make UV=`, pip does.
UV ?= $(shell uv --version >/dev/null 2>&1 && echo uv)
ADAPTER_TESTS := applications conversations copies hybrid interruptions langchain_agent \
	langchain_prompt later_steps llamaindex llamaindex_agents scene_function secrets vectors withholding
# Nothing is compiled at install, so without its cache every process would compile its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lab test test-tutorials test-lowest lint bench bench-retrieval bench-caching bench-long-chats bench-journal notebooks reference

demo: .venv/all
	$(BIN)/python examples/demo.py $(if $(BOOK),"$$BOOK")

lab: .venv/lab .venv/graph
	$(BIN)/jupyter lab --ServerApp.root_dir=. --LabApp.default_url=/lab/tree/notebooks

test: .venv/dev
	$(BIN)/pytest -n auto --dist worksteal

# They need PyTorch, so they have an environment of their own. pip finds a CPU build where uv may not.
test-tutorials: .venv/dev
	$(BIN)/uv venv --quiet --allow-existing --seed --python $(BIN)/python .venv/local
	.venv/local/bin/python -m pip install --quiet --no-compile torch==2.13.0
	$(BIN)/uv pip install --quiet --python .venv/local --editable ".[all,local,notebook,test]"
	.venv/local/bin/pytest tests/project/test_docs.py -k "examples and tutorials"

# The adapters' tests again, on the oldest versions that pyproject.toml allows. Only uv picks those.
test-lowest: .venv/dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[all,test]"
	.venv/lowest/bin/pytest -n 2 $(ADAPTER_TESTS:%=tests/adapter/test_%.py) tests/journal/test_learning.py

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/dev
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/loading.py

bench-retrieval: .venv/bench
	$(BIN)/python benchmarks/retrieval.py
	$(BIN)/python benchmarks/languages.py
	$(BIN)/python benchmarks/paraphrases.py

bench-caching: .venv/dev
	$(BIN)/python benchmarks/caching.py

bench-long-chats: .venv/bench
	$(BIN)/python benchmarks/long_chats.py

bench-journal: .venv/bench
	$(BIN)/python benchmarks/journal.py
	$(BIN)/python benchmarks/real_learner.py

notebooks: .venv/dev
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

reference: .venv/dev
	$(BIN)/python tests/reference.py

# Each of these files records that what it needs is installed: by default, the extra of its name.
WANTED = ".[$(@F)]"
.venv/lab: WANTED = ".[all,notebook]" fastembed pandas
# Not every system can install this one, and the notebooks run without it.
.IGNORE: .venv/graph
.venv/all .venv/lab .venv/graph .venv/dev .venv/bench: pyproject.toml | $(BIN)/python
ifeq ($(UV),)
	$(BIN)/python -m ensurepip >/dev/null
	$(BIN)/python -m pip install --no-compile --editable $(WANTED)
else
	$(UV) pip install --python $(BIN)/python --editable $(WANTED)
endif
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(if $(UV),--without-pip) .venv
