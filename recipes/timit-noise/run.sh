#!/usr/bin/env bash
# Spectral subtraction and acoustic model enhancement in noise.
# Usage: sv recipe timit-noise --corpus DIR --work DIR [OPTION...]
#
#   --snrs "5 10"       SNRs in dB (5 10 15 20 25)
#   --noise white|AUDIO the type B noise (white), or a folder of noises; may be repeated
#   --alpha A --beta B  of the subtraction (1, 0.1); from lists, the best pair on the background speakers is used
#   --systems "A B"     from AC0, ACI to ACV, AC1 to AC5, AC5_power and robust (all of these), and VTS
#   --open-set          half the speakers never enrol, and give all the impostor trials (TIMIT is always so)
#   --gains "-12 12"    also run robust with the tests' level moved by these dB
set -euo pipefail
recipe=$(CDPATH="" cd -- "$(dirname -- "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR
. "$recipe/path.sh"
. "$recipe/cmd.sh"
. "$SV_ROOT/recipes/steps.sh"

snrs="5 10 15 20 25"
noise=()
alpha=1
beta=0.1
gains=""
open_set=false
parse_options "snrs noise alpha beta gains open_set" "$@"
within snrs -100 200 dB
within alpha 0 100
within beta 0 0.999
within gains -120 120 dB
((${#noise[@]})) || noise=(white)
: "${systems:=AC0 ACI ACII ACIII ACIV ACV AC1 AC2 AC3 AC4 AC5 AC5_power robust}"
[[ $alpha$beta == *" "* ]] && tune=true || tune=false
notes=("Open set: $open_set" "SNRs: $snrs dB" "Noise: ${noise[*]}")
notes+=("Subtraction: alpha $alpha, beta $beta; conf/subtraction.conf holds the pair used")

divide_corpus --study=noise --dev="$tune" --open-set="$open_set"
front_end magnitude
front_end power --use-power=true
subtraction=--config=${IN}conf/subtraction.conf

# Each function declares one kind of step. A SET is GROUP/enrol or GROUP/test, and NAME names a kind of features.

# noisy SET SNR NOISE: set `mix` to add-noise and its options. Enrolment and test take different halves of a recording.
noisy() {
  local set=$1 snr=$2 source=$3 region=0.5,1
  [[ $set != */enrol ]] || region=0,0.5
  mix=(add-noise --snr="$snr" --noise="$source" --seed="$seed" --vad="ark:${IN}tmp/$set/vad.$JOB" --resample
    --noise-channel=0 --noise-region="$region")
}

# features SET NAME FRONT_END INPUT [COMMAND... "|"]: features of the clean signal's speech frames.
features() {
  local set=$1 name=$2 front_end=$3 input=$4 pipeline=("${@:5}")
  step "${pipeline[@]}" extract-feats --config="${IN}conf/$front_end.conf" --seed="$seed" \
    --vad="ark:${IN}tmp/$set/vad.$JOB" "ark:$input" "ark:${OUT}tmp/$set/$name.feats.$JOB"
}

# subtracted SET NAME FRONT_END MEL SPEC-SUB OPTION...: also keeps the noise that was subtracted, for AME.
subtracted() {
  local set=$1 name=$2 front_end=$3 mel=$4 options=("${@:5}")
  features "$set" "$name" "$front_end" - spec-sub "${options[@]}" --write-noise="ark:${OUT}tmp/$set/$name.noise.$JOB" \
    "ark:${IN}tmp/$set/$mel.mel.$JOB" ark:- "|"
}

# type_a SET SNR: a fixed white spectrum, which subtraction knows.
type_a() {
  local set=$1 snr=$2
  local name=white_${snr}dB/A
  noisy "$set" "$snr" white
  step "${mix[@]}" --feat-config="${IN}conf/magnitude.conf" --write-noise="ark:${OUT}tmp/$set/$name.added.$JOB" \
    "ark:${IN}tmp/$set/wav.$JOB" "ark:${OUT}tmp/$set/$name.mel.$JOB"
  features "$set" "$name" magnitude "${IN}tmp/$set/$name.mel.$JOB"
  subtracted "$set" "${name}_sub" magnitude "$name" "$subtraction" --noise="ark:${IN}tmp/$set/$name.added.$JOB"
}

# type_b SET SNR NOISE CONDITION FRONT_END: noise in the waveform, estimated from a second at each end.
type_b() {
  local set=$1 snr=$2 source=$3 condition=$4 front_end=$5
  local name=$condition/B_$front_end
  local mel=tmp/$set/$name.mel.$JOB
  noisy "$set" "$snr" "$source"
  step "${mix[@]}" --pad=1 --float "ark:${IN}tmp/$set/wav.$JOB" ark:- "|" \
    extract-feats --config="${IN}conf/$front_end.conf" --seed="$seed" --output=mel ark:- "ark:$OUT$mel"
  features "$set" "$name" "$front_end" - spec-sub --alpha=0 --pad-frames=100 "ark:$IN$mel" ark:- "|"
  subtracted "$set" "${name}_sub" "$front_end" "$name" "$subtraction" --pad-frames=100
}

# gmm_ubm GROUP TRAIN TEST SCORES [SCORE OPTION...]: train and enrol on one kind of features, and test on another.
gmm_ubm() {
  local group=$1 train=$2 test=$3 scores=$4 options=("${@:5}")
  local models=models/$group/$train enrolment=tmp/$group/enrol/$train.feats.$JOB
  step cat "$IN$enrolment" "|" train-ubm --num-gauss=64 --seed="$seed" ark:- "$OUT$models/ubm"
  step map-adapt --spk2utt="${IN}data/$group/enrol/$JOB/spk2utt" "$IN$models/ubm" "ark:$IN$enrolment" \
    "ark:$OUT$models/speakers.$JOB"
  step cat "$IN$models/speakers.$JOB" ">" "$OUT$models/speakers"
  step score "${options[@]}" "$IN$models/ubm" "ark:$IN$models/speakers" "ark:${IN}tmp/$group/test/$test.feats.$JOB" \
    "${IN}data/$group/test/$JOB.trials" "${OUT}tmp/$group/scores/$scores.$JOB"
}

# ame GROUP FRONT_END TEST SCORES [SUBTRACTION]: clean models, enhanced for each test's own noise.
ame() {
  local group=$1 front_end=$2 test=$3 scores=$4 config=${5:-$subtraction}
  gmm_ubm "$group" "clean/$front_end" "$test" "$scores" --compensate=ame --feat-config="${IN}conf/$front_end.conf" \
    "$config" --noise="ark:${IN}tmp/$group/test/$test.noise.$JOB"
}

# robust GROUP CONDITION [COMMAND... "|"]: the robust system, which gets the waveform and nothing else.
robust() {
  local group=$1 condition=$2 pipeline=("${@:3}")
  step cat "${IN}tmp/$group/test/wav.$JOB" "|" "${pipeline[@]}" score-robust "${IN}models/robust/system" \
    "ark:${IN}models/robust/$group.speakers" ark:- "${IN}data/$group/test/$JOB.trials" \
    "${OUT}tmp/$group/scores/$condition/robust.$JOB"
}

# system GROUP CONDITION SYSTEM: the paper's Table 1.
system() {
  local group=$1 condition=$2 name=$3
  local scores=$condition/$name type_a=$condition/A type_b=$condition/B_magnitude power=$condition/B_power
  case $name in
    AC0) gmm_ubm "$group" clean/magnitude clean/magnitude "$scores" ;;
    AC0_power) gmm_ubm "$group" clean/power clean/power "$scores" ;;
    ACI) gmm_ubm "$group" clean/magnitude "$type_a" "$scores" ;;
    ACII) gmm_ubm "$group" clean/magnitude "${type_a}_sub" "$scores" ;;
    ACIII) gmm_ubm "$group" "$type_a" "$type_a" "$scores" ;;
    ACIV) gmm_ubm "$group" "${type_a}_sub" "${type_a}_sub" "$scores" ;;
    ACV) ame "$group" magnitude "${type_a}_sub" "$scores" ;;
    AC1) gmm_ubm "$group" clean/magnitude "$type_b" "$scores" ;;
    AC2) gmm_ubm "$group" clean/magnitude "${type_b}_sub" "$scores" ;;
    AC3) gmm_ubm "$group" "$type_b" "$type_b" "$scores" ;;
    AC4) gmm_ubm "$group" "${type_b}_sub" "${type_b}_sub" "$scores" ;;
    AC5) ame "$group" magnitude "${type_b}_sub" "$scores" ;;
    AC5_power) ame "$group" power "${power}_sub" "$scores" ;;
    VTS) gmm_ubm "$group" clean/power "$power" "$scores" --compensate=vts --feat-config="${IN}conf/power.conf" \
      --noise="ark:${IN}tmp/$group/test/${power}_sub.noise.$JOB" ;;
  esac
}

