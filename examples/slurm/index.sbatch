#!/bin/bash
# Indexes a dataset as a Slurm array:  sbatch index.sbatch INDEX_STORE SOURCE [PATH...]
#SBATCH --job-name=dsfs-index
#SBATCH --array=0-15
#SBATCH --cpus-per-task=4
#SBATCH --mem=2G
#SBATCH --requeue
set -euo pipefail

# sbatch passes on the variables of an srun shell that it is called from. They
# would make this script look like one task of several, though it runs once.
unset SLURM_STEP_NUM_TASKS
export SLURM_PROCID=0

# The cache belongs on the node's own disk. A scan reads each byte once, so no
# data need be kept; a task that is requeued on the same node still resumes.
export DSFS_CACHE_DIR="${TMPDIR:-/tmp}/dsfs-$UID"
exec dsfs index --cache-size 0 --part auto --index-store "$@"
