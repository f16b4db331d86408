PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
SUDO := $(if $(filter 0,$(shell id -u)),,sudo --non-interactive)

.PHONY: quickstart test test-quick programs lint setup

quickstart: $(READY)
	$(BIN)/markovtune quickstart

test: $(READY) programs
	PATH="$$PATH:$(CURDIR)/.venv/llama.cpp/bin" $(BIN)/pytest

test-quick: $(READY)
	$(BIN)/pytest -m "not slow"

# The sandbox for generated code, a browser and a real model server. Tests that need a missing one are skipped, and say so.
programs: $(READY)
	@command -v bwrap >/dev/null || { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq bubblewrap; } \
		|| echo "Install bubblewrap to test the code graders."
	@command -v chromium >/dev/null \
		|| { $(SUDO) apt-get update -qq && $(SUDO) apt-get install -qq --no-install-recommends chromium; } \
		|| echo "Install Chromium to test the report's page."
	@command -v llama-server >/dev/null || test -x .venv/llama.cpp/bin/llama-server \
		|| micromamba create --quiet --yes --prefix $(CURDIR)/.venv/llama.cpp -c conda-forge 'llama.cpp=*=cpu*' \
		|| echo "Install llama.cpp, or micromamba, to test against a real server."

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
