# Needs only Python 3.11 or later, and make. Pass more to Snakemake with ARGS="...".
PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
SNAKEMAKE := $(BIN)/snakemake $(ARGS) --cores $(CORES)

.PHONY: reproduce resume cases test test-slurm test-wheel lint bench generated lock clean

reproduce: .venv/installed
	$(SNAKEMAKE)

# After a kill. Only when no other run is using this folder.
resume: .venv/installed
	$(SNAKEMAKE) --unlock
	$(SNAKEMAKE) --rerun-incomplete

cases: .venv/installed
	$(SNAKEMAKE) -- cases

test: .venv/installed
	$(BIN)/pytest --numprocesses 2

test-slurm: .venv/installed
	$(INSTALL) --constraint requirements.lock --editable '.[slurm]'
	tests/slurm/private-cluster.sh $(BIN)/pytest -m slurm tests/slurm

test-wheel: .venv/installed
	$(BIN)/pytest -m wheel tests/wheel

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: .venv/installed
	$(INSTALL) --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

generated: .venv/installed
	$(BIN)/python -m depbayes.studies.config.reference

lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --quiet --extra notebooks --extra cases --group dev \
		--universal --python-version 3.11 --no-header --no-annotate --output-file requirements.lock

clean:
	rm -rf results logs .snakemake

.venv/installed: requirements.lock pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $$(grep '^uv==' requirements.lock)
	$(INSTALL) --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q src
	touch $@
