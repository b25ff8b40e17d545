"""The fast paths for 16-bit floats and TF32: that they run, and how they step aside."""

import unittest

import binding as tn
from binding import GPU, call
from engine import Engine, Simulator
from stage import Stage

PATHS = [
    f"{arithmetic} {work}"
    for arithmetic in ("float16", "bfloat16", "TF32")
    for work in ("products", "convolutions")
]


def array(values: list[float], shape: list[int], dtype: int) -> tn.Array:
    return call("astype", tn.array(values, GPU, shape), tn.of_dtype(dtype))


def values_of(result: tn.Array) -> list[float]:
    return call("astype", result, tn.of_dtype(tn.FLOAT32)).values()


class TensorCoreTest(Stage):
    def setUp(self) -> None:
        super().setUp()
        self.install("cuda12", "cudnn9-cuda12")

    def compute(self, dtype: int) -> tuple[int, int]:
        """Checks a product and a convolution, and gives how often each fast path ran."""
        count = Simulator().count
        products, convolutions = count("cublasLtMatmul"), count("cudnnBackendExecute")
        x = array([1, 2, 3, 4], [2, 2], dtype)
        y = call("linear", x, x, array([100, 200], [2], dtype))
        self.assertEqual((y.info().dtype, values_of(y)), (dtype, [105, 211, 111, 225]))
        images = array([1, 2, 3, 4, 5, 6], [1, 2, 1, 3], dtype)
        y = call("convolution", images, array([1, 0, 0, 10], [1, 2, 1, 2], dtype))
        self.assertEqual((y.info().dtype, values_of(y)), (dtype, [51, 62]))
        return count("cublasLtMatmul") - products, count("cudnnBackendExecute") - convolutions

    def test_each_path_proves_itself_once_and_only_when_it_is_needed(self) -> None:
        def program(engine: Engine) -> None:
            engine.tn_device_check(GPU)
            self.assertEqual(self.compute(tn.FLOAT32), (0, 0))
            engine.tn_switch_set(b"tf32", 1)
            for dtype in (tn.FLOAT16, tn.BFLOAT16, tn.FLOAT32):
                self.assertEqual(self.compute(dtype), (2 + 1, 3 + 1))
                plans = Simulator().count("cublasLtMatmulAlgoGetHeuristic")
                self.assertEqual(self.compute(dtype), (1, 1))
                self.assertEqual(Simulator().count("cublasLtMatmulAlgoGetHeuristic"), plans)
            paths = engine.report()["cards"][0]["fast_paths"]
            self.assertCountEqual([name for name in paths if paths[name] == "on"], PATHS)

        self.assertEqual(self.inside(program), "")

    def test_a_path_that_fails_its_self_test_steps_aside_and_says_so(self) -> None:
        for fault, work, runs in [
            ("wrong_lt", "products", (0, 1)),
            ("cublasLtCreate=1", "products", (0, 1)),
            ("wrong_graph", "convolutions", (1, 0)),
            ("cudnnBackendFinalize=3000", "convolutions", (1, 0)),
        ]:

            def program(engine: Engine, runs: tuple[int, int] = runs) -> None:
                engine.tn_device_check(GPU)
                self.compute(tn.FLOAT16)
                self.assertEqual(self.compute(tn.FLOAT16), runs)

            with self.subTest(fault):
                log = self.inside(program, TENON_SIM_FAULT=fault)
                self.assertEqual(log.count(f"float16 {work} on gpu(0) take a slower path"), 1)
                doctor = self.tenon("doctor", TENON_SIM_FAULT=fault)
                self.assertEqual(doctor.returncode, 0)
                self.assertRegex(doctor.stdout, rf"tensor cores failed: .*\(float16 {work}")

    def test_a_call_that_fails_later_costs_only_its_own_plan(self) -> None:
        def program(engine: Engine) -> None:
            engine.tn_device_check(GPU)
            self.compute(tn.FLOAT16)
            Simulator().fault("cublasLtMatmul=13,cudnnBackendExecute=5000")
            self.compute(tn.FLOAT16)
            Simulator().fault("")
            before = Simulator().count("cublasLtMatmul")
            self.assertEqual(self.compute(tn.FLOAT16)[0], 0)
            x = array([3], [1, 1], tn.FLOAT16)
            self.assertEqual(call("matmul", x, x).values(), [9])
            self.assertEqual(Simulator().count("cublasLtMatmul"), before + 1)

        self.assert_mentions(self.inside(program), "failed a product", "failed a convolution")

    def test_paths_that_are_not_on_offer_are_left_out_in_silence(self) -> None:
        def program(engine: Engine) -> None:
            engine.tn_device_check(GPU)
            self.assertEqual(self.compute(tn.BFLOAT16), (0, 0))

        for variables, on in [
            ({"TENON_SIM_GPUS": "7.5"}, PATHS[:2]),
            ({"TENON_SIM_GPUS": "6.1"}, []),
            ({"TENON_TENSOR_CORES": "0"}, []),
        ]:
            with self.subTest(variables):
                self.assertEqual(self.inside(program, **variables), "")
                paths = self.doctor(**variables)["cards"][0]["fast_paths"]
                self.assertCountEqual([name for name in paths if paths[name] == "on"], on)

    def test_a_bias_is_added_before_the_result_is_rounded(self) -> None:
        def program(_: Engine) -> None:
            # float16 has no 2049.
            terms, bias = [2048, 1], array([-2048], [1], tn.FLOAT16)
            for op, shape in [("linear", [1, 2]), ("convolution", [1, 2, 1, 1])]:
                x, weight = array(terms, shape, tn.FLOAT16), array([1, 1], shape, tn.FLOAT16)
                self.assertEqual(call(op, x, weight, bias).values(), [1])

        self.assertEqual(self.inside(program), "")


if __name__ == "__main__":
    unittest.main()
