"""Adapt BART to the clipping and noise, on public text."""

from pathlib import Path

from dpsize_lib.corpora.public_text import read_public_text
from dpsize_lib.mechanisms.models.adaptation.training import Adaptation
from dpsize_lib.mechanisms.models.dp_bart import AdaptationSettings, DPBartSettings
from dpsize_lib.runtime.job import workflow_job
from dpsize_lib.store.checkpoints import Checkpoints

with workflow_job() as job:
    mechanism = DPBartSettings(**job.settings["mechanism"])
    recipe = AdaptationSettings(**job.settings["adapt"])

    def adapt(work: Path) -> None:
        texts = read_public_text(recipe)
        adaptation = Adaptation(mechanism, recipe, job.device)
        adaptation.write(job.output, texts, adaptation.train(texts, Checkpoints(work)), job.settings)

    job.resume(adapt)
