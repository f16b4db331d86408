# Long chains, for score against chain length and for the tokens that each deeper state takes to solve.
tasks: [math500]
methods: [cot, aot]
temperature: 1.0
max_new_tokens: 2048
max_transitions: 10
