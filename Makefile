PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
LITELLM_VERSION := 1.108.22
OWN_LITELLM := .venv/litellm-$(LITELLM_VERSION)

.PHONY: install run test test-quick test-litellm test-vllm lint types bench pins

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

run: install
	exec $(BIN)/probeserve serve --port $(PORT)

# Three at a time even on two cores, since the tests often wait for a server. The groups stay
# in order, so that the long fault tests do not start last. They start many processes, hence compileall.
test: install
	$(BIN)/python -m compileall -q sdk/probeserve schemas labelling broker planning runtime store service workers
	$(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder

test-quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m quick

# LITELLM is optional: a `litellm` program to test instead of the pinned one.
test-litellm: install $(if $(LITELLM),,$(OWN_LITELLM)/installed)
	LITELLM=$(or $(LITELLM),$(OWN_LITELLM)/bin/litellm) $(BIN)/pytest tests/service/test_litellm_proxy.py

# In a venv of its own, since its pins are not ours.
$(OWN_LITELLM)/installed: | install
	$(PYTHON) -m venv $(OWN_LITELLM)
	$(OWN_LITELLM)/bin/pip install --quiet 'litellm[proxy]==$(LITELLM_VERSION)'
	touch $@

# VLLM_PYTHON is the Python of an environment that has vLLM.
test-vllm: install
	$(if $(VLLM_PYTHON),,$(error set VLLM_PYTHON to the Python of an environment that has vLLM))
	VLLM_PYTHON=$(VLLM_PYTHON) $(BIN)/pytest tests/sdk/vllm/real

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run it after a change to `schemas`. A test fails while sdk/probeserve/wire.py is stale.
types: install
	$(BIN)/python -m sdk.generate_wire

# DATA is optional: a folder that holds imdb/train.jsonl and imdb/test.jsonl.
bench: install
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data $(DATA))

# Records the versions in .venv. Torch pins its own CUDA libraries, and its CPU build has none.
pins:
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip \
		| grep -viE '^(nvidia|cuda|triton)' | sed 's/+.*//' > constraints.txt
