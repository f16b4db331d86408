# The paper's alignment study, with its model and its sweep of 8 to 60 demonstrations.
# markovtune study --config study-alignment --output_dir runs/alignment
name: alignment
models: [deepseek-ai/deepseek-math-7b-base, counter, bayes]
n: [8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60]
prompts: 500
split: all
p: [0.8]
rules: fixed
