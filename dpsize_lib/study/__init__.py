"""A configuration unfolded into files and jobs. Nothing here imports a model or a classifier."""
