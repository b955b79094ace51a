"""The paper's models with random weights, built from their shapes."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

_MARKERS = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
_MARKER_IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}


class _Shape(NamedTuple):
    """The size of a model."""

    vocabulary: int
    width: int
    layers: int
    heads: int


_SMALL = _Shape(vocabulary=500, width=32, layers=2, heads=2)
_SHAPES = {
    "t5": _Shape(vocabulary=32_128, width=768, layers=12, heads=12),  # flan-t5-base
    "bart": _Shape(vocabulary=50_265, width=768, layers=12, heads=12),  # bart-base
    "roberta": _Shape(vocabulary=50_265, width=768, layers=12, heads=12),  # roberta-base
    "deberta": _Shape(vocabulary=128_100, width=768, layers=12, heads=12),  # deberta-v3-base
    "encoder": _Shape(vocabulary=30_522, width=384, layers=6, heads=12),  # all-MiniLM-L6-v2
}


def texts(count: int, words: int, seed: int = 0) -> list[str]:
    """Return random texts of so many words. Each word is one token of every model here."""
    token_ids = np.random.default_rng(seed).integers(len(_MARKERS), _SMALL.vocabulary, (count, words))
    return [" ".join(f"w{token_id}" for token_id in row) for row in token_ids]


def _build_tokenizer(vocabulary_size: int) -> hf.PreTrainedTokenizerFast:
    """Return a tokenizer whose tokens are the markers, and then the words w5, w6 and so on."""
    words = [f"w{token_id}" for token_id in range(len(_MARKERS), vocabulary_size)]
    vocabulary = {token: token_id for token_id, token in enumerate([*_MARKERS.values(), *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    markers = {f"{role}_token": token for role, token in _MARKERS.items()}
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=512, **markers)


def _build_t5(shape: _Shape) -> hf.PreTrainedModel:
    config = hf.T5Config(
        vocab_size=shape.vocabulary,
        d_model=shape.width,
        d_kv=shape.width // shape.heads,
        d_ff=shape.width * 8 // 3,
        num_layers=shape.layers,
        num_heads=shape.heads,
        feed_forward_proj="gated-gelu",
        decoder_start_token_id=1,
        **_MARKER_IDS,
    )
    return hf.T5ForConditionalGeneration(config)


def _build_bart(shape: _Shape) -> hf.PreTrainedModel:
    config = hf.BartConfig(
        vocab_size=shape.vocabulary,
        d_model=shape.width,
        encoder_layers=shape.layers // 2,
        decoder_layers=shape.layers // 2,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        encoder_ffn_dim=4 * shape.width,
        decoder_ffn_dim=4 * shape.width,
        **_MARKER_IDS,
    )
    return hf.BartForConditionalGeneration(config)


def _bert_options(shape: _Shape) -> dict[str, Any]:
    """Return a shape in the words that BERT and its descendants share."""
    return {
        "vocab_size": shape.vocabulary,
        "hidden_size": shape.width,
        "num_hidden_layers": shape.layers,
        "num_attention_heads": shape.heads,
        "intermediate_size": 4 * shape.width,
        **_MARKER_IDS,
    }


def _build_roberta(shape: _Shape) -> hf.PreTrainedModel:
    return hf.RobertaForMaskedLM(hf.RobertaConfig(max_position_embeddings=514, **_bert_options(shape)))


def _build_deberta(shape: _Shape) -> hf.PreTrainedModel:
    config = hf.DebertaV2Config(
        relative_attention=True,
        position_buckets=256,
        position_biased_input=False,
        share_att_key=True,
        type_vocab_size=0,
        pooler_hidden_size=shape.width,
        norm_rel_ebd="layer_norm",
        pos_att_type=["p2c", "c2p"],
        **_bert_options(shape),
    )
    return hf.DebertaV2Model(config)


def _build_encoder(shape: _Shape) -> hf.PreTrainedModel:
    return hf.BertModel(hf.BertConfig(**_bert_options(shape)))


_BUILDERS = {
    "t5": _build_t5,
    "bart": _build_bart,
    "roberta": _build_roberta,
    "deberta": _build_deberta,
    "encoder": _build_encoder,
}


def save_random_model(name: str, folder: Path, small: bool) -> str:
    """Save a model with random weights and its tokenizer below `folder`, and return its path."""
    shape = _SMALL if small else _SHAPES[name]
    torch.manual_seed(0)
    _BUILDERS[name](shape).save_pretrained(folder / name)
    _build_tokenizer(shape.vocabulary).save_pretrained(folder / name)
    return str(folder / name)
