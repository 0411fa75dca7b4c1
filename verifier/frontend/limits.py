"""The limits that docs/front-end.md states."""

SOURCE_BYTES = 4 << 20
ELF_BYTES = 64 << 20  # Both the file and the memory that it asks for.
COMPILER_SECONDS = 15
COMPILER_MEMORY = 2 << 30
DOWNLOAD_SECONDS = 900
CHUNKS = 65_536
STEPS_PER_CALL = 20_000_000
WORDS_PER_CALL = 200_000
DISTINCT_WORDS = 4_000_000  # Summed over the streams that differ.
RUN_SECONDS = 30
