# The runner when --cmd is not given, such as "slurm --mem 2G".
# shellcheck shell=bash disable=SC2034
cmd=local
