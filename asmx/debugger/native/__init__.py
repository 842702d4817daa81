"""The core that is the real x86-64 process."""
