"""`dpsize doctor`: each neural stage run briefly on this machine, with no network and no corpus."""
