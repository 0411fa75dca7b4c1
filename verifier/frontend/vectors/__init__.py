"""Our model of the vendor's SFPI compiler: a kernel's operations on vectors become instruction words.

Our sfpi.h records each operation as the kernel runs, so the trace is straight-line code. `translation` turns it into
instructions on values, `fusing` forms multiply-adds, `lanes` finds the lanes that have no value, and `allocation`
chooses registers. `rules` says how each release of the compiler does these things.
"""