# rows CONDITION SYSTEM...: those of the systems that were asked for. A GMM's threshold is that of clean GMMs.
rows() {
  local condition=$1 name group
  for name in "${@:2}"; do
    [[ " $systems " == *" $name "* ]] || continue
    for group in $groups; do system "$group" "$condition" "$name"; done
    case $name in
      robust) result "$condition" "$name" ;;
      AC5_power | VTS) result "$condition" "$name" clean/AC0_power ;;
      *) result "$condition" "$name" clean/AC0 ;;
    esac
  done
}

# robust_rows CONDITION [SNR NOISE]: the robust system at the tests' own level, and at each of --gains.
robust_rows() {
  local condition=$1 snr=${2-} source=${3-} gain row group pipeline
  for gain in "" $gains; do
    row=$condition${gain:+_gain_$gain}
    for group in $groups; do
      pipeline=()
      if [[ -n $snr ]]; then
        noisy "$group/test" "$snr" "$source"
        pipeline=("${mix[@]}" --float ark:- ark:- "|")
      fi
      [[ -z $gain ]] || pipeline+=(copy-table --gain="$gain" --float ark:- ark:- "|")
      robust "$group" "$row" "${pipeline[@]}"
    done
    rows "$row" robust
  done
}

for name in $systems; do
  [[ $name =~ ^(AC[0-5]|ACI{1,3}|ACI?V|AC5_power|VTS|robust)$ ]] || die "--systems: there is no system $name"
