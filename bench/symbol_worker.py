"""Runs the exported symbol of a Gluon network in Tenon or in MXNet.

It takes the engine's name and the job. A step ends with the first output in hand.
"""

import ctypes
import json
import os
import sys
import warnings
from pathlib import Path

import mxnet as mx
from gluon_networks import export, images

from binding import tenon
from tenon_model import Model, from_numpy, to_numpy
from turns import serve


def main() -> None:
    job = json.loads(sys.argv[2])
    folder = Path(os.environ["TENON_TEST_MODELS"]) / "mxnet"
    folder.mkdir(parents=True, exist_ok=True)
    # The export reads values between nodes, which MXNet would otherwise fuse.
    os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
    symbol, weights = export(job["network"], folder)
    del os.environ["MXNET_SUBGRAPH_BACKEND"]
    (image,) = images(*job["shapes"][0])
    if sys.argv[1] == "Tenon":
        tenon.tn_version.restype = ctypes.c_char_p
        model, inputs = Model(symbol, weights), [from_numpy(image)]
        version = tenon.tn_version().decode()
        serve(version, 0, lambda: float(to_numpy(model.run_arrays(inputs)[0]).flat[0]), repeats=1)
        return
    warnings.filterwarnings("ignore", "Cannot decide type")
    # oneDNN's pass folds batch norms, activations and sums into the convolutions.
    block, data = (
        mx.gluon.SymbolBlock.imports(str(symbol), "data", str(weights)),
        mx.nd.array(image),
    )
    block.optimize_for(data, backend="MKLDNN", static_alloc=True, static_shape=True)
    serve(mx.__version__, 0, lambda: float(block(data)[0].asnumpy().flat[0]), repeats=1)


if __name__ == "__main__":
    main()
