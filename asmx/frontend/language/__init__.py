"""AsmX: declarations, data, functions, frames and calls."""
