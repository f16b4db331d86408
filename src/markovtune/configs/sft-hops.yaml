# The quickstart's training: a small model on a CPU, where many small steps beat a few large ones.
# markovtune sft --config sft-hops --dataset_name DATA --output_dir OUT
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
max_train_tokens: 120000
pack_length: 512
per_device_train_batch_size: 1
learning_rate: 1e-3
adam_beta2: 0.98
logging_steps: 50
