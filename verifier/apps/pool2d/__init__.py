"""max_pool2d around an inner kernel: its shapes, its schedule, and the checks on both. See docs/pooling.md."""
