"""Where the noise of every mechanism comes from, and how it is drawn exactly."""
