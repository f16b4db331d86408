# Eight 80 GB GPUs. Qwen3-8B takes the fast path, and its 16 GB of weights leave each GPU room for rollouts. Estimated
# memory with all weights trained under ZeRO-2: about 30 GB a GPU for weights and state, and 25 GB of activations.
# The teacher runs elsewhere: launch/vllm.sh Qwen/Qwen3-32B, with its port forwarded here. This has not been run.
# markovtune pipeline --config pipeline-8gpu --output_dir runs/8gpu
model_name_or_path: Qwen/Qwen3-8B
launch: zero2
generate: --task math --teacher Qwen/Qwen3-32B@http://127.0.0.1:8000/v1 --decontaminate math500 aime gsm8k
  --max_new_tokens 8192 --concurrency 128
sft: --use_peft false --num_train_epochs 2 --eval_problems 128 --eval_steps 0.25
rl: --task math --decontaminate math500 aime --use_peft false --max_steps 500 --per_device_train_batch_size 64
  --max_transitions 12 --eval_problems 128
eval: --tasks math500 gsm8k aime --max_new_tokens 8192
