"""A run's results in every format: each of html, junit, markdown, sarif and terminal has a `render(report)`."""
