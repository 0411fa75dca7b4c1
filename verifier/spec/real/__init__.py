"""Real functions: their expressions, and three ways to enclose their exact values."""
