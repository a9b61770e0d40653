PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint systemd-test gpu-check gpu-train

run: .venv/installed
	@exec $(BIN)/gobot run $(ARGS)

# Many tests wait on clocks and sockets, so three at a time keep two cores busy.
# They start hundreds of processes, each of which would compile the source again under PYTHONDONTWRITEBYTECODE.
test: .venv/installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs root, so CI leaves it out. It upgrades from the commit RELEASED, and goes back to it.
RELEASED ?= d35c6b7

systemd-test: .venv/installed-dev
	RELEASED=$(RELEASED) $(BIN)/pytest --confcutdir tests/systemd --exitfirst --verbose tests/systemd/walkthrough.py $(ARGS)

# These two install nothing, so that they work offline: they use .venv if there is one, and else $(PYTHON) as it is.
OFFLINE := PYTHONPATH=$(CURDIR) $(or $(wildcard $(BIN)/python),$(PYTHON)) -m gobot

gpu-check:
	$(OFFLINE) bench device --set engine.device=cuda $(ARGS)

# One run, which ends within MINUTES. docs/training.md has the rest.
MINUTES ?= 8
WORK ?= build/gpu-train

gpu-train:
	$(if $(and $(GAMES),$(TEACHER)),,$(error name the games and the teacher: make gpu-train GAMES=ARCHIVE TEACHER=NETWORK))
	$(OFFLINE) train timed $(GAMES) --teacher $(TEACHER) --output $(WORK)/network.safetensors --device cuda \
	    --duration $(MINUTES)m $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	PYTHON=$(PYTHON) ./install.sh .venv --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev,ray]'
	touch $@
