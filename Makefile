# Each target sets up .venv first, and rebuilds the kernels whose sources have changed.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# In an isolated build Cython's own .pxd files are new every time, so every kernel would be stale.
PIP_EDITABLE := $(PIP) --no-build-isolation --editable
PRINT_REQUIREMENTS := $(BIN)/python -c 'import sys, tomllib; _, table, key = sys.argv; \
	print(*tomllib.load(open("pyproject.toml", "rb"))[table][key], sep="\n")'
SOURCES := pyproject.toml setup.py $(wildcard ime_ext/*/*.pyx ime_ext/*/*.pxd ime_ext/*/*.h)
export PATH := $(CURDIR)/$(BIN):$(PATH)
ifeq ($(shell uname -s),Darwin)
# By default python.org's Python compiles every extension for both of the Mac's architectures.
export ARCHFLAGS ?= -arch $(shell uname -m)
endif

.PHONY: run install test oracles lint clean

run: install
	@$(BIN)/ime

install: .venv/installed

# There is a test process per core, so more threads in each would only compete.
test: .venv/developing
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile -rsfE

oracles: .venv/oracles

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint ime_ext
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv build *.egg-info ime_ext/*/*.so

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The dependencies are installed here, since one that has no wheel does need an isolated build.
.venv/requirements: pyproject.toml | $(BIN)/python
	@echo "Installing, and compiling the kernels. This takes a few minutes."
	@$(PRINT_REQUIREMENTS) build-system requires | $(PIP) --no-compile --requirement /dev/stdin
	@$(PRINT_REQUIREMENTS) project dependencies | $(PIP) --requirement /dev/stdin
	@touch $@

.venv/installed: $(SOURCES) .venv/requirements
	$(PIP_EDITABLE) .
	@$(BIN)/python -m compileall -q -j0 ime ime_ext
	@touch $@

# Most modules of these libraries are never imported, so they are compiled to bytecode on demand.
.venv/developing: $(SOURCES) .venv/requirements
	$(PIP_EDITABLE) '.[train,test,lint]' --no-compile
	@$(BIN)/python -m compileall -q -j0 ime ime_ext
	@touch $@ .venv/installed

.venv/oracles: tests/install_oracles.sh | .venv/developing
	PYTHON=$(BIN)/python tests/install_oracles.sh
	@touch $@
