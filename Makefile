PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PEERS := .venv/.peers
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-unit test-slow test-slurm bench bench-quick bench-scale setup bytecode lint format

demo: $(READY)
	@$(BIN)/dpsize run $(ARGS)

test: bytecode
	$(PYTEST) -m "not slow" $(ARGS)

test-unit: bytecode
	$(PYTEST) tests/unit $(ARGS)

test-slow: bytecode
	$(PYTEST) -m slow $(ARGS)

test-slurm: bytecode
	$(BIN)/pytest tests/workflow/check_slurm.py $(ARGS)

bench: $(PEERS)
	$(BIN)/python benchmarks/run.py $(ARGS)

bench-quick: $(PEERS)
	$(BIN)/python benchmarks/run.py --quick $(ARGS)

bench-scale: $(READY)
	$(BIN)/python benchmarks/scale.py $(ARGS)

setup: $(READY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/snakefmt Snakefile rules

# The tests start the library hundreds of times, and some environments keep Python from saving its bytecode.
bytecode: $(READY)
	@$(BIN)/python -m compileall -q dpsize_lib

$(PEERS): $(READY)
	@$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable '.[peers]'
	@touch $@

$(READY): pyproject.toml envs/constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("dpsize needs Python 3.11 or newer: make PYTHON=python3.11")'
	@echo "Installing dpsize into .venv, which takes a few minutes."
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --index-url $(TORCH_INDEX) torch)
	@$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
	@touch $@
