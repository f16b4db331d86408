"""Sources of trajectories, and their rendering to training examples."""
