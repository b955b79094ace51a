"""Small random models in the formats of the real ones."""

from types import SimpleNamespace

import sentencepiece
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

VOCABULARY = 200
CHAT = "<s> you : {{ messages[0].content }} </s> {% if add_generation_prompt %}i :{% endif %}"
IDS = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
ENCODER = {
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.2,
}


def _tokenizer(texts):
    core = Tokenizer(models.WordLevel(unk_token="<unk>"))
    core.normalizer, core.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    trainer = trainers.WordLevelTrainer(vocab_size=VOCABULARY, special_tokens=list(special.values()))
    core.train_from_iterator(texts, trainer)
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", pair="<s> $A </s> $B </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return hf.PreTrainedTokenizerFast(tokenizer_object=core, model_max_length=128, **special)


def _deberta(folder, texts):
    """Laid out like deberta-v3-base: a bare sentencepiece model, and relative attention only."""
    folder.mkdir()
    with (folder / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts[:1000]),
            model_writer=file,
            vocab_size=VOCABULARY,
            user_defined_symbols=["[MASK]"],
            minloglevel=2,
            **{f"{role}_id": number for number, role in enumerate(("pad", "bos", "eos", "unk"))},
            **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
        )
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    config = hf.DebertaV2Config(
        vocab_size=VOCABULARY,
        pooler_hidden_size=32,
        relative_attention=True,
        position_buckets=16,
        position_biased_input=False,
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        pos_att_type=["p2c", "c2p"],
        type_vocab_size=0,
        **ENCODER,
    )
    hf.DebertaV2Model(config).half().save_pretrained(folder)
    return str(folder)


def build(folder, texts):
    torch.manual_seed(0)
    shared = {"vocab_size": VOCABULARY, **IDS}
    t5 = hf.T5ForConditionalGeneration(
        hf.T5Config(
            d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=1, **shared
        )
    )
    # What a checkpoint may ship, and the sampler must ignore.
    t5.generation_config.update(do_sample=True, top_k=3, top_p=0.5, num_beams=4, no_repeat_ngram_size=2)
    sides = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    bart = hf.BartForConditionalGeneration(
        hf.BartConfig(
            d_model=16,
            init_std=0.5,
            max_position_embeddings=128,
            **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sides.items()},
            **shared,
        )
    )
    bert = hf.BertModel(hf.BertConfig(**ENCODER, **shared)).half()
    gpt = hf.GPT2LMHeadModel(
        hf.GPT2Config(n_embd=16, n_layer=1, n_head=2, n_positions=128, initializer_range=0.5, **shared)
    )
    chat = hf.LlamaForCausalLM(hf.LlamaConfig(**ENCODER, **shared))
    tokenizer, paths = _tokenizer(texts), {}
    for name, model in {"t5": t5, "bart": bart, "bert": bert, "gpt": gpt, "chat": chat}.items():
        paths[name] = str(folder / name)
        tokenizer.chat_template = CHAT if name == "chat" else None
        model.save_pretrained(paths[name])
        tokenizer.save_pretrained(paths[name])
    return SimpleNamespace(**paths, deberta=_deberta(folder / "deberta", texts))


def masked_lm(built, folder):
    hf.AutoModelForMaskedLM.from_pretrained(built.bert).save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(built.bert, mask_token="<unk>").save_pretrained(folder)
    return str(folder)


def cased_writers(folder, texts):
    """Return causal models that know capitals: `gpt` marks spaces as GPT-2 does, and `chat` as Llama does."""
    torch.manual_seed(0)
    shared = {"vocab_size": 1510, **IDS}  # Real models, too, have more logits than tokens.
    kinds = {
        "gpt": (hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=16, n_layer=1, n_head=2, **shared)), "ByteLevel"),
        "chat": (
            hf.LlamaForCausalLM(hf.LlamaConfig(**ENCODER | {"initializer_range": 0.02}, **shared)),
            "Metaspace",
        ),
    }
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    for name, (model, spacing) in kinds.items():
        core = Tokenizer(models.BPE(unk_token="<unk>"))
        core.pre_tokenizer = getattr(pre_tokenizers, spacing)()
        core.decoder = getattr(decoders, spacing)()
        core.train_from_iterator(
            texts, trainers.BpeTrainer(vocab_size=1500, special_tokens=list(special.values()))
        )
        tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, **special)
        tokenizer.chat_template = CHAT if name == "chat" else None
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return {name: str(folder / name) for name in kinds}


def recent_model(kind, built, folder):
    """Return a model of a recent architecture, with the tokenizer of the built chat model."""
    torch.manual_seed(0)
    shared = ENCODER | IDS | {"vocab_size": VOCABULARY, "num_hidden_layers": 2, "num_key_value_heads": 1}
    if kind == "qwen3.5":
        heads = {"num_key_heads": 2, "num_value_heads": 2, "key_head_dim": 8, "value_head_dim": 8}
        linear = {f"linear_{key}": value for key, value in heads.items()}
        layers = ["linear_attention", "full_attention"]
        model = hf.Qwen3_5ForCausalLM(hf.Qwen3_5TextConfig(layer_types=layers, **linear, **shared))
    elif kind == "lfm2":
        model = hf.Lfm2ForCausalLM(hf.Lfm2Config(layer_types=["conv", "full_attention"], **shared))
    elif kind == "falcon-h1":
        sizes = {"d_ssm": 32, "n_heads": 4, "d_head": 8, "d_state": 8, "chunk_size": 8}
        mamba = {f"mamba_{key}": value for key, value in sizes.items()}
        model = hf.FalconH1ForCausalLM(hf.FalconH1Config(**mamba, **shared))
    elif kind == "mamba":
        model = hf.MambaForCausalLM(hf.MambaConfig(**shared))
    elif kind == "rwkv":
        model = hf.RwkvForCausalLM(hf.RwkvConfig(**shared))
    else:
        # As in the real one, a turn has an end marker of its own, and some layers see only a window.
        side = shared | {"head_dim": 16, "sliding_window": 8, "eos_token_id": [2, 3]}
        config = hf.T5GemmaConfig(
            encoder=side, decoder=side, vocab_size=VOCABULARY, tie_word_embeddings=False
        )
        model = hf.T5GemmaForConditionalGeneration(config)
    model.save_pretrained(folder)
    hf.AutoTokenizer.from_pretrained(built.chat).save_pretrained(folder)
    return str(folder)


def scripted_writer(folder, lines, chat_template=None):
    """Return a causal model that follows each token of a line with the next. It also knows every byte."""
    alphabet = ["<s>", "<pad>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({token: number for number, token in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="</s>", pad_token="<pad>")
    tokenizer.add_tokens([token for line in lines for token in line if len(token) > 1])
    tokenizer.chat_template = chat_template

    size = len(tokenizer)
    shape = ENCODER | {"hidden_size": 320, "vocab_size": size}
    model = hf.LlamaForCausalLM(hf.LlamaConfig(**shape, **IDS)).requires_grad_(False)
    # The layer adds nothing, so the head sees the last token alone.
    model.model.embed_tokens.weight.copy_(torch.eye(size, 320))
    model.model.layers[0].self_attn.o_proj.weight.zero_()
    model.model.layers[0].mlp.down_proj.weight.zero_()
    model.lm_head.weight.zero_()
    for line in lines:
        ids = [tokenizer.encode(token)[0] for token in line]
        model.lm_head.weight[ids[1:], ids[:-1]] = 2.0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
