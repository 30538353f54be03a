"""Looking for mistakes in books. Each module but `run` and `view` has some of the rules."""
