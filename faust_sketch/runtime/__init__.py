"""One partition's processing, its checkpoints, and file replay."""
