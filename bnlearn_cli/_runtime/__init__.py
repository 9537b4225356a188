"""JIT compilation, parallelism and progress reporting. This package contains no statistics."""
