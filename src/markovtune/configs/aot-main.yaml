# The AoT paper's main table: markovtune eval --config aot-main --models MODEL --output_dir OUT
tasks: [math, gsm8k, mbpp, longbench]
methods: [cot, cot_sc, self_refine, aflow, fot, aot]
temperature: 1.0
max_new_tokens: 2048
