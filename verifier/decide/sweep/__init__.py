"""Decides error bounds by running every input, or by searching where there are too many."""
