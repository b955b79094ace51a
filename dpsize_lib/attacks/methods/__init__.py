"""How the attacks work. A method is given texts alone: no ids, no seed, and no answers."""
