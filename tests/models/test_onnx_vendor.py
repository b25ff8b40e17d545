"""The operators of the domain com.microsoft, against ONNX Runtime, which defines them."""

import itertools

import numpy as np

from binding import UNSUPPORTED
from onnx_models import (
    RANDOM,
    VENDOR,
    ModelTest,
    by_runtime,
    by_tenon,
    loaded,
    longs,
    model_of,
    node,
    noise,
    one_node,
)

X = noise(2, 3, 8)
SCALE, ZERO = np.float32(0.0371), np.uint8(117)


def ints(*values):
    return np.array(values, np.int32)


def codes(*shape, dtype=np.uint8, most=127):
    """The usual range keeps ONNX Runtime's 16-bit sums from saturating on AVX2."""
    return RANDOM.integers(0, most, shape, dtype, endpoint=True)


class VendorTest(ModelTest):
    def vendor(self, operator, *inputs, **attributes):
        self.check(operator, 20, *inputs, domain=VENDOR, **attributes)


class LayersTest(VendorTest):
    def test_activations(self):
        self.vendor("Gelu", X)
        self.vendor("BiasGelu", X, noise(8))
        self.vendor("FastGelu", X)
        self.vendor("FastGelu", X, noise(8))
        self.vendor("QuickGelu", X, alpha=1.3)

    def test_fused_product(self):
        self.vendor("FusedMatMul", X, noise(2, 5, 8), transB=1, alpha=0.25)
        self.vendor("FusedMatMul", X, noise(3, 5), transA=1)

    def test_normalization(self):
        self.check("SimplifiedLayerNormalization", 17, X, noise(8), epsilon=1e-3)
        for name, vectors in (("SkipLayer", 3), ("SkipSimplifiedLayer", 2)):
            feeds = {"x": X, "skip": noise(2, 3, 8)} | {f"v{i}": noise(8) for i in range(vectors)}
            only = node(f"{name}Normalization", " ".join(feeds), "y _ _ sum", domain=VENDOR)
            self.assert_runs(model_of([only], feeds, "y sum"), feeds)
        ids, types, mask = ints([1, 4, 2], [0, 3, 3]), ints([0, 0, 1], [0, 1, 1]), ints(1, 1, 0)
        tables = noise(5, 8), noise(6, 8), noise(2, 8), noise(8), noise(8)
        self.vendor("EmbedLayerNormalization", ids, types, *tables, [mask, mask], outputs=2)


class AttentionTest(VendorTest):
    MASKS = (None, ints(3, 2), ints([1, 1, 0], [1, 0, 1]))

    def test_attention(self):
        weights = noise(8, 24) / 3, noise(24)
        for mask, causal in itertools.product(self.MASKS, (0, 1)):
            self.vendor("Attention", X, *weights, mask, num_heads=2, unidirectional=causal)
        past = noise(2, 2, 2, 4, 4)
        self.vendor("Attention", X, *weights, None, past, num_heads=2, unidirectional=1, outputs=2)

    def test_multi_head_attention(self):
        parts = X, noise(2, 3, 8), noise(2, 3, 8)
        for mask in self.MASKS:
            self.vendor("MultiHeadAttention", *parts, noise(24), mask, num_heads=2, scale=0.3)
        rest = None, None, noise(1, 2, 3, 7), noise(2, 2, 4, 4), noise(2, 2, 4, 4)
        self.vendor("MultiHeadAttention", *parts, *rest, num_heads=2, outputs=3)

    def test_group_query_attention(self):
        angles = noise(16, 8)
        for (steps, before), window, rotary in itertools.product(((4, 0), (1, 5)), (-1, 2), (0, 1)):
            total = steps + before
            self.vendor(
                "GroupQueryAttention",
                *(noise(2, steps, 16 * heads) for heads in (4, 2, 2)),
                *(noise(2, 2, before, 16) for _ in range(2)),
                ints(total - 1, total - 1),
                np.int32(total),
                *((np.cos(angles), np.sin(angles)) if rotary else ()),
                num_heads=4,
                kv_num_heads=2,
                local_window_size=window,
                do_rotary=rotary,
                outputs=3,
            )

    def test_rotary_embedding(self):
        tables = np.cos(noise(9, 2)), np.sin(noise(9, 2))
        for places, paired in itertools.product((longs(2), longs([0, 1, 2], [5, 3, 8])), (0, 1)):
            self.vendor("RotaryEmbedding", X, places, *tables, interleaved=paired)
            self.vendor("RotaryEmbedding", noise(2, 2, 3, 4), places, *tables, interleaved=paired)

    def test_a_setting_that_tenon_lacks_is_refused_at_load(self):
        model, _ = one_node("Attention", 20, [X, X, X], domain=VENDOR, num_heads=2, do_rotary=1)
        self.assert_fails(UNSUPPORTED, lambda: loaded(model), "Attention with do_rotary")


