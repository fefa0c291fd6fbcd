# `make` builds build/bmod. The other targets are listed in docs/development.md.
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g1
PYTHON ?= /usr/bin/python3
MAKEFLAGS += -j$(shell nproc) --no-builtin-rules --no-print-directory

PACKAGES := gcc g++ libc6-dev flex bison llvm-19-dev lld-19 zlib1g-dev libzstd-dev libgsl-dev \
    libsuitesparse-dev liblbfgs-dev libfast-float-dev libdragonbox-dev libcsv-dev libyajl-dev libexpat1-dev \
    libxxhash-dev libunistring-dev libedit-dev graphviz dpkg-dev libcmocka-dev python3-pytest python3-numpy time \
    python3-pytest-xdist clang-format-19 clang-tidy-19 flake8 mypy pkgconf python3-pandas python3-xarray \
    python3-pip python3-setuptools python3-wheel r-base-core r-cran-coda r-cran-jsonlite r-cran-processx \
    r-cran-tinytest r-cran-bayesplot r-cran-posterior r-cran-loo r-cran-lintr
include packaging/dependencies.mk

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef -Wvla \
    -Wwrite-strings $(if $(WERROR),-Werror)
INCLUDES = -I. -I$(BUILD) $(DEPENDENCY_INCLUDES) $(CPPFLAGS)
DEFINES = -D_GNU_SOURCE -DHAVE_INLINE
CODEGEN := -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -fno-math-errno -pthread $(SANITIZE)
COMPILE = $(CC) -std=gnu11 $(INCLUDES) $(DEFINES) $(CODEGEN) -fopenmp-simd $(CFLAGS) -MMD -MP

LINK = $(CC) $(SANITIZE) $(LINKER) -no-pie -Wl,--gc-sections $(LDFLAGS)
LIBS = $(COMPILER_LIBS) $(BUILD)/libbmodrt.a $(RUNTIME_LIBS)

