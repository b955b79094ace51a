"""The paper's models with random weights, built from their shapes."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

_MARKERS = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
_SMALL_VOCABULARY = 500


def texts(count: int, words: int, seed: int = 0) -> list[str]:
    """Each word is one token of every model here."""
    numbers = np.random.default_rng(seed).integers(len(_MARKERS), _SMALL_VOCABULARY, (count, words))
    return [" ".join(f"w{number}" for number in row) for row in numbers]


def _tokenizer(size: int) -> Any:
    words = [*_MARKERS.values(), *(f"w{number}" for number in range(len(_MARKERS), size))]
    core = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    named = {f"{role}_token": token for role, token in _MARKERS.items()}
    return hf.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=512, **named)


def _model(name: str, small: bool) -> Any:
    """Shaped as flan-t5-base, bart-base, roberta-base, deberta-v3-base or all-MiniLM-L6-v2."""
    sizes = {"t5": 32_128, "bart": 50_265, "roberta": 50_265, "deberta": 128_100, "encoder": 30_522}
    shared = {"vocab_size": _SMALL_VOCABULARY if small else sizes[name], **_IDS}
    width, layers, heads = (32, 2, 2) if small else (384, 6, 12) if name == "encoder" else (768, 12, 12)
    if name == "t5":
        shape = {"d_model": width, "d_kv": width // heads, "d_ff": width * 8 // 3, "num_layers": layers}
        more = {"num_heads": heads, "feed_forward_proj": "gated-gelu", "decoder_start_token_id": 1}
        return hf.T5ForConditionalGeneration(hf.T5Config(**shape, **more, **shared))
    if name == "bart":
        each = {"layers": layers // 2, "attention_heads": heads, "ffn_dim": 4 * width}
        sides = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in each.items()}
        return hf.BartForConditionalGeneration(hf.BartConfig(d_model=width, **sides, **shared))
    shared |= {"hidden_size": width, "num_hidden_layers": layers, "num_attention_heads": heads}
    shared |= {"intermediate_size": 4 * width}
    if name == "deberta":
        relative = {"relative_attention": True, "position_buckets": 256, "position_biased_input": False}
        relative |= {"share_att_key": True, "type_vocab_size": 0, "pooler_hidden_size": width}
        kinds = {"norm_rel_ebd": "layer_norm", "pos_att_type": ["p2c", "c2p"]}
        return hf.DebertaV2Model(hf.DebertaV2Config(**relative, **kinds, **shared))
    if name == "roberta":
        return hf.RobertaForMaskedLM(hf.RobertaConfig(max_position_embeddings=514, **shared))
    return hf.BertModel(hf.BertConfig(**shared))


def saved_model(name: str, folder: Path, small: bool) -> str:
    torch.manual_seed(0)
    model = _model(name, small)
    model.save_pretrained(folder / name)
    _tokenizer(model.config.vocab_size).save_pretrained(folder / name)
    return str(folder / name)
