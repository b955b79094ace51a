"""What lets a job, or a whole run, go on after it was cut off."""
