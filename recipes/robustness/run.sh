#!/usr/bin/env bash
# How any systems hold up in noise, in rooms and on the telephone.
# Usage: sv recipe robustness --corpus DIR --work DIR [OPTION...]
#
# Systems (the last three options may be repeated)
#   --systems "A B"          from gmm, robust, ivector and networks by name (gmm robust campplus); "" for none
#   --system NAME=FILE       a file from train-robust, or an ONNX network; --front-end KIND if that has no metadata
#   --scorer NAME=COMMAND    an outside system, run as COMMAND ENROL TEST TRIALS SCORES
#   --enhancer NAME=COMMAND  a denoiser, run as COMMAND IN_FOLDER OUT_FOLDER; it gives the rows SYSTEM+NAME
# Trials
#   --trials FILE            labelled, as Kaldi, VoxCeleb or NIST writes them; without it they are made
#   --enrolment FILE|DIR     with --trials: each model's utterances, or a corpus that has the models
#   --tests N                without --trials: most tests of a speaker (12)
#   --train DIR              other speakers, to train gmm, robust and ivector on; without it, some of the corpus's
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
choose_conditions
front_end mfcc

# Each function declares one kind of step. A SET is enrol, test or both. ENROLMENT is the condition that enrols, and ROW
# is the results' name for the two conditions. All rows are declared once with no enhancer, and then once for each:
# $enhancer_name is its name, and $plus is +NAME.

# degrade SET CONDITION: set `audio` to a pipeline that gives the set's 16-bit samples in that condition.
degrade() {
  local set=$1 condition=$2 part stage
  audio=(copy-table --resample="$rate" --channel=0 "${IN}data/$set/$JOB" ark:- "|")
  [[ $condition != clean ]] || return 0
  for part in ${parts_of["$condition"]}; do
    stage="stage_${part}[@]"
    audio+=("${!stage}" --float ark:- ark:- "|")
  done
  audio+=(copy-table ark:- ark:- "|")
}

# store SET CONDITION: the audio as WAV files, through any enhancer, for as long as jobs need it. Sets stored[CONDITION].
store() {
  local set=$1 condition=$2 folder=tmp/audio/$2/$1$plus.$JOB
  take_turn audio_rows
  degrade "$set" "$condition"
  if [[ -n $plus ]]; then
    outside "$enhancer_name" enhancer
    step "${turn[@]}" "${audio[@]}" run-enhancer "${program[@]}" ark:- "$BRIEF$folder"
  elif [[ $condition == clean ]] && $is_plain; then
    folder=data/$set/$JOB
  else
    step "${turn[@]}" "${audio[@]}" export-audio --scp ark:- "$BRIEF$folder"
  fi
  stored["$condition"]=$folder
}

# hear SET CONDITION: set `audio` for one of sv's own systems, which reads files only after an enhancer.
hear() {
  local set=$1 condition=$2
  if [[ -n $plus ]]; then audio=(copy-table "$IN${stored["$condition"]}" ark:- "|"); else degrade "$set" "$condition"; fi
}

# embeddings SYSTEM CONDITION: set `keep` and `reuse`, the options that write and read a network's vectors. The first
# step to hear a condition keeps them for the others: for clean speech that is enrolment, and otherwise the tests of the
# row with clean enrolment.
embeddings() {
  local name=$1 condition=$2 vectors
  vectors=tmp/embeddings/$condition/$name$plus.$JOB
  [[ $condition != clean ]] || vectors=models/$name$plus/embeddings.$JOB
  keep=--write-embeddings=ark:$OUT$vectors
  reuse=--embeddings=ark:$IN$vectors
}

