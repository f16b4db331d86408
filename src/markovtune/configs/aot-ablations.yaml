# What AoT owes to its DAG. The first method is the one that the table compares the others with.
tasks: [math500, gsm8k, mbpp, longbench]
methods: [aot, aot_no_decomposition, aot_no_dag]
temperature: 1.0
max_new_tokens: 2048
