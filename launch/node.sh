#!/usr/bin/env bash
# Run a command on every GPU of this machine. NUM_PROCESSES sets another number of ranks.
#   launch/node.sh zero2 sft --model_name_or_path MODEL --dataset_name DATA --output_dir OUT
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 ddp|zero2|zero3|zero3-offload COMMAND [flags]" >&2; exit 2; }
config="$(dirname "$0")/../configs/accelerate/$1.yaml"
shift
exec accelerate launch --config_file "$config" ${NUM_PROCESSES:+--num_processes "$NUM_PROCESSES"} \
    --main_process_port "${MASTER_PORT:-29500}" -m markovtune "$@"