sources = $(sort $(shell find $(1) -name '$(2)' 2>/dev/null))
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(1)))
GRAMMARS := $(basename $(wildcard grammar/*.y))
GENERATED_HEADERS := $(GRAMMARS:%=$(BUILD)/%.tab.h) $(GRAMMARS:%=$(BUILD)/%.lex.h)
# A standalone sampler reads data, so the grammars of data formats belong to the runtime.
RUNTIME_GRAMMARS := $(filter grammar/rdump,$(GRAMMARS))
grammar_objects = $(1:%=$(BUILD)/%.tab.o) $(1:%=$(BUILD)/%.lex.o)
# These are compiled again for AVX-512: see runtime/base/width.h.
WIDE := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),runtime/math/lanes runtime/math/product runtime/mcmc/log_sum)
RUNTIME := $(WIDE:%=$(BUILD)/%.wide.o) $(call objects,$(call sources,runtime,*.c) $(call sources,runtime,*.cpp)) \
    $(call grammar_objects,$(RUNTIME_GRAMMARS))
COMPILER := $(call objects,$(filter-out cli/main.c,$(call sources,compiler analysis cli,*.c))) \
    $(call grammar_objects,$(filter-out $(RUNTIME_GRAMMARS),$(GRAMMARS)))
SUPPORT := $(call objects,$(call sources,tests/support,*.c))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call sources,tests/unit,test_*.c))
ARCHIVES := $(BUILD)/libbmodc.a $(BUILD)/libbmodrt.a
PYTHON_FILES = $(shell find . -name '*.py' -not -path './build*' -not -path './.*')
PYTHON_TESTS := ./tests/test_% ./tests/conftest.py ./tests/support/% ./bindings/python/tests/%
C_FILES := $(call sources,runtime compiler analysis cli tests examples,*.[ch])

.PHONY: all setup demo test unit-test command-test bless bench lint lint-python format sanitize clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(BUILD)/bmod

# `make setup X` must finish installing before anything of X starts.
AFTER_SETUP := $(filter setup,$(MAKECMDGOALS))
setup:
	@dpkg -s $(PACKAGES) >/dev/null 2>&1 || { sudo=$$([ $$(id -u) = 0 ] || echo sudo); \
	    $$sudo apt-get update && \
	    $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $(PACKAGES); }

$(BUILD)/%.tab.c $(BUILD)/%.tab.h: %.y | $(AFTER_SETUP)
	@mkdir -p $(@D)
	bison -Wall -Werror --header=$(BUILD)/$*.tab.h -o $(BUILD)/$*.tab.c $<

$(BUILD)/%.lex.c $(BUILD)/%.lex.h: %.l | $(AFTER_SETUP)
	@mkdir -p $(@D)
	flex --header-file=$(BUILD)/$*.lex.h -o $(BUILD)/$*.lex.c $<

$(BUILD)/grammar/%.o: $(BUILD)/grammar/%.c | $(GENERATED_HEADERS)
	@echo CC $<; $(COMPILE) -c $< -o $@

$(BUILD)/%.o: %.c | $(GENERATED_HEADERS) $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo CC $<; $(COMPILE) $(WARNINGS) -c $< -o $@

$(BUILD)/%.wide.o: %.c | $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo CC $< for AVX-512; $(COMPILE) $(WARNINGS) -DBM_WIDE -mavx512vl -mavx512dq -mfma -c $< -o $@

$(BUILD)/%.o: %.cpp | $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo CXX $<; $(CXX) -std=c++17 $(INCLUDES) $(CODEGEN) $(CFLAGS) \
	    -fno-exceptions -fno-rtti -Wall -Wextra -MMD -MP -c $< -o $@

# The standard library is embedded with .incbin, which the compiler's dependency files do not see.
$(BUILD)/stdlib.bmod: $(filter-out stdlib/bugs.bmod,$(sort $(wildcard stdlib/*.bmod)))
	@mkdir -p $(@D)
	@cat $^ </dev/null >$@
$(BUILD)/compiler/model/library.o: $(BUILD)/stdlib.bmod
$(BUILD)/compiler/bugs/bugs.o: stdlib/bugs.bmod

# Functions of vectors are always inlined there, so how they would pass their arguments does not matter.
$(BUILD)/runtime/math/%.o $(WIDE:%=$(BUILD)/%.o): WARNINGS += -Wno-psabi

# How `bmod build` links a sampler. The sanitizers cannot be linked statically.
SAMPLER_FLAGS = $(or $(SANITIZE),$(if $(RUNTIME_SHARED),,-static) -s) -Wl,--gc-sections $(RUNTIME_LIBS)
LIBRARY_FLAGS = $(or $(SANITIZE),-s -z defs) -shared -u bmod_new -Wl,--gc-sections,--wrap=gsl_error,--wrap=cblas_xerbla \
    $(RUNTIME_LIBS)
DEFINES += -DBMOD_LINK_FLAGS='"$(SAMPLER_FLAGS)"' -DBMOD_LIBRARY_FLAGS='"$(LIBRARY_FLAGS)"'

# With the libraries that it uses inside it, so that `bmod build` needs only a C compiler.
$(BUILD)/libbmodrt.a: $(RUNTIME)
	@{ echo CREATE $@; printf 'ADDMOD %s\n' $^; for archive in $(RUNTIME_ARCHIVES); do echo ADDLIB $$archive; done; \
	    echo SAVE; } | $(AR) -M
$(BUILD)/libbmodc.a: $(COMPILER)
$(BUILD)/libsupport.a: $(SUPPORT)
$(BUILD)/%.a:
	@rm -f $@; $(AR) qcs $@ $^

$(BUILD)/bmod: $(BUILD)/cli/main.o $(ARCHIVES)
	@echo LINK $@; $(LINK) $^ $(LIBS) -o $@

$(UNIT_TESTS): %: %.o $(BUILD)/libsupport.a $(ARCHIVES)
	@echo LINK $@; $(LINK) $^ -lcmocka $(LIBS) -o $@

demo: $(BUILD)/bmod
	$(BUILD)/bmod sample examples/fractures/model.bmod --data examples/fractures/data.csv

# The packages hold no C, so the sanitizers have nothing to find in them.
test: unit-test command-test $(if $(SANITIZE),,package-test)
unit-test: $(UNIT_TESTS:%=%.run)
$(UNIT_TESTS:%=%.run): %.run: %
	@output=$$(BMOD_VERIFY=1 $< 2>&1); status=$$?; printf '%s\n' $< "$$output"; exit $$status
command-test: $(BUILD)/bmod | unit-test
	BMOD=$(abspath $<) $(PYTHON) -m pytest -q -n $$(nproc) tests
bless: $(BUILD)/bmod
	BMOD=$(abspath $<) BLESS=1 $(PYTHON) -m pytest -q tests/test_golden.py

bench: $(BUILD)/bmod
	@set -e; for script in race large commands repl; do \
	    BMOD=$(abspath $<) $(PYTHON) -B tests/bench/$$script.py; echo; done
	@$(MAKE) --silent package-bench

sanitize:
	$(MAKE) test BUILD=build-sanitize CFLAGS='-O1 -g1' \
	    SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'

# `make lint FILES='a.c b.h'` checks just those.
FILES ?= $(C_FILES)
lint: $(GENERATED_HEADERS) | $(AFTER_SETUP)
	@clang-format-19 --dry-run --Werror $(FILES) $(call sources,runtime,*.cpp)
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -r -P$$(nproc) -I{} \
	    clang-tidy-19 --quiet {} -- -std=gnu11 $(INCLUDES) -Iruntime/include $(DEFINES) -fno-caret-diagnostics
lint-python: | $(AFTER_SETUP)
	@flake8 $(PYTHON_FILES)
	@mypy --cache-dir $(BUILD)/mypy $(filter-out $(PYTHON_TESTS),$(PYTHON_FILES))
format:
	@clang-format-19 -i $(filter %.c %.h,$(FILES)) $(call sources,runtime,*.cpp)

include packaging/packaging.mk bindings/bindings.mk
include $(wildcard tests/*/*.mk)

clean:
	rm -rf build build-*

-include $(call sources,$(BUILD),*.d)
