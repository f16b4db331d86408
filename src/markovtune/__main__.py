from markovtune.cli import main

main()
