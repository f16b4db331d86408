# One 24 GB GPU. Qwen3-1.7B is strong at maths for its size, is under Apache-2.0, and takes the fast path. Estimated
# memory: 3.4 GB of weights and about 12 GB of activations and logits for 2,048 tokens. This has not been run on a GPU.
# markovtune pipeline --config pipeline-24gb --output_dir runs/24gb
model_name_or_path: Qwen/Qwen3-1.7B
generate: --task gsm8k
sft: --num_train_epochs 2 --gradient_accumulation_steps 2 --eval_problems 64 --eval_steps 0.25
rl: --task gsm8k --max_steps 300 --per_device_train_batch_size 128 --max_transitions 8 --max_completion_length 256
eval: --tasks gsm8k --concurrency 256
