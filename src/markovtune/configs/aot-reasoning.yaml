# The AoT paper's table for reasoning models. AIME has 60 problems, so each is tried several times.
tasks: [aime, livecodebench, longbench]
methods: [cot, aflow, fot, aot]
temperature: 1.0
max_new_tokens: 32768
timeout: 1800
repeats: 4
