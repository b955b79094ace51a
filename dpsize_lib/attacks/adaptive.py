"""The paper's adaptive attacker: trained on one rewrite of each training text."""

from dpsize_lib.attacks.attack import Attack


class Adaptive(Attack):
    name = "adaptive"
    knows = "Rewritten texts with their attributes."
    needs = ("sample",)
    writes = ("truth", "predicted", "leading", "leads")
    metrics = {"adaptive": "Adaptive attacker"}
    stored_as = "predictions"
    infers = learns_from_rewrites = True
