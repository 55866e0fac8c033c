#!/usr/bin/env bash
# How any systems hold up in noise, in rooms and on the telephone.
# Usage: sv recipe robustness --corpus DIR --work DIR [OPTION...]
#
# Systems (the last three options may be repeated)
#   --systems "A B"          from gmm, robust and networks by name (gmm robust campplus); "" for none
#   --system NAME=FILE       a file from train-robust, or an ONNX network; --front-end KIND if that has no metadata
#   --scorer NAME=COMMAND    an outside system, run as COMMAND ENROL TEST TRIALS SCORES
#   --enhancer NAME=COMMAND  a denoiser, run as COMMAND IN_FOLDER OUT_FOLDER; it gives the rows SYSTEM+NAME
# Trials
#   --trials FILE            labelled, as Kaldi, VoxCeleb or NIST writes them; without it they are made
#   --enrolment FILE|DIR     with --trials: each model's utterances, or a corpus that has the models
#   --tests N                without --trials: most tests of a speaker (12)
#   --train DIR              other speakers, to train gmm and robust on; without it, some of the corpus's
# Conditions (with none of the first six: --noise white --t60s 0.6 --channels telephone)
#   --noise white|pink|AUDIO|FOLDER   may be repeated
#   --snrs "5 15"            SNRs in dB (5 15)
#   --rirs AUDIO|FOLDER      measured responses; may be repeated
#   --t60s "0.3 0.6"         simulated rooms, by their T60 in seconds
#   --channels "A B"         from telephone, the codecs a-law, g726, g723.1 and opus, and bands such as 300-3400
#   --durations "1 2"        tests cut to these seconds
#   --together               also each combination of a noise, a room and a channel, or of two of them
#   --enrol-in-place         also each of those conditions with enrolment in it too
# Running
#   --at-once N              conditions whose audio or models may be on disk at once (1)
set -euo pipefail
recipe=$(CDPATH="" cd -- "$(dirname -- "$0")" && pwd)
export SV_CALLERS_PATH=${SV_CALLERS_PATH:-$PATH} # for scorers and enhancers
# shellcheck source-path=SCRIPTDIR
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$recipe/conf/room.sh"
. "$SV_ROOT/recipes/steps.sh"
. "$recipe/choices.sh"

read_choices "$@"
divide_trials
front_end mfcc

# Each function declares one kind of step. A SET is enrol, test or both. $enhancer_name is the enhancer that the rows
# are now being declared for, and $plus is +NAME; both are empty for the rows without one.

# degrade SET CONDITION: set `audio` to a pipeline that gives the set's 16-bit samples in that condition.
degrade() {
  local part stage
  audio=(copy-table --resample="$rate" --channel=0 "${IN}data/$1/$JOB" ark:- "|")
  [[ $2 != clean ]] || return 0
  for part in ${parts_of["$2"]}; do
    stage="stage_${part}[@]"
    audio+=("${!stage}" --float ark:- ark:- "|")
  done
  audio+=(copy-table ark:- ark:- "|")
}

# store SET CONDITION: the audio as WAV files, through any enhancer, for as long as jobs need it. Sets `stored`.
store() {
  stored=tmp/audio/$2/$1$plus.$JOB
  degrade "$1" "$2"
  if [[ -n $plus ]]; then
    outside "$enhancer_name" enhancer
    step "${turn[@]}" "${audio[@]}" run-enhancer "${program[@]}" ark:- "$BRIEF$stored"
  elif [[ $2 == clean ]] && $is_plain; then
    stored=data/$1/$JOB
  else
    step "${turn[@]}" "${audio[@]}" export-audio --scp ark:- "$BRIEF$stored"
  fi
}

# hear SET CONDITION: set `audio` for one of sv's own systems, which reads files only after an enhancer.
hear() {
  if [[ -n $plus ]]; then audio=(copy-table "$IN${stored_for["$2"]}" ark:- "|"); else degrade "$1" "$2"; fi
}

# enrol SYSTEM CONDITION OPTION: sets `models`. Those enrolled in place serve one row, so they take turns on the disk.
enrol() {
  local mark=$OUT spk2utt=--spk2utt=${IN}data/enrol/$JOB.models
  models=models/$1$plus/speakers
  hear enrol "$2"
  if [[ $2 != clean ]]; then
    mark=$BRIEF models=tmp/models/$2/$1$plus
    take_turn in_place_rows
    audio=("${turn[@]}" "${audio[@]}")
  fi
  if [[ $1 == gmm ]]; then
    step "${audio[@]}" "${features[@]}" map-adapt "$spk2utt" "${IN}models/gmm/ubm" ark:- "ark:$mark$models.$JOB"
  else
    step "${audio[@]}" enrol-robust "$spk2utt" --keep-going "$3" "${system_words[@]}" ark:- "ark:$mark$models.$JOB"
  fi
}

