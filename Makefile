PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/contrastive explain iris --row 60 --foil virginica
	@echo
	$(BIN)/contrastive solve configs/paper/example-3.10-counterfactual.toml
	@echo
	$(BIN)/contrastive solve configs/paper/iris-global-ordered.toml

test: .venv/installed lint
	$(BIN)/pytest -q -n auto --dist loadscope

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# pyeda's C code needs the flag from GCC 14 on.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	CFLAGS="-O2 -Wno-incompatible-pointer-types" $(BIN)/pip install --quiet -e ".[all,dev]"
	$(BIN)/python -m compileall -q core backends plugins
	touch $@
