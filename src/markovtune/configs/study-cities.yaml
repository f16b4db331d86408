# The paper's city and state study, with its model and its sweep.
# markovtune study --config study-cities --output_dir runs/cities
name: cities
models: [meta-llama/Meta-Llama-3-8B-Instruct]
n: [2, 4, 6, 8, 10]
prompts: 200
split: all
