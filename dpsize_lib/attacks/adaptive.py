"""The paper's adaptive attacker: trained on one rewrite of each training text."""

from dpsize_lib.attacks.attack import Attack


class Adaptive(Attack):
    """The adaptive attacker's declaration. The study fits it by a rule of its own, so it has no `run`."""

    name = "adaptive"
    knows = "Rewritten texts with their attributes."
    needs = ("sample",)
    writes = ("truth", "predicted", "leading", "leads")
    metrics = {"adaptive": "Adaptive attacker"}
    stored_as = "predictions"
    infers = True
    learns_from_rewrites = True
