# RL for a small model on a CPU, after a short SFT on hops.
# markovtune rl --config rl-hops --model_name_or_path TUNED --output_dir OUT
task: hops
depths: [3, 4]
max_steps: 24
num_generations: 6
per_device_train_batch_size: 36
lr_scheduler_type: linear
learning_rate: 2e-4
warmup_steps: 0
adam_beta2: 0.98
max_completion_length: 32
max_transitions: 6
pack_length: 512
eval_steps: 8
