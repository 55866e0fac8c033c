#!/usr/bin/env bash
# Training on speech contaminated with image-method room responses.
# Usage: sv recipe apasci-reverb --corpus DIR --work DIR [OPTION...]
#
#   --t60s "0.2 0.6"    the simulated study's T60s in seconds (0.2 0.4 0.6 0.8); "" leaves it out
#   --orders "4 8"      image orders (simulated: 2 4 6 8 10 18; measured: 4 10 18 full)
#   --rooms rooms.tsv   measured responses and their geometry, for the measured study
#   --noise AUDIO       added to the measured study's tests at 30 dB
#   --manifest FILE     the split, as lines `utterance train|enrol|test`
#   --systems "A B"     from mismatch, match, order_N, order_full, order_N_t60_T, robust and robust_unadapted
#   --position-errors "0.1 1"   also run order_18 with both positions wrong by these metres
#   --room-errors "1.1:1.3"     also run robust with the room's size and T60 wrong by these factors
set -euo pipefail
recipe=$(CDPATH="" cd -- "$(dirname -- "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SV_ROOT/recipes/steps.sh"

t60s="0.2 0.4 0.6 0.8"
orders=""
rooms=""
noise=""
manifest=""
position_errors=""
room_errors=""
parse_options "t60s orders rooms noise manifest position_errors room_errors" "$@"
within t60s 0.01 10 seconds
numbers position_errors
numbers orders full
for path in rooms noise manifest; do absolute $path; done
[[ -z $noise || -n $rooms ]] || die "--noise is for the measured study, so it needs --rooms"
[[ -z $noise ]] || check noise check-inputs --noise="$noise"
for name in $systems; do
  [[ $name =~ ^(mismatch|match|order_([0-9]+|full)(_t60_[0-9.]+)?|robust|robust_unadapted)$ ]] || die "--systems: there is no system $name"
done
for error in $room_errors; do [[ $error =~ ^[0-9.]+:[0-9.]+$ ]] || die "--room-errors: $error is not SIZE:T60"; done
notes=("Simulated T60s: ${t60s:-none}" "Measured rooms: ${rooms:-none}" "Noise in the measured rooms' tests: ${noise:-none}")
. "$recipe/conf/room.sh"

divide_corpus --study=reverb ${manifest:+--manifest="$IN$manifest"}
front_end mfcc
for set in train enrol test; do decode "all/$set"; done

# Each function declares one kind of step. A SET is train, enrol or test, and a CONDITION is where the tests are heard.

# features SET NAME [COMMAND... "|"]: the set's audio, through any commands, as features called NAME.
features() {
  local set=$1 name=$2 pipeline=("${@:3}")
  step cat "${IN}tmp/all/$set/wav.$JOB" "|" "${pipeline[@]}" \
    extract-feats --config="${IN}conf/mfcc.conf" --seed="$seed" ark:- "ark:${OUT}tmp/all/$set/$name.feats.$JOB"
}

# reverberate CONDITION COMMAND...: the tests, and a minute of other people, through the commands that stand for a room.
reverberate() {
  local condition=$1 pipeline=("${@:2}")
  local tests=tmp/all/test/$condition
  step cat "${IN}tmp/all/test/wav.$JOB" "|" "${pipeline[@]}" ">" "$OUT$tests.wav.$JOB"
  step extract-feats --config="${IN}conf/mfcc.conf" --seed="$seed" "ark:$IN$tests.wav.$JOB" "ark:$OUT$tests.feats.$JOB"
  step copy-table --resample="$rate" --channel=0 "${IN}data/room" ark:- "|" "${pipeline[@]}" \
    ">" "${OUT}tmp/room/$condition.ark"
}

# train NAME [CONTAMINATE-RIR OPTION...]: a UBM and speakers called NAME, from dry or contaminated speech.
train() {
  local name=$1 set contaminate=()
  local models=models/$name
  (($# == 1)) || contaminate=(contaminate-rir "${@:2}" --float ark:- ark:- "|")
  for set in train enrol; do features $set "$name" "${contaminate[@]}"; done
  step cat "${IN}tmp/all/train/$name.feats.$JOB" "|" train-ubm --num-gauss=256 --seed="$seed" ark:- "$OUT$models/ubm"
  step map-adapt --spk2utt="${IN}data/all/enrol/$JOB/spk2utt" "$IN$models/ubm" \
    "ark:${IN}tmp/all/enrol/$name.feats.$JOB" "ark:$OUT$models/speakers.$JOB"
  step cat "$IN$models/speakers.$JOB" ">" "$OUT$models/speakers"
}

# gmm_row CONDITION SYSTEM NAME [SUFFIX]: the models that train called NAME, as the row CONDITION[SUFFIX]/SYSTEM.
# Its threshold is that of the dry models on dry tests.
gmm_row() {
  local condition=$1 system=$2 models=models/$3 row=$1${4-}
  step score "$IN$models/ubm" "ark:$IN$models/speakers" "ark:${IN}tmp/all/test/$condition.feats.$JOB" \
    "${IN}data/all/test/$JOB.trials" "${OUT}tmp/all/scores/$row/$system.$JOB"
  result "$row" "$system" clean/match
}

# robust_scores SYSTEM_FILE SPEAKERS TESTS NAME: scores called NAME.
robust_scores() {
  local file=$1 speakers=$2 tests=$3 name=$4
  step score-robust "$IN$file" "ark:$IN$speakers" "ark:$IN$tests" "${IN}data/all/test/$JOB.trials" \
    "${OUT}tmp/all/scores/$name.$JOB"
}

# robust_row CONDITION SYSTEM SIZE T60 [SUFFIX]: it knows the room's size and T60 and, unless SYSTEM is
# robust_unadapted, a minute of speech in it. Its threshold is the unadapted system's on dry tests.
robust_row() {
  local condition=$1 system=$2 size=$3 t60=$4 row=$1${5-}
  local models=models/robust/${size}_$t60 dry_scores=clean/robust_${size}_$t60
  local file=$models/system
  step train-robust --seed="$seed" --sample-frequency="$rate" --channel=0 --room="$size" --t60="$t60" \
    --calibrate=false "${IN}data/background" --output="$OUT$file"
  step enrol-robust --spk2utt="${IN}data/all/enrol/$JOB/spk2utt" "$IN$file" "ark:${IN}tmp/all/enrol/wav.$JOB" \
    "ark:$OUT$models/speakers.$JOB"
  step cat "$IN$models/speakers.$JOB" ">" "$OUT$models/speakers"
  robust_scores "$file" "$models/speakers" "tmp/all/test/wav.$JOB" "$dry_scores"
  if [[ $system == robust ]]; then
    step adapt-room "$IN$file" "ark:${IN}tmp/room/$condition.ark" "$OUT$models/$row.system"
    file=$models/$row.system
  fi
  robust_scores "$file" "$models/speakers" "tmp/all/test/$condition.wav.$JOB" "$row/$system"
  result "$row" "$system" "$dry_scores"
}

# scaled NUMBERS FACTOR: print numbers that have commas between, each times the factor.
scaled() {
  awk -v list="$1" -v factor="$2" 'BEGIN {
    count = split(list, numbers, ",")
    for (i = 1; i <= count; i++) printf "%s%g", (i > 1 ? "," : ""), numbers[i] * factor
  }'
}

# study CONDITION SIZE SOURCE MIC AZIMUTH T60 "ORDER..." CONTAMINATE-RIR OPTION...: every row of one room.
# The options give its true response, and each ORDER is what follows order_ in a system's name.
study() {
  local condition=$1 size=$2 source=$3 mic=$4 azimuth=$5 t60=$6 own_orders=$7 true_response=("${@:8}")
  local system order assumed_t60 error
  local geometry=(--room="$size" --source="$source" --mic="$mic")
  [[ $azimuth == - ]] || geometry+=(--azimuth="$azimuth")
  local usual=mismatch
  for order in $own_orders; do usual+=" order_$order"; done
  usual+=" match robust_unadapted robust"

  for system in ${systems:-$usual}; do
    case $system in
      mismatch) gmm_row "$condition" mismatch clean ;;
      match)
        train "$condition/match" "${true_response[@]}"
        gmm_row "$condition" match "$condition/match"
        ;;
      order_*)
        order=${system#order_}
        order=${order%_t60_*}
        assumed_t60=$t60
        [[ $system != *_t60_* ]] || assumed_t60=${system#*_t60_}
        [[ $order != full ]] || order=""
        train "$condition/$system" "${geometry[@]}" --t60="$assumed_t60" ${order:+--order="$order"}
        gmm_row "$condition" "$system" "$condition/$system"
        ;;
      robust*) robust_row "$condition" "$system" "$size" "$t60" ;;
    esac
  done
  for error in $position_errors; do
    train "$condition/moved_$error" "${geometry[@]}" --t60="$t60" --order=18 --position-error="$error" --seed="$seed"
    gmm_row "$condition" order_18 "$condition/moved_$error" "_moved_$error"
  done
  for error in $room_errors; do
    local size_factor=${error%:*} t60_factor=${error#*:}
    robust_row "$condition" robust "$(scaled "$size" "$size_factor")" "$(scaled "$t60" "$t60_factor")" \
      "_size_${size_factor}_t60_$t60_factor"
  done
}

# The room of conf/room.sh at each of --t60s. Its responses are kept, and listed as a rooms.tsv, for the report.
simulated_study() {
  local t60 response cells=(file room source mic azimuth t60)
  for t60 in $t60s; do
    simulated_room "$t60"
    claim "t60_$t60" "--t60s $t60"
    reverberate "t60_$t60" contaminate-rir "${response[@]}" --float ark:- ark:-
    study "t60_$t60" "$room" "$source" "$mic" "$azimuth" "$t60" "${orders:-2 4 6 8 10 18}" "${response[@]}"
    step contaminate-rir "${response[@]}" --sample-frequency="$rate" --write-rir="${OUT}rooms/t60_$t60.wav"
    cells+=("t60_$t60.wav" "$room" "$source" "$mic" "$azimuth" "$t60")
    tell_report "${NEEDS}rooms/t60_$t60.wav"
  done
  step printf '%s\t%s\t%s\t%s\t%s\t%s\n' "${cells[@]}" ">" "${OUT}rooms/simulated.tsv"
  tell_report --rooms="${IN}rooms/simulated.tsv"
}

# Each response of --rooms. Every order is also tried with a wrong T60, as in the paper.
measured_study() {
  local listing condition size source mic azimuth t60 file response order
  local own_orders="${orders:-4 10 18} full" add_noise=()
  for order in $own_orders; do own_orders+=" ${order}_t60_0.3"; done
  if [[ -n $noise ]]; then
    add_noise=("|" add-noise --snr=30 --noise="$IN$noise" --noise-channel=0 --resample --seed="$seed" --float ark:- ark:-)
  fi
  listing=$(list-rooms "$rooms") || withdraw
  tell_report --rooms="$IN$rooms"
  while IFS=$'\t' read -r condition size source mic azimuth t60 file; do
    claim "$condition" "$file"
    check rooms check-inputs --rirs="$file"
    response=(--rir="$IN$file" --rir-channel=0 --resample)
    reverberate "$condition" contaminate-rir "${response[@]}" --float ark:- ark:- "${add_noise[@]}"
    study "$condition" "$size" "$source" "$mic" "$azimuth" "$t60" "$own_orders" "${response[@]}"
    tell_report "$NEEDS$file"
  done <<<"$listing"
}

train clean
features test clean
gmm_row clean match clean
claim clean "the dry speech"
[[ -z $t60s ]] || simulated_study
[[ -z $rooms ]] || measured_study
finish reverb --baseline=mismatch
