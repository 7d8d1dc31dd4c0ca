"""The classifier's features and its online learner."""
