# Each target first installs what it lacks. See CONTRIBUTING.md.

CLSCOPE := target/release/clscope
VENV := target/venv
PYTHON := $(VENV)/bin/python
INTEL := target/intel
SYSROOTS := target/sysroots
ARCHITECTURES ?= x86_64 aarch64

# The tests try each of these that is installed, or else the system's own.
export CLSCOPE_TEST_CLANGS ?= $(or $(notdir $(shell for v in 14 19 22; do command -v clang-$$v; done)),clang)

.PHONY: build demo setup test lint bench conformance dist test-aarch64

build:
	cargo build --release --locked

demo:
	scripts/setup demo
	$(MAKE) build
	$(CLSCOPE) demo

setup:
	scripts/setup test
	$(MAKE) $(VENV)/ready $(INTEL)/ready node_modules/.package-lock.json

test: setup
	cargo test --workspace --locked
	npm test
	conformance/sample target/debug/clscope $(PYTHON)

lint: setup
	cargo fmt --all --check
	CLSCOPE_EMBED= cargo clippy --workspace --all-targets --locked -- --deny warnings
	npm run lint
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	shellcheck .ci/run scripts/setup conformance/sample bench/all packaging/build packaging/cc packaging/test-aarch64

# INTERCEPT_LAYER=path/to/its/libOpenCL.so measures Intel's Intercept Layer too.
# BASELINE=path/to/clscope compares the simulator with a build of release 0.1.0.
bench:
	scripts/setup bench
	$(MAKE) build $(VENV)/ready node_modules/.package-lock.json
	$(VENV)/bin/pip install --quiet --disable-pip-version-check openmm
	bench/all $(CLSCOPE) $(PYTHON) $(INTERCEPT_LAYER)

# CTS=path/to/a/built/OpenCL-CTS adds the Khronos conformance suite.
conformance: CHECK := -- $(abspath $(CLSCOPE)) check --error-exitcode 0
conformance:
	scripts/setup conformance
	$(MAKE) build $(VENV)/ready
	-$(PYTHON) conformance/piglit.py --jobs $$(nproc) --output target/piglit.tsv $(CHECK)
	-$(if $(CTS),$(PYTHON) conformance/cts.py $(CTS) --jobs $$(nproc) --output target/cts $(CHECK))
	$(PYTHON) conformance/applications.py --clscope $(CLSCOPE) --output target/applications
	$(PYTHON) conformance/verified.py --clscope $(CLSCOPE) --output target/verified
	$(PYTHON) conformance/mutations.py --clscope $(CLSCOPE) --jobs $$(nproc) --output target/mutations

dist: $(addprefix dist-,$(ARCHITECTURES))

dist-%: $(SYSROOTS)/ready
	scripts/setup dist
	packaging/build $* $(SYSROOTS)
	$(PYTHON) packaging/dist.py --sysroots $(SYSROOTS) target/portable/$*-unknown-linux-gnu/release/clscope target/dist

# Runs the end-to-end tests of the tracer and the simulator on the aarch64 build, under qemu-user.
test-aarch64: setup dist-aarch64
	scripts/setup aarch64
	packaging/test-aarch64 target/portable/aarch64-unknown-linux-gnu/release/clscope

$(SYSROOTS)/ready: packaging/sysroots.py | $(VENV)/ready
	$(VENV)/bin/python $< $(SYSROOTS)
	touch $@

$(VENV)/ready: requirements-test.txt
	scripts/setup python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# Intel's CPU runtime is a second driver for the agent's tests. It stays out of the virtual environment, where other
# tests could pick up the loader that comes with it.
$(INTEL)/ready: | $(VENV)/ready
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-warn-script-location --prefix $(INTEL) \
		$(foreach package,intel-opencl-rt intel-cmplr-lib-rt,'$(package); platform_machine == "x86_64"')
	mkdir -p $(INTEL) && touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
