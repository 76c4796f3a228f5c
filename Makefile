PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# uv installs torch several times faster than pip, and links it from its cache.
INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
# The two builds of ONNX Runtime share a folder, so one must go before the other comes.
SWAP_IN_GPU = $(BIN)/uv pip uninstall --quiet --python $(BIN)/python onnxruntime \
	&& $(INSTALL) --reinstall-package onnxruntime-gpu --group gpu
# Installing the project brings the CPU's build back.
KEEP_GPU = if $(BIN)/uv pip show --quiet --python $(BIN)/python onnxruntime-gpu; then $(SWAP_IN_GPU); fi
# More processes than two cores, since many tests wait for a broker. A file's tests share fixtures, so they stay together.
WORKERS ?= 3
PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile
# uv compiles nothing, so with this set every process would compile its libraries anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install check test lint

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(INSTALL) --editable ".[train]"
	@$(KEEP_GPU)
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) --editable ".[experiments]" --group dev
	@$(KEEP_GPU)
	touch $@

check: lint
	$(PYTEST) --quiet -m "not slow"

test: $(VENV)/installed-dev
	$(PYTEST) --durations 20

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.PHONY: demo kafka chaos soak

demo: $(VENV)/installed
	$(BIN)/tagstream demo $(if $(BROKERS),--brokers $(BROKERS)) $(DATA)

kafka: $(VENV)/installed-dev
	@exec $(BIN)/python -m tests.broker $(or $(PORT),9092)

chaos: $(VENV)/installed-dev
	CHAOS_SEEDS=$(or $(SEEDS),1-20) $(BIN)/pytest -v tests/faults/test_chaos.py::test_nothing_is_lost

soak: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.soak $(ARGS)

.PHONY: quality bench gpu bench-gpu

quality: $(VENV)/installed
	$(BIN)/python ../shared/bench/quality.py --command $(abspath $(BIN))/tagstream $(ARGS)

# The peers' dependencies contradict ours and one another's.
.venv-%/installed-peers: benchmarks/peers/%.txt | $(VENV)/installed-dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-$*
	$(BIN)/uv pip install --quiet --python .venv-$*/bin/python --requirement $<
	touch $@

RELEASE = 9bb1932
.venv-release/installed: | $(VENV)/installed-dev
	mkdir -p .cache/release
	git archive $(RELEASE) | tar -x -C .cache/release
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv-release
	$(BIN)/uv pip install --quiet --python .venv-release/bin/python --constraint .cache/release/constraints.txt \
		--editable ".cache/release[train]"
	touch $@

# Every part runs, even if an earlier one has missed a floor.
bench: $(VENV)/installed-dev .venv-taggers/installed-peers .venv-embedders/installed-peers .venv-release/installed
	missed=0; for part in scale speed "speed annif --sites beer stackoverflow physics" commands serving; do \
		$(BIN)/python -m benchmarks.$$part || missed=1; \
	done; exit $$missed

gpu: $(VENV)/installed
	$(SWAP_IN_GPU)

bench-gpu: gpu
	$(BIN)/python -m benchmarks.gpu $(ARGS)
