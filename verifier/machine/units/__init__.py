"""The matrix unit, the packers and their set-up, as far as they need nothing of other threads."""
