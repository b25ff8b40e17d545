"""cuDNN's fused attention: when it runs, that it agrees with the CPU, and how it steps aside."""

import ctypes
import unittest

import binding as tn
from binding import CPU, GPU, call
from engine import Engine, Simulator
from stage import Stage

TRUE = tn.Tagged(4, 1)
WITH_GRADIENT = {"TENON_SIM_FAULT": "cudnn_attention_gradient", "TENON_UNORDERED_SUMS": 1}


def results(device, flags, *settings, steps=64, interleaved=True):
    """The result and three gradients of four heads of queries over two of keys."""
    sizes = [(4, steps, 1.0), (2, 128, 1.0), (2, 128, 2.0)]
    leaves, inputs = [], []
    for heads, length, scale in sizes:
        shape = [2, length, heads, 16] if interleaved else [2, heads, length, 16]
        leaves.append(tn.noise(device, *shape, mean=scale - 1, scale=scale).requiring_grad())
        inputs.append(call("transpose", leaves[-1], [0, 2, 1, 3]) if interleaved else leaves[-1])
    (y,) = tn.invoke("attention", [*inputs, *settings], tn.RECORD | flags, 1)
    y = call("astype", y, tn.of_dtype(tn.FLOAT32))
    y.backward(tn.noise(device, 2, 4, steps, 16))
    return [y.values(), *(leaf.grad().values() for leaf in leaves)]


class FusedAttentionTest(Stage):
    def setUp(self):
        super().setUp()
        self.install("cuda13", "cudnn9-cuda13")

    def fused_calls(self, *settings, flags=tn.MIXED, **shape):
        """Checks an attention against float32 on the CPU, and counts cuDNN's part in it."""
        Engine().tn_device_check(GPU)
        before = Simulator().count("cudnnBackendExecute")
        actual = results(GPU, flags, *settings, **shape)
        for ours, wanted in zip(actual, results(CPU, 0, *settings, **shape), strict=True):
            # The inputs are rounded to bfloat16, which moves a score by up to 1% of its size.
            bound = 0.03 * max(map(abs, wanted))
            self.assertLess(max(abs(a - b) for a, b in zip(ours, wanted, strict=True)), bound)
        return Simulator().count("cudnnBackendExecute") - before

    def test_only_plain_attention_under_mixed_precision_is_fused(self):
        def program(_: Engine):
            self.assertEqual(self.fused_calls(flags=0), 0)
            self.assertEqual(self.fused_calls(None, TRUE), 0)
            self.assertEqual(self.fused_calls(steps=65), 0)
            self.assertEqual(self.fused_calls(), 1 + 1)
            self.assertEqual(self.fused_calls(interleaved=False), 1)
            with tn.switch("cudnn", False):
                self.assertEqual(self.fused_calls(), 0)

        self.assertEqual(self.inside(program, TENON_SIM_FAULT="cudnn_attention_gradient"), "")

    def test_the_gradient_is_fused_on_request_if_cudnn_takes_it(self):
        for variables, calls in [(WITH_GRADIENT, 2), ({"TENON_UNORDERED_SUMS": 1}, 1)]:

            def program(_: Engine, calls=calls):
                self.fused_calls()
                self.assertEqual(self.fused_calls(), calls)
                self.assertEqual(self.fused_calls(interleaved=False), calls)

            with self.subTest(variables):
                self.assertEqual(self.inside(program, TENON_GPU_MEMORY_CACHE=0, **variables), "")
                paths = self.doctor(**variables)["cards"][0]["fast_paths"]
                self.assertEqual(paths["float16 attention layers"], "on")
                self.assertEqual(paths["bfloat16 attention gradients"] == "on", calls == 2)

    def test_a_path_that_fails_its_self_test_steps_aside_and_says_so(self):
        for fault, path, calls in [
            ("wrong_graph", "layers", 0),
            ("wrong_attention_statistics", "layers", 0),
            ("wrong_attention_gradient", "gradients", 1),
        ]:

            def program(_: Engine, calls=calls):
                self.fused_calls()
                self.assertEqual(self.fused_calls(), calls)

            with self.subTest(fault):
                faults = {"TENON_SIM_FAULT": f"cudnn_attention_gradient,{fault}"}
                log = self.inside(program, **WITH_GRADIENT | faults)
                self.assertEqual(log.count(f"attention {path} on gpu(0) take a slower path"), 1)

    def test_a_call_that_fails_later_costs_only_its_own_shape(self):
        def program(_: Engine):
            self.fused_calls()
            Simulator().fault("cudnnBackendExecute=5000")
            self.fused_calls()
            Simulator().fault("")
            self.assertEqual((self.fused_calls(), self.fused_calls(steps=128)), (0, 1))

        self.assert_mentions(self.inside(program), "failed an attention")

    def test_the_profile_lists_each_gpu_kernel(self):
        def program(engine: Engine):
            self.fused_calls()
            engine.tn_profile_start()
            self.fused_calls()
            engine.tn_profile_stop()
            report = ctypes.create_string_buffer(1 << 16)
            engine.tn_profile_report(report, ctypes.c_int64(len(report)), None)
            kernels = report.value.decode().split("GPU kernel")[1]
            for name in ("a cuDNN attention", "attend_backward"):
                self.assertRegex(kernels, rf"\n{name} +1 ")

        self.assertEqual(self.inside(program), "")


if __name__ == "__main__":
    unittest.main()
