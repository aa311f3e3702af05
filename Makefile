PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test test-in-process test-end-to-end soak coverage lint format script compat agents browsers bench screenshots

run: .venv/installed
	@$(BIN)/signoff serve $(ARGS)

# Playwright's event loop and the in-process gateway's cannot share a process, so there are two runs, side by side.
test: lint
	$(BIN)/python -m tests.support.programs
	$(BIN)/python -m compileall -q backend frontend
	$(MAKE) --no-print-directory -j 2 test-in-process test-end-to-end

test-in-process:
	$(BIN)/pytest -q -n 3 tests

test-end-to-end:
	$(BIN)/pytest -q -n 2 e2e

# The long forms of the evidence, with a new seed. The last line needs Linux.
SOAK_SEED ?= $(shell date +%s)
soak: .venv/installed-dev
	$(BIN)/python -m tests.support.programs
	SOAK_SEED=$(SOAK_SEED) $(BIN)/pytest -q -n 2 --timeout 3600 tests/approvals/test_model.py tests/gateway/test_fuzz.py tests/test_properties.py tests/effects/test_against_bash.py
	SOAK_SEED=$(SOAK_SEED) $(BIN)/pytest -q -s --timeout 3600 e2e/test_kills.py e2e/test_endurance.py
	SOAK_SEED=$(SOAK_SEED) $(BIN)/pytest -q -s --timeout 3600 e2e/test_random_user.py
	unshare --map-root-user --mount $(BIN)/pytest -q e2e/check_disks.py

# Lines and branches that no test runs, subprocesses included.
coverage: .venv/installed-dev
	$(BIN)/python -m tests.support.programs
	$(BIN)/coverage erase
	-$(BIN)/coverage run -m pytest -q -n 2 tests
	-$(BIN)/coverage run -m pytest -q -n 2 e2e
	$(BIN)/coverage combine -q
	$(BIN)/coverage report

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.support.bundle check

format: .venv/installed-dev
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .

# Bundles static/signoff_static/script into public/signoff.js, which is committed.
script: .venv/installed-dev
	$(BIN)/python -m tests.support.bundle build

# OpenClaw's own CLI, client library and schema against this gateway. Needs Node.js 24.
compat: .venv/installed-dev
	npm install --silent --ignore-scripts --no-package-lock --prefix e2e/compat
	$(BIN)/pytest -q e2e/compat/check_openclaw.py

# The hooks in the real Claude Code, Codex and Gemini CLI, against a mock model. Needs Node.js 24 and tmux.
# With RECORD=1, the events that `make test` replays are recorded again.
agents: .venv/installed-dev
	npm install --silent --no-package-lock --prefix e2e/agents
	$(BIN)/python -m tests.support.programs
	$(BIN)/pytest -q -n 2 e2e/agents/check_hosts.py e2e/agents/check_story.py

# The pages in WebKit and Firefox, through WebDriver. Needs Linux. Screenshots go to browser-screenshots.
browsers: .venv/installed-dev
	$(BIN)/python -m e2e.browsers.programs
	$(BIN)/pytest -q -s e2e/browsers/check_pages.py

bench: .venv/installed-dev
	$(BIN)/python -m tests.support.programs
	$(BIN)/python -m compileall -q backend frontend
	$(BIN)/python -m e2e.bench $(ARGS)

screenshots: .venv/installed-dev
	$(BIN)/python -m e2e.screenshots

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Signoff into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[all,dev]'
	@touch $@ .venv/installed
