"""Holds kernels against earlier versions of themselves. See docs/diff.md."""
