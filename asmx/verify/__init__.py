"""The cross-checker behind `--verify`."""
