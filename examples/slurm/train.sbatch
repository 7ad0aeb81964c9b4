#!/bin/bash
# Runs a command on each rank, beside a mount:  sbatch train.sbatch INDEX_STORE SOURCE COMMAND...
# The command finds the mount in DATA, and its place in RANK and WORLD_SIZE.
#SBATCH --job-name=train
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=4
set -euo pipefail

export DSFS_INDEX_STORE=$1
source=$2
shift 2

# The ranks of a node share one cache, on its own disk.
exec srun --kill-on-bad-exit bash -euc '
    export RANK=$SLURM_PROCID WORLD_SIZE=$SLURM_NTASKS
    export DSFS_CACHE_DIR="${TMPDIR:-/tmp}/dsfs-$UID"
    DATA=$(mktemp -d)
    export DATA
    trap "rmdir \"\$DATA\"" EXIT
    dsfs mount "$0" "$DATA" -- "$@"' "$source" "$@"
