# Needs only Python 3.11 or later with venv, and make. Pass more to Snakemake with ARGS="...".
PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python
REPRODUCE := $(BIN)/depbayes reproduce --brief .
OPTIONS := --cores $(CORES) $(ARGS)

.PHONY: reproduce resume cases test test-slurm test-wheel test-latex test-lowest lint bench generated images lock clean

reproduce: .venv/installed
	@$(REPRODUCE) $(OPTIONS)

# After a kill. Only when no other run is using this folder.
resume: .venv/installed
	@$(REPRODUCE) --resume $(OPTIONS)

cases: .venv/installed
	@$(REPRODUCE) cases $(OPTIONS)

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

# In an environment of its own: with the plugin, every Snakemake call would look for a cluster.
test-slurm: .venv/installed
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/slurm
	$(INSTALL) .venv/slurm --constraint requirements.lock --editable '.[slurm]' pytest
	tests/slurm/private-cluster.sh .venv/slurm/bin/pytest -m slurm tests/slurm

test-wheel: .venv/installed
	$(BIN)/pytest -m wheel tests/wheel

# Needs the TeX packages in .ci/run. With DEPBAYES_REPORTS set to a run's reports/, its tables are compiled too.
test-latex: .venv/installed
	$(BIN)/pytest -m latex

# The oldest versions that pyproject.toml allows. The tools come second, and may move none of them.
test-lowest: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(INSTALL) .venv/lowest --resolution lowest-direct --editable '.[notebooks,cases,gis]'
	$(BIN)/uv pip freeze --quiet --exclude-editable --python .venv/lowest | \
		$(INSTALL) .venv/lowest --constraint - --group dev
	OMP_NUM_THREADS=1 .venv/lowest/bin/pytest --numprocesses 2

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: .venv/installed
	$(INSTALL) .venv --constraint requirements.lock --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ARGS)

generated: .venv/installed
	$(BIN)/python -m depbayes.publish.reference

images: reproduce
	cp reports/figures/regression_mse.png reports/figures/sgts_maps.lattice.estimated.png docs/images

lock: .venv/installed
	$(BIN)/uv pip compile pyproject.toml --quiet --extra notebooks --extra cases --extra gis --group dev \
		--universal --python-version 3.11 --no-header --no-annotate --output-file requirements.lock

clean: .venv/installed
	$(BIN)/depbayes clean .

.venv/installed: requirements.lock pyproject.toml
	$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $$(grep '^uv==' requirements.lock)
	$(INSTALL) .venv --requirement requirements.lock --editable .
	$(BIN)/python -m compileall -q src
	touch $@
