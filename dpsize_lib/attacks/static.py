"""The paper's static attacker: trained once on original text, then shown each variant."""

from dpsize_lib.attacks.attack import Attack


class Static(Attack):
    name = "static"
    knows = "Original texts with their attributes."
    needs = ("sample", "attacker")
    writes = ("truth", "predicted", "leading", "leads")
    metrics = {"static": "Static attacker"}
    stored_as = "predictions"
    infers = on_original = True
