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

t60s="0.2 0.4 0.6 0.8" orders="" rooms="" noise="" manifest="" position_errors="" room_errors=""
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

# features SET NAME [COMMAND... "|"]: the set's audio, through any commands, as features called NAME.
features() {
  step cat "${IN}tmp/all/$1/wav.$JOB" "|" "${@:3}" extract-feats --config="${IN}conf/mfcc.conf" --seed="$seed" ark:- \
    "ark:${OUT}tmp/all/$1/$2.feats.$JOB"
}

# train NAME [CONTAMINATE-RIR OPTION...]: a UBM and speakers from dry or contaminated speech.
train() {
  local set contaminate=()
  (($# == 1)) || contaminate=(contaminate-rir "${@:2}" --float ark:- ark:- "|")
  for set in train enrol; do features $set "$1" "${contaminate[@]}"; done
  step cat "${IN}tmp/all/train/$1.feats.$JOB" "|" train-ubm --num-gauss=256 --seed="$seed" ark:- "${OUT}models/$1/ubm"
  step map-adapt --spk2utt="${IN}data/all/enrol/$JOB/spk2utt" "${IN}models/$1/ubm" "ark:${IN}tmp/all/enrol/$1.feats.$JOB" \
    "ark:${OUT}models/$1/speakers.$JOB"
  step cat "${IN}models/$1/speakers.$JOB" ">" "${OUT}models/$1/speakers"
}

# row CONDITION SYSTEM MODELS TESTS: its threshold is that of the dry models on dry tests.
row() {
  step score "${IN}models/$3/ubm" "ark:${IN}models/$3/speakers" "ark:${IN}tmp/all/test/$4.feats.$JOB" \
    "${IN}data/all/test/$JOB.trials" "${OUT}tmp/all/scores/$1/$2.$JOB"
  result "$1" "$2" clean/match
}

# robust_scores SYSTEM MODELS TESTS NAME
robust_scores() { step score-robust "$IN$1" "ark:$IN$2" "ark:$IN$3" "${IN}data/all/test/$JOB.trials" "${OUT}tmp/all/scores/$4.$JOB"; }

# robust_row CONDITION SYSTEM SIZE T60: it knows the room's size and T60 and, unless unadapted, a minute of speech in it.
# Its threshold is the unadapted system's on dry tests.
robust_row() {
  local models=models/robust/$3_$4 system=models/robust/$3_$4/system
  step train-robust --seed="$seed" --sample-frequency="$rate" --resample --channel=0 --room="$3" --t60="$4" --calibrate=false \
    "${IN}data/background" --output="$OUT$system"
  step enrol-robust --spk2utt="${IN}data/all/enrol/$JOB/spk2utt" "$IN$system" "ark:${IN}tmp/all/enrol/wav.$JOB" \
    "ark:$OUT$models/speakers.$JOB"
  step cat "$IN$models/speakers.$JOB" ">" "$OUT$models/speakers"
  robust_scores "$system" "$models/speakers" "tmp/all/test/wav.$JOB" "clean/robust_$3_$4"
  if [[ $2 == robust ]]; then
    step copy-table --resample="$rate" --channel=0 "${IN}data/room" ark:- "|" "${heard[@]}" \
      adapt-room "$IN$system" ark:- "$OUT$models/$1.system"
    system=$models/$1.system
  fi
  robust_scores "$system" "$models/speakers" "$tests" "$1/$2"
  result "$1" "$2" "clean/robust_$3_$4"
}

# scaled NUMBERS FACTOR
scaled() { awk -v list="$1" -v factor="$2" 'BEGIN { n = split(list, x, ","); for (i = 1; i <= n; i++) printf "%s%g", (i > 1 ? "," : ""), x[i] * factor }'; }

# study CONDITION SIZE T60 SYSTEM...: `geometry` and `response` hold the room's options, and `heard` what its tests go through.
study() {
  local name order assumed error tests=tmp/all/test/$1.wav.$JOB
  step cat "${IN}tmp/all/test/wav.$JOB" "|" "${heard[@]:0:${#heard[@]}-1}" ">" "$OUT$tests"
  step extract-feats --config="${IN}conf/mfcc.conf" --seed="$seed" "ark:$IN$tests" "ark:${OUT}tmp/all/test/$1.feats.$JOB"
  for name in ${systems:-${@:4}}; do
    case $name in
      mismatch) row "$1" mismatch clean "$1" ;;
      match) train "$1/match" "${response[@]}" && row "$1" match "$1/match" "$1" ;;
      robust*) robust_row "$1" "$name" "$2" "$3" ;;
      order_*)
        order=${name#order_} && order=${order%%_*} && order=${order#full}
        [[ $name == *_t60_* ]] && assumed=${name##*_} || assumed=$3
        train "$1/$name" "${geometry[@]}" --t60="$assumed" ${order:+--order="$order"}
        row "$1" "$name" "$1/$name" "$1"
        ;;
    esac
  done
  for error in $position_errors; do
    train "$1/moved_$error" "${geometry[@]}" --t60="$3" --order=18 --position-error="$error" --seed="$seed"
    row "$1_moved_$error" order_18 "$1/moved_$error" "$1"
  done
  for error in $room_errors; do
    robust_row "$1_size_${error%:*}_t60_${error#*:}" robust "$(scaled "$2" "${error%:*}")" "$(scaled "$3" "${error#*:}")"
  done
}

# place SIZE SOURCE MIC AZIMUTH
place() {
  geometry=(--room="$1" --source="$2" --mic="$3")
  [[ $4 == - ]] || geometry+=(--azimuth="$4")
}

train clean
features test clean
row clean match clean clean
claim clean "the dry speech"

plans=() listed=(file room source mic azimuth t60)
for t60 in $t60s; do
  place "$room" "$source" "$mic" "$azimuth"
  simulated_room "$t60"
  claim "t60_$t60" "--t60s $t60"
  heard=(contaminate-rir "${response[@]}" --float ark:- ark:- "|")
  names=()
  for order in ${orders:-2 4 6 8 10 18}; do names+=("order_$order"); done
  study "t60_$t60" "$room" "$t60" mismatch "${names[@]}" match robust_unadapted robust
  step contaminate-rir "${response[@]}" --sample-frequency="$rate" --write-rir="${OUT}rooms/t60_$t60.wav"
  listed+=("t60_$t60.wav" "$room" "$source" "$mic" "$azimuth" "$t60")
  plans+=("${NEEDS}rooms/t60_$t60.wav")
done
if [[ -n $t60s ]]; then
  step printf '%s\t%s\t%s\t%s\t%s\t%s\n' "${listed[@]}" ">" "${OUT}rooms/simulated.tsv"
  plans+=(--rooms="${IN}rooms/simulated.tsv")
fi

if [[ -n $rooms ]]; then
  measured=$(list-rooms "$rooms") || withdraw
  plans+=(--rooms="$IN$rooms")
  while IFS=$'\t' read -r condition room source mic azimuth t60 file; do
    place "$room" "$source" "$mic" "$azimuth"
    claim "$condition" "$file"
    check rooms check-inputs --rirs="$file"
    response=(--rir="$IN$file" --rir-channel=0 --resample)
    heard=(contaminate-rir "${response[@]}" --float ark:- ark:- "|")
    [[ -z $noise ]] || heard+=(add-noise --snr=30 --noise="$IN$noise" --noise-channel=0 --resample --seed="$seed" --float ark:- ark:- "|")
    names=()
    for suffix in "" _t60_0.3; do
      for order in ${orders:-4 10 18} full; do names+=("order_$order$suffix"); done
    done
    study "$condition" "$room" "$t60" mismatch "${names[@]}" match robust_unadapted robust
    plans+=("$NEEDS$file")
  done <<<"$measured"
fi
finish reverb --baseline=mismatch "${plans[@]}"