# own_row SYSTEM CONDITION ENROLMENT ROW. The first step to hear a condition keeps a network's vectors for the others:
# for clean speech that is enrolment, and otherwise the tests of the row with clean enrolment.
own_row() {
  local scores=tmp/scores/$4/$1$plus.$JOB vectors=tmp/embeddings/$2/$1$plus.$JOB
  local reuse=--embeddings=ark:$IN$vectors keep=--write-embeddings=ark:$OUT$vectors
  local rest=(ark:- "${IN}data/test/$JOB.trials" "$OUT$scores")
  [[ $1 == gmm ]] || own_system "$1"
  if [[ $3 == clean ]]; then
    enrol "$1" clean "--write-embeddings=ark:${OUT}tmp/embeddings/clean/$1$plus.$JOB"
  else
    enrol "$1" "$3" "$reuse"
  fi
  all_shards "$models"
  hear test "$2"
  if [[ $1 == gmm ]]; then
    step "${audio[@]}" "${features[@]}" score "${IN}models/gmm/ubm" "${table[@]}" "${rest[@]}"
  elif [[ $2 == "$3" ]]; then
    step "${audio[@]}" score-robust "$reuse" "${system_words[@]}" "${table[@]}" "${rest[@]}"
  else
    step "${audio[@]}" score-robust "$keep" "${system_words[@]}" "${table[@]}" "${rest[@]}"
  fi
  step env LC_ALL=C sort "$IN$scores" ">" "${OUT}scores/$4/$1$plus"
}

# outside_row SCORER CONDITION ENROLMENT ROW: one call has all the trials, so that --nj cannot matter to it.
outside_row() {
  outside "$1" scorer
  step run-scorer "${program[@]}" --enrol="$IN${stored_for["$3"]}" --test="$IN${stored_for["$2"]}" \
    --spk2utt="${IN}data/models" "${IN}trials" "${OUT}scores/$4/$1$plus"
}

# rows CONDITION: every system's, with clean enrolment and in place.
rows() {
  local name enrolment row enrolments=(clean) set=test readers=()
  [[ $1 != clean ]] || set=both
  if is_enrolled_in "$1"; then set=both enrolments+=("$1"); fi
  take_turn audio_rows
  store "$set" "$1"
  stored_for["$1"]=$stored
  for enrolment in "${enrolments[@]}"; do
    [[ $enrolment == clean ]] && row=$1 || row=$1_in_place
    for name in "${own_names[@]}"; do
      own_row "$name" "$1" "$enrolment" "$row"
      [[ $enrolment == clean ]] || in_place_rows+=("scores/$row/$name$plus")
      [[ -z $plus ]] || readers+=("scores/$row/$name$plus")
    done
    for name in "${scorer_names[@]}"; do
      outside_row "$name" "$1" "$enrolment" "$row"
      readers+=("scores/$row/$name$plus")
    done
  done
  audio_rows+=("$(printf '%s\n' "${readers[@]}")")
}

features=(extract-feats --config="${IN}conf/mfcc.conf" --seed="$seed" ark:- ark:- "|")
step copy-table --resample="$rate" --channel=0 "${IN}data/background" ark:- "|" "${features[@]}" \
  train-ubm --num-gauss=256 --seed="$seed" ark:- "${OUT}models/gmm/ubm"
step train-robust --seed="$seed" --sample-frequency="$rate" --channel=0 "${IN}data/background" --output="${OUT}models/robust/system"

declare -A stored_for=()
audio_rows=() in_place_rows=()
for enhancer_name in "" "${enhancer_names[@]}"; do
  plus=${enhancer_name:++$enhancer_name}
  for condition in clean "${conditions[@]}"; do rows "$condition"; done
done

for row in "${row_conditions[@]}"; do
  for name in "${own_names[@]}" "${scorer_names[@]}"; do
    for plus in "" "${enhancer_names[@]/#/+}"; do report_row "$row" "$name$plus"; done
  done
done
finish robustness --preface="${IN}data/notes"