# enrol SYSTEM ENROLMENT: set `table` to the models. Those enrolled in place serve one row, so they take turns on the disk.
enrol() {
  local name=$1 enrolment=$2 spk2utt=--spk2utt=${IN}data/enrol/$JOB.models
  embeddings "$name" "$enrolment"
  hear enrol "$enrolment"
  local models=models/$name$plus/speakers mark=$OUT vectors=$keep
  if [[ $enrolment != clean ]]; then
    models=tmp/models/$enrolment/$name$plus mark=$BRIEF vectors=$reuse
    take_turn in_place_rows
    audio=("${turn[@]}" "${audio[@]}")
  fi
  local output=ark:$mark$models.$JOB
  if [[ $name == gmm ]]; then
    step "${audio[@]}" "${features[@]}" map-adapt "$spk2utt" "${IN}models/gmm/ubm" ark:- "$output"
  else
    step "${audio[@]}" enrol-robust "$spk2utt" --keep-going "$vectors" "${system_words[@]}" ark:- "$output"
  fi
  all_shards "$models"
}

# own_row SYSTEM CONDITION ENROLMENT ROW
own_row() {
  local name=$1 condition=$2 enrolment=$3 row=$4
  local scores=tmp/scores/$row/$name$plus.$JOB
  local rest=(ark:- "${IN}data/test/$JOB.trials" "$OUT$scores")
  [[ $name == gmm ]] || own_system "$name"
  enrol "$name" "$enrolment"
  embeddings "$name" "$condition"
  hear test "$condition"
  if [[ $name == gmm ]]; then
    step "${audio[@]}" "${features[@]}" score "${IN}models/gmm/ubm" "${table[@]}" "${rest[@]}"
  elif [[ $condition == "$enrolment" ]]; then
    step "${audio[@]}" score-robust "$reuse" "${system_words[@]}" "${table[@]}" "${rest[@]}"
  else
    step "${audio[@]}" score-robust "$keep" "${system_words[@]}" "${table[@]}" "${rest[@]}"
  fi
  step env LC_ALL=C sort "$IN$scores" ">" "${OUT}scores/$row/$name$plus"
}

# outside_row SCORER CONDITION ENROLMENT ROW: one call has all the trials, so that --nj cannot matter to it.
outside_row() {
  local name=$1 condition=$2 enrolment=$3 row=$4
  outside "$name" scorer
  step run-scorer "${program[@]}" --enrol="$IN${stored["$enrolment"]}" --test="$IN${stored["$condition"]}" \
    --spk2utt="${IN}data/models" "${IN}trials" "${OUT}scores/$row/$name$plus"
}

# rows CONDITION: every system's, with clean enrolment and in place.
rows() {
  local condition=$1 name enrolment row enrolments=(clean) set=test readers=()
  [[ $condition != clean ]] || set=both
  if is_enrolled_in "$condition"; then set=both enrolments+=("$condition"); fi
  store "$set" "$condition"
  for enrolment in "${enrolments[@]}"; do
    row=$condition
    [[ $enrolment == clean ]] || row+=_in_place
    for name in "${own_names[@]}"; do
      own_row "$name" "$condition" "$enrolment" "$row"
      [[ $enrolment == clean ]] || in_place_rows+=("scores/$row/$name$plus")
      [[ -z $plus ]] || readers+=("scores/$row/$name$plus")
    done
    for name in "${scorer_names[@]}"; do
      outside_row "$name" "$condition" "$enrolment" "$row"
      readers+=("scores/$row/$name$plus")
    done
  done
  audio_rows+=("$(printf '%s\n' "${readers[@]}")")
}

features=(extract-feats --config="${IN}conf/mfcc.conf" --seed="$seed" ark:- ark:- "|")
step copy-table --resample="$rate" --channel=0 "${IN}data/background" ark:- "|" "${features[@]}" \
  train-ubm --num-gauss=256 --seed="$seed" ark:- "${OUT}models/gmm/ubm"
training=(train-robust --seed="$seed" --sample-frequency="$rate" --channel=0 "${IN}data/background")
step "${training[@]}" --output="${OUT}models/robust/system"
step "${training[@]}" --ivectors --output="${OUT}models/ivector/system"

declare -A stored=()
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
