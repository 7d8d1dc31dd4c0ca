"""Pipeline settings, input decoded into columns, and result records."""
