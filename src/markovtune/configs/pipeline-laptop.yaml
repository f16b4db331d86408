# No GPU, and about 6 GB of memory. SmolLM2-135M is the largest model that a CPU tunes in minutes, and it can learn hops.
# markovtune pipeline --config pipeline-laptop --output_dir runs/laptop
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
generate: --task hops --limit 2000
sft: --config sft-hops --max_train_tokens 20000
rl: --config rl-hops
eval: --tasks hops --max_new_tokens 256
