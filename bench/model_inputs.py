"""What each real model is given, and the models' files. Every engine gets the same of both."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from check_outputs import CALLS, ids, noise
from model_files import path_of


def tokens(batch: int, length: int) -> list[np.ndarray]:
    """Ids, mask and types."""
    shape = batch, length
    return [ids(*shape), np.ones(shape, np.int64), np.zeros(shape, np.int64)]


def inputs_for(model: str, shape: list[int]) -> list[np.ndarray]:
    """`shape` is that of the tokens, for a model that reads a text of any length."""
    if model.startswith("minilm"):
        return tokens(*shape)
    if model == "distilbert":
        return tokens(*shape)[:2]
    if model == "whisper-decoder":
        return [ids(*shape), noise(1, 1500, 384)]
    return CALLS[model]()[0]


def in_dtype(array: np.ndarray, dtype: str) -> np.ndarray:
    is_narrowed = dtype == "bfloat16" and array.dtype == np.float32
    return array.astype(ml_dtypes.bfloat16) if is_narrowed else array


def narrow_to_bfloat16(graph: onnx.GraphProto) -> None:
    wide, narrow = onnx.TensorProto.FLOAT, onnx.TensorProto.BFLOAT16
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == wide:
            values = in_dtype(onnx.numpy_helper.to_array(tensor), "bfloat16")
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == wide:
            attribute.i = narrow
    for value in [*graph.input, *graph.output, *graph.value_info]:
        if value.type.tensor_type.elem_type == wide:
            value.type.tensor_type.elem_type = narrow


def file_of(model: str, dtype: str) -> Path:
    if dtype != "bfloat16":
        return path_of(model)
    path = Path(os.environ["TENON_TEST_MODELS"]) / f"{model}-bfloat16.onnx"
    if not path.exists():
        loaded = onnx.load(path_of(model))
        narrow_to_bfloat16(loaded.graph)
        unfinished = path.with_name(f"unfinished-{path.name}")
        onnx.save(loaded, unfinished)
        unfinished.rename(path)
    return path
