"""From claims to verdicts and counterexamples."""
