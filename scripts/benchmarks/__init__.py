"""The areas of scripts/bench, and the harness that they share."""
