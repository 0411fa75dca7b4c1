"""Picks a pooling kernel for a chip and a shape, and proves that the pick can do it. See docs/selection.md."""
