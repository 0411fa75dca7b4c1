"""Manifests, their jobs, the cache and the workers."""
