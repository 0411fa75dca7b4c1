"""Guesses how to call a header's kernels. `init` writes the guesses down, and `diff` runs them."""
