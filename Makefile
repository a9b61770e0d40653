PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint gpu-check

run: .venv/installed
	@exec $(BIN)/gobot run $(ARGS)

test: .venv/installed
	$(BIN)/pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs nothing, so that it works offline: it uses .venv if there is one, and else $(PYTHON) as it is.
gpu-check:
	PYTHONPATH=$(CURDIR) $(or $(wildcard $(BIN)/python),$(PYTHON)) -m gobot bench device --set engine.device=cuda $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
