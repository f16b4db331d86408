#!/usr/bin/env bash
# Serve a teacher, or a base model with its adapters, as MODEL@http://127.0.0.1:8000/v1 and NAME@http://127.0.0.1:8000/v1.
#   launch/vllm.sh Qwen/Qwen3-32B
#   launch/vllm.sh Qwen/Qwen3-1.7B tuned=runs/sft improved=runs/rl -- --max-model-len 8192
# It listens on loopback. To open it to other machines, set VLLM_BIND, and VLLM_API_KEY to what clients have in
# MARKOVTUNE_API_KEY. GPUS is the number of GPUs to split the model over, and LORA_RANK the largest adapter's rank.
set -euo pipefail
[ $# -ge 1 ] || { echo "usage: $0 MODEL [NAME=ADAPTER ...] [-- flags of vllm serve]" >&2; exit 2; }
command=(vllm serve "$1" --host "${VLLM_BIND:-127.0.0.1}" --port "${PORT:-8000}" --tensor-parallel-size "${GPUS:-1}")
command+=(--generation-config vllm)  # or the checkpoint's top-k and penalties would apply
shift
adapters=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do adapters+=("$1"); shift; done
if [ ${#adapters[@]} -gt 0 ]; then
    command+=(--enable-lora --max-lora-rank "${LORA_RANK:-16}" --lora-modules "${adapters[@]}")
fi
exec "${command[@]}" "${@:2}"
