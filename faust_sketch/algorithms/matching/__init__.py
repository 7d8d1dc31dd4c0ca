"""Find what was seen before, exactly or nearly."""