class QuantizedTest(VendorTest):
    def test_pointwise(self):
        a, b = (codes(2, 3, 4, 4), SCALE, ZERO), (codes(2, 3, 4, 4), np.float32(0.0113), ZERO)
        result = np.float32(0.0523), np.uint8(100)
        self.vendor("QuantizeLinear", X, SCALE, ZERO)
        self.vendor("DequantizeLinear", *a)
        self.vendor("QLinearAdd", *a, *b, *result)
        self.vendor("QLinearMul", *a, *b, *result)
        self.vendor("QLinearSigmoid", *a, np.float32(1 / 256), np.uint8(0))
        self.vendor("QLinearLeakyRelu", *a, *result, alpha=0.2)
        self.vendor("QLinearGlobalAveragePool", *a, *result)
        self.vendor("QLinearConcat", *result, *a, *b, axis=1)

    def test_products(self):
        a, b, scales = codes(3, 8), codes(8, 5, dtype=np.int8, most=63), abs(noise(5)) / 50
        zeros = np.zeros(5, np.int8)
        self.vendor("MatMulIntegerToFloat", a, b, SCALE, scales, ZERO, zeros, noise(5))
        self.vendor("DynamicQuantizeMatMul", X, b, scales, zeros, noise(5))
        operands = a, SCALE, ZERO, b, scales, zeros, ints(1, -20, 300, 4, 5)
        self.vendor("QGemm", *operands)
        self.vendor("QGemm", *operands, np.float32(0.21), np.uint8(200))

    def test_weights_of_a_few_bits(self):
        for bits, has_zeros in itertools.product((4, 8), (False, True)):
            stored = {"b": codes(5, 3, 2 * bits, most=255), "scales": abs(noise(15)) / 2**bits}
            if has_zeros:
                stored["zeros"] = codes(5 * -(-3 * bits // 8), most=255)
            settings = {"K": 40, "N": 5, "bits": bits, "block_size": 16, "domain": VENDOR}
            only = node("MatMulNBits", " ".join(["x", *stored]), "y", **settings)
            feeds = {"x": noise(2, 40)}
            with self.subTest(bits=bits, has_zeros=has_zeros):
                self.assert_runs(model_of([only], feeds, stored=stored), feeds)

    def test_lstm_is_the_float_one_on_the_same_weights(self):
        x, scale, zero = noise(4, 2, 3), np.float32([0.01]), np.uint8([64])
        weights = codes(1, 3, 20), codes(1, 5, 20)
        inputs = [x, *weights, *[None] * 5, scale, zero, scale, zero]
        ours = one_node("DynamicQuantizeLSTM", 20, inputs, domain=VENDOR, hidden_size=5)
        real = [np.float32(w - 64.0).transpose(0, 2, 1) * scale for w in weights]
        theirs = one_node("LSTM", 20, [x, *real], hidden_size=5)
        self.assert_same(by_tenon(*ours), by_runtime(*theirs))
