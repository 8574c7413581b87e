PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# A real etcd and kube-apiserver, unless KUBEBUILDER_ASSETS already points at some.
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
CONTROL_PLANE := $(CURDIR)/.control-plane
ifndef KUBEBUILDER_ASSETS
ifneq ($(CONDA)$(wildcard $(CONTROL_PLANE)/.installed),)
export KUBEBUILDER_ASSETS := $(CONTROL_PLANE)/bin
SERVERS := .control-plane/.installed
endif
endif

.PHONY: demo test lint bench soak

demo: $(VENV)/.installed
	@$(BIN)/informers demo

test: lint $(SERVERS)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed-bench $(SERVERS)
	$(BIN)/python -m benchmarks $(ARGS)
	$(BIN)/python -m benchmarks.partial
	$(BIN)/python -m benchmarks.fake

soak: $(VENV)/.installed-dev $(SERVERS)
	$(BIN)/python -m benchmarks.soak $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed

$(VENV)/.installed-bench: $(VENV)/.installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	@touch $@

.control-plane/.installed:
	rm -rf "$(CONTROL_PLANE)"
	"$(CONDA)" create --yes --quiet --prefix "$(CONTROL_PLANE)" --override-channels --channel conda-forge \
		kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd
	@touch $@
