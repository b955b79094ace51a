"""Runs every neural stage on the faked device and on the CPU. Writes how alike they are, and the waits."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import second_device
import tiny_models
import transformers as hf

from dpsize_lib import Rewriter
from dpsize_lib.attacks.methods.inversion import invert
from dpsize_lib.attacks.reconstruction import InverterSettings
from dpsize_lib.doctor.models import save_random_model, texts
from dpsize_lib.doctor.trials import TRIALS, share_alike
from dpsize_lib.mechanisms.models.adaptation.training import Adaptation
from dpsize_lib.mechanisms.models.dp_bart import AdaptationSettings, DPBartSettings
from dpsize_lib.mechanisms.models.generation import token_sampler
from dpsize_lib.mechanisms.models.generation.steered import SentenceWriter
from dpsize_lib.mechanisms.synthesis.steer import SteerSettings
from dpsize_lib.mechanisms.text.names import Tagger, TaggerSettings
from dpsize_lib.store.checkpoints import Checkpoints

folder, gpt, bert = Path(sys.argv[1]), *sys.argv[2:]
models = {one.model: save_random_model(one.model, folder, small=True) for one in TRIALS.values() if one.model}
draws = token_sampler._draw_tickets


def counted_draws(*arguments):
    second_device.counts["steps"] += 1
    return draws(*arguments)


def on(device, stage):
    os.environ["ACCELERATE_TORCH_DEVICE"] = device
    return stage(device)


def tried(key, model, device):
    return TRIALS[key].prepare(model, device)(TRIALS[key].compared)


def adapted(device):
    recipe = AdaptationSettings(steps=2, batch_size=4, budgets=[500])
    adaptation = Adaptation(DPBartSettings(model=models["bart"]), recipe, device)
    adaptation.dtype, adaptation.vocabulary = adaptation.model.dtype, adaptation.vocabulary.float()
    (work := folder / device).mkdir()
    adaptation.train(texts(50, 12), Checkpoints(work))
    return [bool(value.isfinite().all()) for value in adaptation.trained.values()]


def inverted(device):
    settings = InverterSettings(model=models["t5"], steps=2, batch_size=2, max_tokens=8, learning_rate=1e-9)
    return invert(texts(4, 5), texts(8, 5, 1), texts(8, 5, 2), settings, device)


def tagged(device):
    return Tagger(TaggerSettings(model=str(folder / "tagger")), device)(["We met the Congress today", "So"])


labels = {"id2label": {0: "O", 1: "B-PER"}, "dtype": "float32"}
hf.AutoModelForTokenClassification.from_pretrained(bert, **labels).save_pretrained(folder / "tagger")
hf.AutoTokenizer.from_pretrained(bert).save_pretrained(folder / "tagger")
token_sampler._draw_tickets = counted_draws
stages = {key: partial(tried, key, models.get(one.model, "")) for key, one in TRIALS.items()}
stages |= {"adapt": adapted, "invert": inverted, "tag": tagged}
stages["decoder_only"] = lambda device: Rewriter(
    "dp_prompt", 25, model=gpt, seed=0, device=device, max_new_tokens=20
)(["We met", "So it was"])


def steered(device):
    writer = SentenceWriter(SteerSettings(model=cased_gpt), device, 12)
    biases = np.random.default_rng(0).normal(size=(4, len(writer.spellings))).astype(np.float32)
    return writer.write(["We met", "So it was"] * 2, biases, biases[0] > 0, np.random.default_rng(0))


cased_gpt = tiny_models.cased_writers(folder / "cased", ["We met. So it was, they Said."])["gpt"]
stages["steer"] = steered
found = {}
for name, stage in stages.items():
    second_device.counts.clear()
    results = on(second_device.NAME, stage)
    found[name] = dict(second_device.counts)
    found[name]["alike"] = share_alike(results, on("cpu", stage))
(folder / "found.json").write_text(json.dumps(found))