done
sets=()
for group in $groups dev; do sets+=("$group/enrol" "$group/test"); done

for set in "${sets[@]}"; do
  decode "$set"
  step compute-vad --feat-config="${IN}conf/magnitude.conf" "ark:${IN}tmp/$set/wav.$JOB" "ark:${OUT}tmp/$set/vad.$JOB"
  for spectrum in magnitude power; do features "$set" "clean/$spectrum" "$spectrum" "${IN}tmp/$set/wav.$JOB"; done
  for snr in $snrs; do type_a "$set" "$snr"; done
done

training=()
for group in $groups; do
  training+=("ark:${IN}tmp/$group/enrol/wav.$JOB")
  step enrol-robust --spk2utt="${IN}data/$group/enrol/$JOB/spk2utt" "${IN}models/robust/system" \
    "ark:${IN}tmp/$group/enrol/wav.$JOB" "ark:${OUT}models/robust/$group.speakers.$JOB"
  step cat "${IN}models/robust/$group.speakers.$JOB" ">" "${OUT}models/robust/$group.speakers"
  for name in AC0 AC0_power; do system "$group" clean $name; done
done
((background == 0)) || training+=("${IN}data/background")
step train-robust --seed="$seed" --sample-frequency="$rate" --channel=0 --anywhere=false --calibrate=false \
  "${training[@]}" --output="${OUT}models/robust/system"

rows clean AC0
robust_rows clean
for snr in $snrs; do rows "white_${snr}dB" ACI ACII ACIII ACIV ACV; done
development=()
for source in "${noise[@]}"; do
  noise_source "$source" --halves
  for snr in $snrs; do
    condition=${stem}_${snr}dB
    claim "$condition" "--noise $source"
    for set in "${sets[@]}"; do
      for spectrum in magnitude power; do type_b "$set" "$snr" "$noise_word" "$condition" "$spectrum"; done
    done
    rows "$condition" AC1 AC2 AC3 AC4 AC5 AC5_power VTS
    robust_rows "$condition" "$snr" "$noise_word"
    for a in $alpha; do
      for b in $beta; do
        pair=alpha=$a,beta=$b
        step printf '%s\n' --alpha="$a" --beta="$b" ">" "${OUT}conf/$pair.conf"
        subtracted dev/test "$condition/$pair" magnitude "$condition/B_magnitude" --config="${IN}conf/$pair.conf" --pad-frames=100
        ame dev magnitude "$condition/$pair" "$pair/$condition" --config="${IN}conf/$pair.conf"
        step cat "${IN}tmp/dev/scores/$pair/$condition.$JOB" ">" "${OUT}dev/$pair/$condition"
        development+=("${IN}dev/$pair/$condition")
      done
    done
  done
done

if $tune; then
  step cat "${IN}data/dev/test/$JOB.trials" ">" "${OUT}dev/trials"
  step pick-best "${IN}dev/trials" "${development[@]}" "${OUT}conf/subtraction.conf"
else
  step printf '%s\n' --alpha="$alpha" --beta="$beta" ">" "${OUT}conf/subtraction.conf"
fi
finish noise --baseline=AC1 --baseline=ACI --baseline=AC0
