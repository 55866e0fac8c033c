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

snrs="5 10 15 20 25" noise=() alpha=1 beta=0.1 gains="" open_set=false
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

# noisy SET SNR NOISE: the options of add-noise. Enrolment and test take different halves of a recording.
noisy() {
  mix=(add-noise --snr="$2" --noise="$3" --seed="$seed" --vad="ark:${IN}tmp/$1/vad.$JOB" --resample --noise-channel=0)
  [[ $1 == */enrol ]] && mix+=("--noise-region=0,0.5") || mix+=("--noise-region=0.5,1")
}

# features SET NAME FRONT_END INPUT [COMMAND... "|"]
features() {
  step "${@:5}" extract-feats --config="${IN}conf/$3.conf" --seed="$seed" --vad="ark:${IN}tmp/$1/vad.$JOB" "ark:$4" \
    "ark:${OUT}tmp/$1/$2.feats.$JOB"
}

# subtracted SET NAME FRONT_END MEL SUBTRACTION OPTION: also keeps the noise that was subtracted, for AME.
subtracted() {
  features "$1" "$2" "$3" - spec-sub "$5" "$6" --write-noise="ark:${OUT}tmp/$1/$2.noise.$JOB" "ark:${IN}tmp/$1/$4.mel.$JOB" ark:- "|"
}

# type_a SET SNR: a fixed white spectrum, which subtraction knows.
type_a() {
  local name=white_$2dB/A
  noisy "$1" "$2" white
  step "${mix[@]}" --feat-config="${IN}conf/magnitude.conf" --write-noise="ark:${OUT}tmp/$1/$name.added.$JOB" \
    "ark:${IN}tmp/$1/wav.$JOB" "ark:${OUT}tmp/$1/$name.mel.$JOB"
  features "$1" "$name" magnitude "${IN}tmp/$1/$name.mel.$JOB"
  subtracted "$1" "${name}_sub" magnitude "$name" "$subtraction" --noise="ark:${IN}tmp/$1/$name.added.$JOB"
}

# type_b SET SNR NOISE CONDITION FRONT_END: noise in the waveform, estimated from a second at each end.
type_b() {
  local name=$4/B_$5
  noisy "$1" "$2" "$3"
  step "${mix[@]}" --pad=1 --float "ark:${IN}tmp/$1/wav.$JOB" ark:- "|" \
    extract-feats --config="${IN}conf/$5.conf" --seed="$seed" --output=mel ark:- "ark:${OUT}tmp/$1/$name.mel.$JOB"
  features "$1" "$name" "$5" - spec-sub --alpha=0 --pad-frames=100 "ark:${IN}tmp/$1/$name.mel.$JOB" ark:- "|"
  subtracted "$1" "${name}_sub" "$5" "$name" "$subtraction" --pad-frames=100
}

# gmm_ubm GROUP TRAIN TEST SCORES [SCORE OPTION...]: train and enrol on one kind of features, and test on another.
gmm_ubm() {
  local models=models/$1/$2
  step cat "${IN}tmp/$1/enrol/$2.feats.$JOB" "|" train-ubm --num-gauss=64 --seed="$seed" ark:- "$OUT$models/ubm"
  step map-adapt --spk2utt="${IN}data/$1/enrol/$JOB/spk2utt" "$IN$models/ubm" "ark:${IN}tmp/$1/enrol/$2.feats.$JOB" \
    "ark:$OUT$models/speakers.$JOB"
  step cat "$IN$models/speakers.$JOB" ">" "$OUT$models/speakers"
  step score "${@:5}" "$IN$models/ubm" "ark:$IN$models/speakers" "ark:${IN}tmp/$1/test/$3.feats.$JOB" \
    "${IN}data/$1/test/$JOB.trials" "${OUT}tmp/$1/scores/$4.$JOB"
}

# ame GROUP FRONT_END TEST SCORES [SUBTRACTION]: clean models, enhanced for each test's own noise.
ame() {
  gmm_ubm "$1" "clean/$2" "$3" "$4" --compensate=ame --feat-config="${IN}conf/$2.conf" "${5:-$subtraction}" \
    --noise="ark:${IN}tmp/$1/test/$3.noise.$JOB"
}

# robust GROUP CONDITION [COMMAND... "|"]: blind, so it gets the waveform and nothing else.
robust() {
  step cat "${IN}tmp/$1/test/wav.$JOB" "|" "${@:3}" score-robust "${IN}models/robust/system" \
    "ark:${IN}models/robust/$1.speakers" ark:- "${IN}data/$1/test/$JOB.trials" "${OUT}tmp/$1/scores/$2/robust.$JOB"
}

# system GROUP CONDITION SYSTEM: the paper's Table 1.
system() {
  local scores=$2/$3 a=$2/A b=$2/B_magnitude
  case $3 in
    AC0) gmm_ubm "$1" clean/magnitude clean/magnitude "$scores" ;;
    AC0_power) gmm_ubm "$1" clean/power clean/power "$scores" ;;
    ACI) gmm_ubm "$1" clean/magnitude "$a" "$scores" ;;
    ACII) gmm_ubm "$1" clean/magnitude "${a}_sub" "$scores" ;;
    ACIII) gmm_ubm "$1" "$a" "$a" "$scores" ;;
    ACIV) gmm_ubm "$1" "${a}_sub" "${a}_sub" "$scores" ;;
    ACV) ame "$1" magnitude "${a}_sub" "$scores" ;;
    AC1) gmm_ubm "$1" clean/magnitude "$b" "$scores" ;;
    AC2) gmm_ubm "$1" clean/magnitude "${b}_sub" "$scores" ;;
    AC3) gmm_ubm "$1" "$b" "$b" "$scores" ;;
    AC4) gmm_ubm "$1" "${b}_sub" "${b}_sub" "$scores" ;;
    AC5) ame "$1" magnitude "${b}_sub" "$scores" ;;
    AC5_power) ame "$1" power "$2/B_power_sub" "$scores" ;;
    VTS) gmm_ubm "$1" clean/power "$2/B_power" "$scores" --compensate=vts --feat-config="${IN}conf/power.conf" \
      --noise="ark:${IN}tmp/$1/test/$2/B_power_sub.noise.$JOB" ;;
  esac
}

# rows CONDITION SYSTEM...: those of the systems that were asked for. A GMM's threshold is that of clean GMMs.
rows() {
  local name group
  for name in "${@:2}"; do
    [[ " $systems " == *" $name "* ]] || continue
    for group in $groups; do system "$group" "$1" "$name"; done
    case $name in
      robust) result "$1" "$name" ;;
      AC5_power | VTS) result "$1" "$name" clean/AC0_power ;;
      *) result "$1" "$name" clean/AC0 ;;
    esac
  done
}

# blind_rows CONDITION [SNR NOISE]
blind_rows() {
  local gain group moved
  for gain in "" $gains; do
    for group in $groups; do
      moved=()
      if (($# > 1)); then noisy "$group/test" "$2" "$3" && moved=("${mix[@]}" --float ark:- ark:- "|"); fi
      [[ -z $gain ]] || moved+=(copy-table --gain="$gain" --float ark:- ark:- "|")
      robust "$group" "$1${gain:+_gain_$gain}" "${moved[@]}"
    done
    rows "$1${gain:+_gain_$gain}" robust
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
step train-robust --seed="$seed" --sample-frequency="$rate" --resample --channel=0 --anywhere=false --calibrate=false \
  "${training[@]}" --output="${OUT}models/robust/system"

rows clean AC0
blind_rows clean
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
    blind_rows "$condition" "$snr" "$noise_word"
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
