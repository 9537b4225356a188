PYTHON ?= python3
BIN := .venv/bin
SAMPLE := sample_data/deliveries
# The tests start many processes, and each would compile every module that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint compile bench samples clean

demo: .venv/.product  ## Learn a network from the sample data and draw it
	$(BIN)/bnlearn fit $(SAMPLE).csv -o deliveries.json
	$(BIN)/bnlearn show deliveries.json
	$(BIN)/bnlearn compare deliveries.json $(SAMPLE).bif
	$(BIN)/bnlearn export deliveries.json -o deliveries.png
	$(BIN)/bnlearn export deliveries.json -o deliveries.html
	@echo "Open deliveries.png, or deliveries.html to explore it."

test: .venv/.dev  ## Lint, check types and layers, and run the tests
	$(MAKE) --jobs 2 compile lint
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# This fills the cache of kernels. Each of pytest's workers would compile them all.
compile: .venv/.dev
	$(BIN)/bnlearn fit sample_data/export.csv --quiet >/dev/null 2>&1

bench: .venv/.bench  ## Compare with the peers, and rewrite the figures in docs/
	$(BIN)/python -m tests.benchmarks $(PARTS)

samples: .venv/.dev  ## Draw the sample data again from their true networks, and the README's picture
	$(BIN)/bnlearn sample sample_data/data.bif --rows 1000 -o sample_data/data.csv
	$(BIN)/bnlearn sample sample_data/asia.bif --rows 10000 -o sample_data/asia.csv
	$(BIN)/bnlearn sample $(SAMPLE).bif --rows 8000 -o $(SAMPLE).csv
	$(BIN)/python -m tests.dependent
	$(BIN)/python -m tests.report.screenshot

clean:
	rm -rf .venv .*_cache deliveries.*

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	@touch $@ .venv/.product
