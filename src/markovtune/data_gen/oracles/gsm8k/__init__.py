"""GSM8K trajectories from the calculator marks in its solutions, with no teacher."""
