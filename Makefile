# Needs Python 3.11 or later, git and make. All else goes into .venv and the development cache.
export PYTHON ?= python3
export BATON_DEV_CACHE ?= $(HOME)/.cache/baton-dev
export PATH := $(CURDIR)/.venv/bin:$(BATON_DEV_CACHE)/links:$(PATH)

BIN := .venv/bin
INSTALL := scripts/uv pip install --quiet --python .venv --constraints constraints.txt
PARTS := $(BIN)/python -m tests.support.parts
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal
LUA = $(shell git ls-files --cached --others --exclude-standard '*.lua')
VSCODE := editors/vscode

.PHONY: demo test test-windows test-portable quick lint lint-workflows lint-python lint-lua lint-vscode unit-nvim unit-vscode vsix bench parts node constraints

demo: .venv/.product
	@command -v rg >/dev/null || { $(INSTALL) py-rattler && $(PARTS) rg; }
	@$(BIN)/baton demo

test: parts lint unit-nvim unit-vscode
	$(PYTEST) --ignore tests/vscode
	$(BIN)/pytest tests/vscode  # alone: the browser and the editor need both cores

test-windows: .venv/.development
	$(BIN)/python -m tests.windows --wine

test-portable: .venv/.development
	$(PARTS) rg
	$(BIN)/python -m tests.windows

quick: .venv/.development unit-nvim unit-vscode
	$(PYTEST) -m 'not real'

lint: lint-workflows lint-python lint-lua lint-vscode

lint-workflows: .venv/.development
	$(PARTS) actionlint
	$(BATON_DEV_CACHE)/links/actionlint

lint-python: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	for system in linux darwin win32; do \
	    $(BIN)/mypy --platform $$system --cache-dir .mypy_cache/$$system || exit; \
	done

lint-lua: .venv/.development
	$(PARTS) stylua selene
	@echo 'stylua --check; selene'
	@cd editors/nvim && stylua --check --config-path stylua.toml $(abspath $(LUA)) && selene $(abspath $(LUA))

lint-vscode: $(VSCODE)/node_modules/.package-lock.json
	cd $(VSCODE) && npm run check

unit-nvim: .venv/.development
	$(PARTS) nvim
	nvim --clean -l tests/nvim/unit/run.lua

unit-vscode: $(VSCODE)/node_modules/.package-lock.json
	cd $(VSCODE) && npm test

vsix: $(VSCODE)/node_modules/.package-lock.json
	cd $(VSCODE) && npm run package

bench: .venv/.development
	$(BIN)/python -m bench

parts: .venv/.development
	$(PARTS)

node: .venv/.development
	$(PARTS) node npm npx

# Moves every pinned version to the newest that pyproject.toml allows.
constraints:
	scripts/uv pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras --group dev \
	    --no-header --no-annotate pyproject.toml --output-file constraints.txt

$(BIN)/python:
	scripts/uv venv --quiet --python $(PYTHON) .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo 'Installing Baton into .venv'
	@$(INSTALL) --editable .
	@touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable . --all-extras --requirements pyproject.toml --group dev
	@touch $@ .venv/.product

$(VSCODE)/node_modules/.package-lock.json: $(VSCODE)/package-lock.json | node
	cd $(VSCODE) && npm ci --no-audit --no-fund
