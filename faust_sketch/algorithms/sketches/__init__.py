"""What windows measure: banks of mergeable sketches, and their plain classes."""
