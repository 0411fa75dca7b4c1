"""Sequences of kernels, and the state that leaks from one into the next. See docs/state-leaks.md."""
