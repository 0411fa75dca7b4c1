"""From the job of one kernel to its claims."""
