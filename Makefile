PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

# Quarto and npm come from conda-forge. If you have both already, pass TOOLS= to make.
TOOLS ?= .tools/conda
WITH_TOOLS := $(if $(TOOLS),micromamba run -p $(abspath $(TOOLS)))
# Tests and notebooks run two at a time, so each gets one thread.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lab notebooks export readme docs lint test-site test-wheel bench

demo: .venv/.package
	$(BIN)/python tools/demo.py build/demo.png

test: .venv/.dev
	$(ONE_THREAD) $(BIN)/pytest -q -n 2 --dist worksteal $(PYTEST_ARGS)

lab: .venv/.dev
	$(BIN)/jupyter lab nbs

export: .venv/.dev
	$(BIN)/nbdev_export

notebooks: export
	$(ONE_THREAD) $(BIN)/python -m tools.execute $(ONLY)
	$(BIN)/nbdev_clean

readme: .venv/.dev $(TOOLS)
	rm -rf _proc index_files
	$(WITH_TOOLS) $(BIN)/nbdev_readme

docs: .venv/.dev $(TOOLS) .tools/node_modules/katex
	$(ONE_THREAD) $(BIN)/python -m tools.site build/site
	cp -R .tools/node_modules/katex/dist build/site/katex
	$(WITH_TOOLS) quarto render build/site
	rm -rf _docs && mv build/site/_docs _docs
	@echo "To read it: python3 -m http.server --bind 127.0.0.1 --directory _docs"

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

test-site: .venv/.dev
	$(BIN)/pytest -q tests/browser

test-wheel: .venv/.dev
	bash tools/test_wheel.sh

bench: .venv/.bench
	$(BIN)/python -m benchmarks.$(or $(NAME),speed) $(ARGS)

.venv/.package: settings.ini
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: .venv/.package
	$(BIN)/pip install -q -e ".[dev]"
	@# Pages import the scripts in benchmarks/, which are not part of the package.
	echo "$(CURDIR)" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/checkout.pth"
	touch $@

.venv/.bench: .venv/.dev
	$(BIN)/pip install -q -e ".[bench]"
	touch $@

.tools/conda:
	@command -v micromamba >/dev/null || { echo "This needs Quarto and npm. Install micromamba and make fetches them, or install them yourself and pass TOOLS= to make."; exit 1; }
	micromamba create -y -q -p $(abspath $@) -c conda-forge quarto=1.9.38 nodejs actionlint

.tools/node_modules/katex: | $(TOOLS)
	$(WITH_TOOLS) npm install --silent --no-save --prefix .tools katex@0.16.22
