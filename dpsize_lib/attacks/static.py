"""The paper's static attacker: trained once on original text, then shown each variant."""

from dpsize_lib.attacks.attack import Attack


class Static(Attack):
    """The static attacker's declaration. The study fits it by a rule of its own, so it has no `run`."""

    name = "static"
    knows = "Original texts with their attributes."
    needs = ("sample", "attacker")
    writes = ("truth", "predicted", "leading", "leads")
    metrics = {"static": "Static attacker"}
    stored_as = "predictions"
    infers = True
    on_original = True
