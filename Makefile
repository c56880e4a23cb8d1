PYTHON ?= python3
BIN := .venv/bin

# pyeda's C code needs the flag from GCC 14 on.
COMPILING := CFLAGS="-O2 -Wno-incompatible-pointer-types"
EXTRAS := bdd,boosting-cpu,plot

.PHONY: demo test test-oldest test-newest lint

demo: .venv/installed
	$(BIN)/contrastive explain iris --row 60 --foil virginica
	@echo
	$(BIN)/contrastive solve configs/paper/example-3.10-counterfactual.toml
	@echo
	$(BIN)/contrastive solve configs/paper/iris-global-ordered.toml

test: .venv/installed lint
	$(BIN)/pytest -q -n auto --dist loadscope

test-oldest: VERSION := 3.11
test-oldest: RESOLUTION := lowest-direct
test-newest: VERSION := 3.13
test-newest: RESOLUTION := highest
test-oldest test-newest: test-%: .venvs/uv/bin/uv
	$< venv --quiet --clear --python $(VERSION) .venvs/$*
	$(COMPILING) $< pip install --python .venvs/$* --resolution $(RESOLUTION) --refresh \
		-e ".[$(EXTRAS)]" "pytest>=8.3" "psutil>=6.1"
	.venvs/$*/bin/pytest -q tests/trees

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(COMPILING) $(BIN)/pip install --quiet -e ".[$(EXTRAS),dev]"
	$(BIN)/python -m compileall -q core backends plugins
	touch $@

.venvs/uv/bin/uv:
	$(PYTHON) -m venv .venvs/uv
	.venvs/uv/bin/pip install --quiet uv
