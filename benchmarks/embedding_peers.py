"""MiniLM in ONNX Runtime and in OpenVINO, each in the ways that its makers advise for speed."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from sample_texts import shuffled_speeches
from transformers import AutoTokenizer

EXPORT = "Xenova/all-MiniLM-L6-v2"
"""This is the default encoder as an ONNX file."""
BATCH_SIZES = (4, 12, 32)
_MOST_TOKENS = 256
# Both libraries report their use otherwise.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
Batch = dict[str, np.ndarray]
Model = Callable[[list[Batch]], list[np.ndarray]]
"""A model takes padded batches, and returns the last states of each."""


class Peer(NamedTuple):
    """One way in which another library embeds texts."""

    library: str
    is_exact: bool
    """Whether it computes in float32."""
    embed: Callable[[list[str]], np.ndarray]


def _embed(model: Model, tokenizer: Any, batch_size: int, texts: list[str]) -> np.ndarray:
    """Return the mean of each text's last states as a unit vector. A batch has texts of like length."""
    rows = tokenizer(texts, truncation=True, max_length=_MOST_TOKENS)["input_ids"]
    shortest_first = np.argsort([len(ids) for ids in rows], kind="stable")
    batches = []
    for start in range(0, len(rows), batch_size):
        members = [rows[row] for row in shortest_first[start : start + batch_size]]
        ids = np.array([member + [0] * (len(members[-1]) - len(member)) for member in members])
        mask = (ids > 0).astype(np.int64)
        batches.append({"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
    sums = []
    for batch, states in zip(batches, model(batches), strict=True):
        sums.append((batch["attention_mask"][:, None].astype(np.float32) @ states)[:, 0])
    vectors = np.concatenate(sums)[np.argsort(shortest_first)]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _in_parallel(run: Callable[[Batch], np.ndarray], threads: int) -> Model:
    """Return a model that gives each thread whole batches."""

    def model(batches: list[Batch]) -> list[np.ndarray]:
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(run, batches))

    return model


def _onnx_runtime(path: Path, threads: int) -> Model:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return _in_parallel(lambda batch: session.run(None, batch)[0], threads)


def _openvino(path: str, threads: int, is_exact: bool) -> Model:
    """Return OpenVINO with a stream for each thread. Unless it `is_exact`, it may choose its precision."""
    import openvino

    options: dict[str, Any] = {"INFERENCE_NUM_THREADS": threads, "NUM_STREAMS": threads}
    if is_exact:
        options["INFERENCE_PRECISION_HINT"] = "f32"
    compiled = openvino.Core().compile_model(path, "CPU", options)
    idle_requests: SimpleQueue[Any] = SimpleQueue()
    for _ in range(threads):
        idle_requests.put(compiled.create_infer_request())

    def run(batch: Batch) -> np.ndarray:
        request = idle_requests.get()
        request.start_async(batch)
        request.wait()
        states = request.get_output_tensor(0).data.copy()
        idle_requests.put(request)
        return states

    return _in_parallel(run, threads)


def _calibrated(path: str, folder: Path) -> str:
    """Return a copy of the model in 8 bits, which OpenVINO's own tool has calibrated on other texts."""
    import nncf
    import openvino

    tokenizer = AutoTokenizer.from_pretrained(EXPORT)
    examples = [dict(tokenizer([text], return_tensors="np")) for text in shuffled_speeches()["text"].head(64)]
    model = openvino.Core().read_model(path)
    quantized = nncf.quantize(model, nncf.Dataset(examples), model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(quantized, folder / "calibrated.xml")
    return str(folder / "calibrated.xml")


def peers(folder: Path, threads: int) -> Iterator[Peer]:
    """Yield each library at each precision and batch size. The files that they need go into `folder`."""
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    exported = hf_hub_download(EXPORT, "onnx/model.onnx")
    fused = folder / "fused.onnx"
    optimize_model(exported, "bert", num_heads=12, hidden_size=384).save_model_to_file(str(fused))
    quantized = folder / "quantized.onnx"
    quantize_dynamic(fused, quantized, per_channel=True, extra_options={"DefaultTensorType": 1})
    models = [
        ("ONNX Runtime", True, _onnx_runtime(fused, threads)),
        ("ONNX Runtime", False, _onnx_runtime(quantized, threads)),
        ("OpenVINO", True, _openvino(exported, threads, is_exact=True)),
        ("OpenVINO", False, _openvino(_calibrated(exported, folder), threads, is_exact=False)),
    ]
    tokenizer = AutoTokenizer.from_pretrained(EXPORT)
    for library, is_exact, model in models:
        for batch_size in BATCH_SIZES:
            yield Peer(library, is_exact, partial(_embed, model, tokenizer, batch_size))
