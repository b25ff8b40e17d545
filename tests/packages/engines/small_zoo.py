"""Small image classifiers in both formats, and a cache from which DJL's zoos take them offline."""

import json
import struct
from pathlib import Path

import numpy as np
import onnx

CLASS_NAMES = ["ant", "bee", "cat", "dog", "eel"]
CLASSES = len(CLASS_NAMES)


def write_mxnet(folder: Path, name: str) -> None:
    random = np.random.default_rng(1)
    nodes: list[dict] = [{"op": "null", "name": "data", "inputs": []}]
    arrays = {}

    def add(op: str, layer: str, attributes: dict[str, str], **shapes: tuple[int, ...]) -> None:
        inputs = [[len(nodes) - 1, 0, 0]]
        for part, shape in shapes.items():
            inputs.append([len(nodes), 0, 0])
            nodes.append({"op": "null", "name": f"{layer}_{part}", "inputs": []})
            kind = "aux" if part.startswith("moving") else "arg"
            least = 0.5 if part in ("gamma", "moving_var") else -1
            arrays[f"{kind}:{layer}_{part}"] = random.uniform(least, 1, shape).astype("<f4")
        nodes.append({"op": op, "name": layer, "attrs": attributes, "inputs": inputs})

    convolution = {"kernel": "(3, 3)", "num_filter": "8", "no_bias": "True"}
    add("Convolution", "conv", convolution, weight=(8, 3, 3, 3))
    statistics = dict.fromkeys(("gamma", "beta", "moving_mean", "moving_var"), (8,))
    add("BatchNorm", "norm", {"fix_gamma": "False"}, **statistics)
    add("Activation", "relu", {"act_type": "relu"})
    add("Pooling", "pool", {"global_pool": "True", "pool_type": "avg", "kernel": "(1, 1)"})
    add("Flatten", "flat", {})
    dense = {"num_hidden": str(CLASSES)}
    add("FullyConnected", "dense", dense, weight=(CLASSES, 8), bias=(CLASSES,))
    symbol = {
        "nodes": nodes,
        "arg_nodes": [place for place, node in enumerate(nodes) if node["op"] == "null"],
        "heads": [[len(nodes) - 1, 0, 0]],
        "attrs": {"mxnet_version": ["int", 10900]},
    }
    folder.mkdir(parents=True)
    (folder / f"{name}-symbol.json").write_text(json.dumps(symbol))
    (folder / f"{name}-0000.params").write_bytes(mxnet_arrays(arrays))


def mxnet_arrays(arrays: dict[str, np.ndarray]) -> bytes:
    """MXNet's list of dense float32 arrays on the CPU, in version 2."""
    parts = [struct.pack("<3Q", 0x112, 0, len(arrays))]
    for array in arrays.values():
        layout = f"<IiI{array.ndim}q3i"
        parts += [struct.pack(layout, 0xF993FAC9, 0, array.ndim, *array.shape, 1, 0, 0)]
        parts += [array.tobytes()]
    parts += [struct.pack("<Q", len(arrays))]
    parts += [struct.pack("<Q", len(name)) + name.encode() for name in arrays]
    return b"".join(parts)


def write_onnx(folder: Path, last_op: str) -> None:
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17, "ai.onnx.ml" : 1]>
        classifier (float[batch, 3, 16, 16] pixels) => (float[batch, {CLASSES}] scores) {{
          sums = Conv (pixels, filters)
          maps = Relu(sums)
          means = GlobalAveragePool(maps)
          features = Flatten(means)
          products = Gemm(features, dense)
          scores = {last_op}(products)
        }}""")
    random = np.random.default_rng(2)
    for weight, shape in (("filters", (8, 3, 3, 3)), ("dense", (8, CLASSES))):
        values = random.uniform(-1, 1, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, weight))
    folder.mkdir(parents=True)
    onnx.save(model, folder / f"{folder.name}.onnx")


def add_to_zoo(cache: Path, group: str, name: str) -> Path:
    """Lists a model as the zoo's "resnet", and gives the folder in which it is expected."""
    home = cache / "cache/repo/model/cv/image_classification" / group.replace(".", "/") / "resnet"
    arguments = {
        "width": 16,
        "height": 16,
        "applySoftmax": True,
        "synset": ",".join(CLASS_NAMES),
    }
    metadata = {
        "metadataVersion": "0.2",
        "resourceType": "model",
        "application": "cv/image_classification",
        "groupId": group,
        "artifactId": "resnet",
        "artifacts": [{"version": "0.0.1", "name": name, "arguments": arguments}],
    }
    home.mkdir(parents=True)
    (home / "metadata.json").write_text(json.dumps(metadata))
    return home / "0.0.1" / name
