# One round in which a model teaches itself. Tune on the result, then run this again with the tuned model and a new seed:
# markovtune generate --config generate-self-teach --teacher runs/tuned-0 --task gsm8k --seed 1 --output_dir runs/data-1
# markovtune mix runs/data-0 runs/data-1 --output_dir runs/mix-1
# markovtune sft --model_name_or_path BASE --dataset_name runs/mix-1 --output_dir runs/tuned-1
attempts: 8
temperature: 1.0
max_new_tokens: 512
