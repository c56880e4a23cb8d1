PYTHON ?= python3
BIN := .venv/bin

# pyeda's C code needs the flag from GCC 14 on.
COMPILING := CFLAGS="-O2 -Wno-incompatible-pointer-types"
EXTRAS := bdd,boosting-cpu,plot

.PHONY: demo test test-wide test-oldest test-newest lint

demo: .venv/installed
	$(BIN)/contrastive why configs/examples/loan.rules --set age=15 --set income=30000 --set region=EU
	@echo
	$(BIN)/contrastive explain iris --row 60 --foil virginica
	@echo
	$(BIN)/contrastive solve configs/paper/example-3.10-counterfactual.toml
	@echo
	$(BIN)/contrastive solve configs/paper/iris-global-ordered.toml

test: .venv/installed lint
	$(BIN)/pytest -q -n auto --dist loadscope

SEEDS ?= 2
test-wide: .venv/installed lint
	SEEDS=$(SEEDS) $(BIN)/pytest -q -n auto --dist loadscope

test-oldest: INTERPRETER ?= 3.11
test-oldest: RESOLUTION := lowest-direct
test-newest: INTERPRETER ?= 3.13
test-newest: RESOLUTION := highest
# The build for CPUs alone lags behind.
test-newest: EXTRAS := bdd,boosting,plot
# PYENV_VERSION makes pyenv's stub for that Python work, where there is one.
test-oldest test-newest: test-%: .venvs/uv/bin/uv
	PYENV_VERSION=$(INTERPRETER) $< venv --quiet --clear --python $(INTERPRETER) .venvs/$*
	$(COMPILING) $< pip install --python .venvs/$* --resolution $(RESOLUTION) --refresh \
		-e ".[$(EXTRAS)]" "pytest>=8.3" "psutil>=6.1" "dask[distributed]>=2025.1" \
		"catboost>=1.2.8" "imbalanced-learn>=0.14" "category-encoders>=2.8" \
		"feature-engine>=1.8.3" "interpret-core>=0.6.9" "optbinning>=0.20.1"
	.venvs/$*/bin/pytest -q tests/trees

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(COMPILING) $(BIN)/pip install --quiet -e ".[$(EXTRAS),dev]"
	$(BIN)/python -m compileall -q checker core backends plugins
	touch $@

.venvs/uv/bin/uv:
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/pip install --quiet uv
