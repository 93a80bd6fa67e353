#!/usr/bin/env bash
#SBATCH --job-name=sluice
#SBATCH --array=0-7
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=8
#SBATCH --mem=16G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=sluice-%A_%a.log

# One job in shards, each in a task with a GPU and a private server. The arguments are those of
# `sluice filter`, which must be on PATH:
#
#   sbatch slurm-array.sh /data/raw -o /data/small -f resize:width=1024
#   SHARDS=8 sbatch --array=2,5 slurm-array.sh ...    # only these shards, again
set -euo pipefail

refuse() {
  echo "slurm-array.sh: $*" >&2
  exit 2
}

[[ ${SLURM_ARRAY_TASK_ID:-} ]] || refuse "submit it with sbatch, as an array"
# Only an array from 0 without gaps tells how many shards there are.
if [[ -z ${SHARDS:-} ]] && ((SLURM_ARRAY_TASK_MAX != SLURM_ARRAY_TASK_COUNT - 1)); then
  refuse "use --array=0-LAST, or set SHARDS to the number of shards in the whole job"
fi

export SLUICE_BACKEND=${SLUICE_BACKEND:-cuda} # Fail, rather than filter on the CPU.
unset SLUICE_SERVER                           # sbatch passes on the submitter's variables.
exec sluice filter --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" --skip-existing "$@"
