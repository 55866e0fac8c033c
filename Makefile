# VENV names the environment that these targets make and use.
VENV ?= .venv
PYTHON ?= python3
BIN := $(abspath $(VENV))/bin
export CORPUS

.PHONY: install demo test lint bench kaldi docs calibration detector

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install --quiet --editable ".[networks]"
	touch "$@"

$(VENV)/.tools: $(VENV)/.installed
	"$(BIN)/pip" install --quiet --editable ".[test,lint,peers]"
	touch "$@"

demo: $(VENV)/.installed
	PATH="$(BIN):$$PATH" recipes/demo.sh exp/demo "$$CORPUS"

test: $(VENV)/.tools
	"$(BIN)/pytest" -q -n auto --dist loadgroup

lint: $(VENV)/.tools
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	shellcheck -x -P SCRIPTDIR .ci/run bin/* recipes/*.sh recipes/*/*.sh recipes/*/conf/*.sh tests/*.sh

bench: $(VENV)/.tools kaldi
	"$(BIN)/python" -m benchmarks.speed $(ARGS)

# Kaldi's own programs, for the tests and benchmarks that compare with them. KALDI_BIN names a build of your own.
kaldi:
	test -x "$${KALDI_BIN:-.kaldi/bin}/gmm-global-est" || micromamba create -q -y -p ./.kaldi -c conda-forge 'kaldi=5.5.1172=cpu*'

docs: $(VENV)/.installed
	"$(BIN)/python" docs/reference.py >docs/stages.md

# These two refit the numbers that ship in the package. SPEECH is clean speech of people who are in no trial.
SPEECH ?= $(SV_TEST_DATA)/speech/librispeech-background
CROWD ?= $(SV_TEST_DATA)/noise/restaurant.flac
SOUND_FONT ?= /usr/share/sounds/sf2/FluidR3_GM.sf2

calibration: $(VENV)/.installed
	"$(BIN)/pip" install --quiet mido
	"$(BIN)/python" -m fitting.ready_made "$(SPEECH)" "$(SV_TEST_DATA)/speech/speechocean" "$(SV_TEST_DATA)/speech/an4"

detector: $(VENV)/.installed
	"$(BIN)/pip" install --quiet --editable ".[fit]"
	"$(BIN)/python" -m fitting.detector "$(SPEECH)" "$(CROWD)" "$(SOUND_FONT)"
