# Every target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
METADATA := settings.ini setup.py pyproject.toml

# The tests start hundreds of processes, which would each compile the package afresh.
unexport PYTHONDONTWRITEBYTECODE
# Each core already has a worker, and idle BLAS threads spin.
test docs: export OMP_NUM_THREADS := 1

.PHONY: demo lab test check export bench docs

demo: .venv/run
	$(BIN)/taskprog demo

lab: .venv/run
	$(BIN)/taskprog lab

# pytest goes first, since it leaves the compiled kernels cached for the notebooks.
test: .venv/dev
	$(BIN)/pytest -n 2 -m "not browser and not isolated"
	$(BIN)/pytest -m "browser and not isolated"
	sh tests/isolated $(BIN)/pytest -m isolated
	$(BIN)/nbdev-test --n-workers 2

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

export: .venv/dev
	$(BIN)/nbdev-export
	$(BIN)/nbdev-clean

docs: .venv/dev
	bash .ci/tools/quarto
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python docs/site/build.py

bench: .venv/dev
	$(BIN)/python -m pip install --quiet -e ".[bench]"
	for name in tracker learn dtw arm reading shift live_views intent_speed intent_accuracy; do \
		echo "== $$name"; $(BIN)/python benchmarks/$$name.py || exit; done

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/run: .venv/pyvenv.cfg $(METADATA)
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/dev: .venv/pyvenv.cfg $(METADATA)
	$(BIN)/python -m pip install --quiet -e ".[dev,mocap]"
	touch $@ .venv/run
