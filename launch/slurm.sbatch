#!/usr/bin/env bash
# Run a command on several nodes. Submit it from the checkout, with OUT on a file system that all nodes share:
#   sbatch --nodes 2 launch/slurm.sbatch zero3 sft --model_name_or_path MODEL --dataset_name DATA --output_dir OUT
# After pre-emption, or shortly before its time limit, the job is queued again and resumes from its last checkpoint.
#SBATCH --job-name=markovtune
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --exclusive
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: sbatch $0 ddp|zero2|zero3|zero3-offload COMMAND [flags]" >&2; exit 2; }
config="configs/accelerate/$1.yaml"
shift
hosts=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1

# Only a node knows its own rank. The flags pass as arguments, so no shell reads them twice.
srun --kill-on-bad-exit bash -c 'exec accelerate launch --machine_rank "$SLURM_NODEID" "$@"' launch \
    --config_file "$config" --num_machines "$SLURM_JOB_NUM_NODES" \
    --num_processes $((SLURM_JOB_NUM_NODES * SLURM_GPUS_ON_NODE)) --rdzv_backend static \
    --main_process_ip "${hosts%%$'\n'*}" --main_process_port "${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}" \
    -m markovtune "$@" &
wait $!  # in the background, or the signal would wait for it
