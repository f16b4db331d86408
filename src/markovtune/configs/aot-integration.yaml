# AoT's states as the entry points of tree search and reflection.
tasks: [math500, aime]
methods: [tot, fot, aot, aot+tot, aot+fot, aot+tot+reflection]
temperature: 1.0
max_new_tokens: 4096
