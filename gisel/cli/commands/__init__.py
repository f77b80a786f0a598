"""One module a command. Each has EXAMPLES, `add_arguments(parser)` and `run(arguments)`."""
