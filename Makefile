PYTHON ?= python3
BIN := .venv/bin
FLOORS ?= .floors
CHECK_PYTHON := import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Neatwork needs Python 3.11 to 3.14, \
and $(PYTHON) is " + sys.version.split()[0] + ". Name another one: make demo PYTHON=python3.13")

.PHONY: install demo test lint lock floors

install: .venv/installed

.venv/installed: pyproject.toml requirements-dev.txt
	@$(PYTHON) -c '$(CHECK_PYTHON)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m ensurepip --default-pip >/dev/null
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --compile-bytecode -r requirements-dev.txt -e .
	touch $@

demo: install
	$(BIN)/python examples/demo.py

# The tests start hundreds of processes, which may be forbidden to keep bytecode.
test: install
	$(BIN)/python -m compileall -q neatwork app workers migrations
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# TensorFlow asks for another h5py on each Python, which one lock cannot hold. Its own range is narrow.
lock: install
	$(BIN)/uv pip compile --quiet --system-certs pyproject.toml --extra s3 --extra dev --universal \
		--python-version 3.11 --no-emit-package h5py --no-header --no-annotate -o requirements-dev.txt

# The lowest versions that pyproject.toml allows must read every kind of data, run jobs and serve the CLI.
floors: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/uv pip install --quiet --system-certs --python $(FLOORS) --compile-bytecode \
		--resolution lowest-direct -r pyproject.toml --extra s3
	$(BIN)/uv pip install --quiet --system-certs --python $(FLOORS) --no-deps -e .
	$(BIN)/uv pip install --quiet --system-certs --python $(FLOORS) pytest pytest-timeout hypothesis onnxruntime
	$(FLOORS)/bin/python -m pytest $(or $(ARGS),tests/released tests/app/cli tests/app/kinds tests/app/api \
		tests/e2e/test_embedded_run.py tests/client/test_estimators.py)
