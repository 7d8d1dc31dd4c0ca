# Each target makes or refreshes .venv as needed. Only Python 3.11 to 3.13 has to be installed.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench soak lint schemas

demo: .venv/has-core
	@$(BIN)/faust-sketch demo $(ARGS)

test: .venv/has-test
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile $(ARGS)

bench: .venv/has-bench .venv-peers/has-peers
	$(BIN)/python -m benchmarks $(ARGS)

.venv-peers/has-peers: benchmarks/peers/requirements.txt
	@echo "Installing into .venv-peers"
	@$(PYTHON) -m venv .venv-peers
	@.venv-peers/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

soak: .venv/has-test
	$(BIN)/python -m tests.soak $(ARGS)

schemas: .venv/has-core
	$(BIN)/python -m faust_sketch.schemas.outputs docs/schemas

# mypy reads the optional libraries, which come with the tests.
lint: .venv/has-lint .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Named for pip, which comes last: an attempt that failed half way is made again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Python 3.11 or newer is needed; name one, as in: make PYTHON=python3.13 demo")'
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/pip
	@echo "Installing into .venv"
	@$(BIN)/pip install --quiet --disable-pip-version-check --editable '.$(subst [core],,[$*])'
	@touch $@
