# The front of the CMake build.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
VENV_PYTHON = .venv/bin/python
CHECKED = -DMEMTRAFFIC_TESTS=ON -DMEMTRAFFIC_WERROR=ON
# GCC warns falsely about code that a sanitizer has changed.
SANITIZED = -DMEMTRAFFIC_TESTS=ON -DMEMTRAFFIC_WERROR=OFF "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1"
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
# The tests start Python hundreds of times, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

# $(call build,FOLDER,OPTIONS,TARGET)
build = cmake -S . -B $(1) $(2) >/dev/null && cmake --build $(1) -j $(JOBS) --target $(3)

.PHONY: all demo python arm64 armv7 android check test lint fuzz bench clean test-tools test-build

all:
	$(call build,build,,all)

demo:
	scripts/install-packages.sh demo
	$(MAKE) all
	build/memtraffic stat --expect matvec=12MiB -- build/examples/matvec

python:
	scripts/install-packages.sh python
	python3 -m venv .venv
	$(VENV_PYTHON) -m pip install .

arm64 armv7: .venv/tools
	scripts/cross-build.sh $@

android:
	cmake --preset android && cmake --build --preset android

# One worker more than there are cores, since these tests often wait.
check: test-build
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(VENV_PYTHON) -m pytest -q -n $$(($(JOBS) + 1)) -m 'not slow'

test: test-tools test-build lint arm64 armv7
	$(call build,build/asan,$(SANITIZED) -DMEMTRAFFIC_SANITIZE=address$(comma)undefined,all unit_tests)
	$(call build,build/tsan,$(SANITIZED) -DCMAKE_C_COMPILER=clang-14 -DMEMTRAFFIC_SANITIZE=thread,test_threads)
	ctest --test-dir build/asan -j $(JOBS) --output-on-failure
	ctest --test-dir build/tsan -R test_threads --output-on-failure
	MEMTRAFFIC_BUILD=build/asan $(VENV_PYTHON) -m pytest -q -n $(JOBS) -m 'not slow' tests/sim
	$(VENV_PYTHON) -m pytest -q -n $(JOBS) --dist loadgroup

lint: test-build
	scripts/lint.sh $(JOBS)

fuzz: test-tools
	$(call build,build/fuzz,$(SANITIZED) -DCMAKE_C_COMPILER=clang-14 -DMEMTRAFFIC_FUZZ=ON \
	  -DMEMTRAFFIC_SANITIZE=address$(comma)undefined$(comma)fuzzer-no-link,unit_tests)
	scripts/fuzz.sh $(JOBS)

bench: test-tools test-build
	for bench in bench/*.py; do PYTHONPATH=tests:python $(VENV_PYTHON) $$bench || exit; done

clean:
	rm -rf build

test-tools:
	scripts/install-packages.sh test
	scripts/fetch-trace-processor.sh
	scripts/fetch-bazel.sh
	scripts/fetch-llama-cpp.sh

test-build: .venv/tools
	scripts/install-packages.sh check
	$(call build,build,$(CHECKED),all unit_tests)

# The tools, and what the package depends on, without building the package.
.venv/tools: requirements-dev.txt pyproject.toml
	scripts/install-packages.sh python
	python3 -m venv .venv
	$(VENV_PYTHON) -m pip install -q -r requirements-dev.txt
	$(VENV_PYTHON) -c 'import tomli; print(*tomli.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' >$@.txt
	$(VENV_PYTHON) -m pip install -q -r $@.txt
	touch $@

comma = ,
