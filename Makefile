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

ifneq ($(CONDA),)
export PYRIGHT := $(CURDIR)/.pyright/bin/pyright
CHECKERS := .pyright/.installed
endif
FROM_CONDA_FORGE = "$(CONDA)" create --yes --quiet --override-channels --channel conda-forge --prefix
# Four workers for two cores, as the tests often wait for a server.
# Files go in the order of their names, or slow ones with few tests would come last and run alone.
PYTEST = pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)
# The tests start many interpreters, and each would compile the library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint installs matrix bench soak

demo: $(VENV)/.installed
	@$(BIN)/informers demo

test: lint $(SERVERS) $(CHECKERS)
	$(BIN)/$(PYTEST)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

installs:
	tools/check_installs.sh $(PYTHON)

matrix: matrix-oldest matrix-3.12 matrix-3.13 matrix-3.14 \
	matrix-kubernetes-1.25 matrix-kubernetes-1.29 matrix-kubernetes-1.31 matrix-etcd

# The fake is compared with 1.34 alone, and our command with that release of kubectl.
matrix-kubernetes-%: $(VENV)/.installed-dev .matrix/kubernetes-%/.servers $(CHECKERS)
	KUBEBUILDER_ASSETS="$(CURDIR)/.matrix/kubernetes-$*/bin" $(BIN)/$(PYTEST) --ignore tests/differential

# With etcd 3.5 the server answers consistent reads from its watch cache and streams lists, as in production.
matrix-etcd: $(VENV)/.installed-dev .matrix/etcd/etcd $(CHECKERS)
	KUBEBUILDER_ASSETS="$(CURDIR)/.matrix/etcd" $(BIN)/$(PYTEST)

matrix-%: .matrix/%/.installed $(SERVERS) $(CHECKERS)
	.matrix/$*/bin/$(PYTEST)

bench: $(VENV)/.installed-bench $(SERVERS)
	$(BIN)/python -m benchmarks $(ARGS)
ifeq ($(filter --quick,$(ARGS)),)
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.load
	$(BIN)/python -m benchmarks.relations
	$(BIN)/python -m benchmarks.failover
	$(BIN)/python -m benchmarks.fake
	$(BIN)/python -m benchmarks.imports
	$(BIN)/python -m benchmarks.start_up
endif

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
	$(FROM_CONDA_FORGE) "$(CONTROL_PLANE)" kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd
	@touch $@

.pyright/.installed:
	rm -rf .pyright
	$(FROM_CONDA_FORGE) "$(CURDIR)/.pyright" pyright
	@touch $@

# "oldest" is Python 3.11 with every lower bound in setup.cfg. The others get the newest of everything.
.PRECIOUS: .matrix/%/.installed
.matrix/%/.installed: setup.cfg
	rm -rf .matrix/$*
	$(FROM_CONDA_FORGE) "$(CURDIR)/.matrix/$*" python=$(subst oldest,3.11,$*) pip
	.matrix/$*/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]' \
		$(if $(filter oldest,$*),$$(sed -n 's/^ *\([A-Za-z0-9_-]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg))
	@touch $@

.PRECIOUS: .matrix/kubernetes-%/.servers
.matrix/kubernetes-%/.servers: .control-plane/.installed
	rm -rf $(@D)
	$(FROM_CONDA_FORGE) "$(CURDIR)/$(@D)" kubernetes-server=$* etcd
	ln -sf "$(CONTROL_PLANE)/bin/kubectl" $(@D)/bin
	@touch $@

.matrix/etcd/etcd: .control-plane/.installed
	tools/debian_etcd.sh $(@D)
	ln -sf "$(CONTROL_PLANE)"/bin/kube* $(@D)
