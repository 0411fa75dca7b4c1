"""What is built on the checker: max_pool2d, diff, mutation, replay and drafts of manifests."""
