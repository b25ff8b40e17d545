"""What the op table cannot show of the GPU back end: faults, memory, threads and several cards."""

import ctypes
import operator
import os
import random
import re
import shutil
import signal
import threading
import unittest
from pathlib import Path

import binding as tn
from binding import CPU, GPU
from engine import LIBRARY, Simulator
from stage import Stage


def convolve(engine, value=1.0):
    """Each result is 9 * value."""
    x = engine.array([value] * 16, [1, 1, 4, 4])
    return engine.call("convolution", x, engine.ones([1, 1, 3, 3])).values()


class BackEndTest(Stage):
    def setUp(self):
        super().setUp()
        self.install("cuda12", "cudnn9-cuda12")

    def test_only_a_read_waits_and_nothing_is_logged(self):
        def program(engine):
            x = engine.array([1, 2, 3])
            simulator = Simulator()
            before = simulator.count("synchronizations")
            y = engine.call("take", engine.call("multiply", x, 2), engine.array([2, 0]))
            self.assertEqual(simulator.count("synchronizations"), before)
            self.assertEqual(y.values(), [6, 2])
            self.assertEqual(simulator.count("synchronizations"), before + 1)

        self.assertEqual(self.inside(program), "")

    def test_a_sticky_error_is_latched_so_that_no_later_read_gives_data(self):
        def program(engine):
            earlier = engine.array([1, 2, 3])
            self.assertEqual(earlier.values(), [1, 2, 3])
            Simulator().fault("sticky")
            doubled = engine.call("multiply", earlier, 2)
            Simulator().fault("")
            for attempt in (doubled.values, earlier.values, lambda: engine.ones([1])):
                with self.failing(tn.DEVICE_FAILURE, "gpu(0) has failed", "700", "map_basic"):
                    attempt()
            self.assertEqual(engine.report()["problem"]["cause"], "card_failed")
            self.assertEqual(engine.ones([2], on=CPU).values(), [1, 1])

        self.inside(program)

    def test_a_failure_of_any_call_is_reported(self):
        for function in [
            "cuCtxPushCurrent_v2",
            "cuCtxPopCurrent_v2",
            "cuMemAlloc_v2",
            "cuMemcpyHtoDAsync_v2",
            "cuMemcpyDtoHAsync_v2",
            "cuMemsetD8Async",
            "cuStreamSynchronize",
            "cuModuleLoadData",
            "cuModuleGetFunction",
            "cuLaunchKernel",
            "cublasSgemm_v2",
        ]:

            def program(engine, function=function):
                engine.tn_device_check(GPU)
                Simulator().fault(f"{function}=1")
                with self.failing(tn.DEVICE_FAILURE, "gpu(0)"):
                    x = engine.array([1.0] * 90000, [300, 300])
                    x = engine.call(
                        "add", x, engine.call("zeros", [300], tn.of_dtype(0), tn.on_device(GPU))
                    )
                    engine.call("matmul", x, x).values()

            with self.subTest(function):
                self.inside(program)

    def test_a_bad_index_is_reported_once_by_the_next_read(self):
        def program(engine):
            x = engine.array([1, 2, 3])
            taken = engine.call("take", x, engine.array([1, 7]))
            with self.failing(tn.ARGUMENT, "take: index 7 is out of range for size 3"):
                taken.values()
            self.assertEqual(x.values(), [1, 2, 3])

        self.inside(program)

    def test_the_cache_is_emptied_before_memory_runs_out(self):
        def program(engine):
            megabyte = 1 << 18
            engine.ones([12 * megabyte])
            kept = engine.ones([6 * megabyte])
            self.assertGreater(engine.memory(tn.BYTES_CACHED), 12 << 20)
            # Another program takes what was free.
            other = Simulator().driver
            other.cuCtxSetCurrent(self.primary_context(other))
            self.assertEqual(other.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), 10 << 20), 0)
            large = engine.ones([14 * megabyte])
            self.assertLess(engine.memory(tn.BYTES_CACHED), 1 << 20)
            with self.failing(tn.OUT_OF_MEMORY, "gpu(0)", 8 << 20, "in use", "the system refused"):
                engine.ones([8 * megabyte])
            del large
            self.assertEqual(engine.call("sum", kept).values(), [6 * megabyte])

        self.inside(program, TENON_SIM_MEMORY_MB=32)

    @staticmethod
    def primary_context(driver):
        context = ctypes.c_void_p()
        driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        return context

    def test_arrays_move_between_any_two_devices(self):
        def program(engine):
            self.assertEqual(engine.number("tn_gpu_count"), 2)
            for source in (CPU, GPU, GPU + 1):
                for target in (CPU, GPU, GPU + 1):
                    x = engine.call("multiply", engine.array(range(6), [2, 3], on=source), 2)
                    moved = engine.call("transpose", x).to(target)
                    del x
                    engine.ones([6], on=source)
                    self.assertEqual(moved.info().device, target)
                    self.assertEqual(moved.values(), [0, 6, 2, 8, 4, 10])
            self.assertEqual(Simulator().count("cuMemcpyPeerAsync"), 2)
            with self.failing(tn.ARGUMENT, "gpu(0)", "gpu(1)", "to_device"):
                engine.call("add", engine.ones([2]), engine.ones([2], on=GPU + 1))

        self.assertEqual(self.inside(program, TENON_SIM_GPUS="8.0,6.1"), "")

    def test_any_thread_may_call_and_keeps_its_own_context(self):
        def program(engine):
            wrong = []

            def work(number):
                for step in range(20):
                    x = engine.array([number, step], [1, 2], on=GPU + number % 2)
                    product = engine.call("matmul", x, engine.call("transpose", x)).values()
                    if product != [number**2 + step**2] or convolve(engine, step) != [9 * step] * 4:
                        wrong.append((number, step))
                current = ctypes.c_void_p()
                Simulator().driver.cuCtxGetCurrent(ctypes.byref(current))
                finished.append(current.value)

            finished = []
            threads = [threading.Thread(target=work, args=[number]) for number in range(6)]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
            self.assertEqual((wrong, finished), ([], [None] * 6))

        self.assertEqual(self.inside(program, TENON_SIM_GPUS="8.0,8.0"), "")

    def test_uploads_larger_than_the_pinned_memory_arrive_whole(self):
        def program(engine):
            values = list(range(2_500_000))
            self.assertEqual(engine.array(values).values(), values)
            self.assertEqual(Simulator().count("cuMemHostAlloc"), 2)

        self.inside(program, TENON_SIM_MEMORY_MB=64)

    def test_a_large_upload_neither_waits_nor_overtakes_a_reader_of_its_block(self):
        def program(engine):
            count = 2_500_000
            first = engine.array([1] * count)
            simulator = Simulator()
            waits = simulator.count("synchronizations")
            start = engine.call("multiply", engine.call("take", first, engine.array([0, -1])), 2)
            del first
            second = engine.array([5] * count)
            self.assertEqual(simulator.count("synchronizations"), waits)
            self.assertGreaterEqual(simulator.count("cuStreamWaitEvent"), 5)
            self.assertEqual((start.values(), set(second.values())), ([2, 2], {5}))

        self.inside(program)

    def test_a_forked_child_is_refused(self):
        def program(engine):
            x = engine.array([1])
            child = os.fork()
            if child == 0:
                with self.failing(tn.UNAVAILABLE, "forked"):
                    x.values()
                os._exit(0)
            self.assertEqual(os.waitpid(child, 0)[1], 0)
            self.assertEqual(x.values(), [1])

        self.inside(program)

    def test_float32_is_whole_unless_tf32_is_switched_on(self):
        def program(engine):
            fine = 1 + 2**-16

            def results():
                product = engine.call("matmul", engine.array([fine], [1, 1]), engine.ones([1, 1]))
                return product.values()[0], convolve(engine, fine)[0] / 9

            self.assertEqual(results(), (fine, fine))
            engine.tn_switch_set(b"tf32", 1)
            self.assertEqual(results(), (1, 1))
            engine.tn_switch_set(b"tf32", 0)
            self.assertEqual(results(), (fine, fine))
            with self.failing(tn.ARGUMENT, '"tf23"', "tf32, cudnn"):
                engine.tn_switch_set(b"tf23", 1)

        self.inside(program)

    def test_cudnn_plans_are_kept_and_the_fallback_takes_what_it_declines(self):
        def program(engine):
            engine.tn_device_check(GPU)
            simulator = Simulator()
            for name in ("Forward", "BackwardData", "BackwardFilter"):
                self.assertEqual(simulator.count(f"cudnnConvolution{name}"), 1)
            for _ in range(3):
                self.assertEqual(convolve(engine), [9] * 4)
            self.assertEqual(simulator.count("cudnnConvolutionForward"), 4)
            self.assertEqual(simulator.count("cudnnGetConvolutionForwardAlgorithm_v7"), 2)
            simulator.fault("cudnn_declines")
            self.assertEqual(convolve(engine, 2), [18] * 4)

        self.inside(program)

    def test_a_convolution_that_cudnn_fails_costs_only_its_own_plan(self):
        def program(engine):
            engine.tn_device_check(GPU)
            simulator = Simulator()
            simulator.fault("cudnnConvolutionForward=2000")
            for value in (1, 2):
                self.assertEqual(convolve(engine, value), [9 * value] * 4)
            simulator.fault("")
            before = engine.report()["cards"][0]["cudnn_runs"]
            other = engine.call("convolution", engine.ones([1, 1, 3, 3]), engine.ones([1, 1, 2, 2]))
            self.assertEqual(other.values(), [4] * 4)
            card = engine.report()["cards"][0]
            self.assertEqual((card["cudnn_runs"] - before, card["cudnn_failures"]), (1, 1))

        log = self.inside(program)
        self.assertEqual(log.count("failed a convolution"), 1)
        self.assert_mentions(log, "(1, 1, 4, 4)", "BAD_PARAM: a simulated failure")

    def test_no_algorithm_is_used_that_cudnn_calls_nondeterministic(self):
        def program(engine):
            engine.tn_device_check(GPU)
            simulator = Simulator()
            simulator.fault("cudnn_varies")
            before = simulator.count("cudnnConvolutionForward")
            self.assertEqual(convolve(engine), [9] * 4)
            self.assertEqual(simulator.count("cudnnConvolutionForward"), before)

        self.inside(program)

    def test_a_workspace_that_does_not_fit_gives_way_to_a_smaller_one(self):
        def program(engine):
            x, weight = engine.ones([1, 1, 512, 512]), engine.ones([1, 1, 1, 1])
            simulator = Simulator()
            before = simulator.count("cudnnConvolutionForward")
            # The result's megabyte fits, and the best algorithm's does not.
            self.take_memory(simulator, leaving=3 << 19)
            self.assertEqual(set(engine.call("convolution", x, weight).values()), {1})
            self.assertEqual(simulator.count("cudnnConvolutionForward"), before + 1)

        self.assertIn("no room for a workspace", self.inside(program, TENON_SIM_MEMORY_MB=32))

    def take_memory(self, simulator, leaving):
        """As another program would."""
        driver, free = simulator.driver, ctypes.c_size_t()
        driver.cuCtxSetCurrent(self.primary_context(driver))
        driver.cuMemGetInfo_v2(ctypes.byref(free), None)
        taken = ctypes.c_size_t(free.value - leaving)
        self.assertEqual(driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), taken), 0)

    def test_the_cache_is_emptied_before_a_driver_spills_into_host_memory(self):
        def program(engine):
            megabyte = 1 << 18
            engine.ones([8 * megabyte])
            self.take_memory(Simulator(), leaving=2 << 20)
            self.assertGreaterEqual(engine.memory(tn.BYTES_CACHED), 8 << 20)
            kept = engine.ones([6 * megabyte])
            self.assertEqual(engine.memory(tn.BYTES_CACHED), 0)
            # With nothing left to give back, the driver decides.
            spilled = engine.ones([6 * megabyte])
            self.assertEqual(spilled.info().device, kept.info().device)

        self.inside(program, TENON_SIM_MEMORY_MB=32, TENON_SIM_FAULT="overcommit")

    def test_a_product_that_cublas_refuses_is_done_by_our_own_kernel(self):
        def program(engine):
            x = engine.array([1, 2, 3, 4], [2, 2])
            Simulator().fault("cublasSgemm_v2=15")
            self.assertEqual(engine.call("matmul", x, x).values(), [7, 10, 15, 22])
            biased = engine.call("linear", x, x, engine.array([100, 200]))
            self.assertEqual(biased.values(), [105, 211, 111, 225])

        self.assertEqual(self.inside(program), "")

    def test_compiling_leaves_the_signal_handlers_as_they_were(self):
        def actions():
            found = []
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGXFSZ):
                action = ctypes.create_string_buffer(256)
                ctypes.CDLL(None).sigaction(number, None, action)
                # On x86-64 the handler comes first, and the flags follow a mask of 128 bytes.
                found.append((action.raw[:8], action.raw[136:140]))
            return found

        def program(engine):
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGXFSZ):
                signal.signal(number, print)
            before = actions()
            engine.tn_device_check(GPU)
            self.assertGreater(Simulator().count("nvrtcCompileProgram"), 0)
            self.assertEqual(actions(), before)

        self.inside(program, TENON_CACHE_DIR=self.root / "cache")

    def test_a_failed_self_test_gives_its_memory_back(self):
        def program(engine):
            with self.failing(tn.UNAVAILABLE, "self-test"):
                engine.tn_device_check(GPU)
            count = Simulator().count
            self.assertEqual((count("cuMemHostAlloc"), count("cuMemFreeHost")), (1, 1))
            self.assertEqual(count("cuMemAlloc_v2"), count("cuMemFree_v2"))

        self.inside(program, TENON_SIM_FAULT="wrong_gemm")

    def test_long_scatters_keep_the_order_of_their_values(self):
        def program(engine):
            draw = random.Random(1)
            places = [draw.randrange(50) for _ in range(1000)]
            last, sums = [0] * 50, [0] * 50
            for value, place in enumerate(places):
                last[place] = value
                sums[place] += value
            arrays = engine.array([0] * 50), engine.array(places), engine.array(range(1000))
            for accumulate, expected in enumerate([last, sums]):
                put = engine.call("put_along_axis", *arrays, 0, tn.Tagged(4, accumulate))
                self.assertEqual(put.values(), expected)

        self.inside(program)

    def test_large_arrays_of_other_dtypes_have_kernels_of_their_own(self):
        def program(engine):
            values = [number % 100 for number in range(70003)]
            for kind in (tn.FLOAT16, tn.BFLOAT16, tn.FLOAT64, tn.INT64):
                x = engine.call("astype", engine.array(values), tn.of_dtype(kind))
                result = engine.call("astype", engine.call("add", x, x), tn.of_dtype(tn.FLOAT32))
                self.assertEqual(result.values(), [2 * value for value in values])

        log = self.inside(program, TENON_LOG="debug", TENON_CACHE_DIR=self.root / "cache")
        for name in ("float16", "bfloat16", "float64", "int64"):
            self.assertIn(f"compiled map-{name}-add", log)

    def test_basic_ops_share_a_program_until_the_arrays_are_large(self):
        formulas = {"subtract": operator.sub, "multiply": operator.mul, "maximum": max}

        def compiled(count):
            def program(engine):
                values = [number % 100 for number in range(count)]
                x = engine.array(values)
                for op, formula in formulas.items():
                    self.assertEqual(
                        engine.call(op, x, 7).values(), [formula(v, 7) for v in values]
                    )

            log = self.inside(program, TENON_LOG="debug", TENON_CACHE_DIR=self.root / "cache")
            return re.findall(r"compiled ((?:basic|map|strided)-\S+)", log)

        self.assertEqual(compiled(65535), ["basic-float32"])
        self.assertEqual(compiled(65536), [f"map-float32-{op}" for op in formulas])

    def test_copies_share_that_program_until_the_arrays_are_large(self):
        def compiled(count):
            def program(engine):
                values = [number % 100 for number in range(count)]
                for kind in (tn.FLOAT64, tn.INT64):
                    x = engine.call("astype", engine.array(values), tn.of_dtype(kind))
                    self.assertEqual(
                        engine.call("astype", x, tn.of_dtype(tn.FLOAT32)).values(), values
                    )

            log = self.inside(program, TENON_LOG="debug", TENON_CACHE_DIR=self.root / "cache")
            return re.findall(r"compiled (\w+-(?:float64|int64)) ", log)

        self.assertEqual(compiled(65535), ["basic-float64", "basic-int64"])
        self.assertEqual(compiled(65536), ["copy-float64", "copy-int64"])


class PlantedBugTest(Stage):
    """The kernels travel as text, so a copy of the library can be given a faulty one."""

    def planted(self, sound, faulty):
        self.install()
        library = Path(shutil.copy(LIBRARY, self.root))
        self.patch(library, sound, faulty.ljust(len(sound)))
        return library

    def test_a_missing_barrier_is_caught(self):
        library = self.planted(b"__syncthreads();\n  const int first", b"const int first")

        def program(engine):
            with self.failing(tn.UNAVAILABLE, "a sum gave a wrong result"):
                engine.tn_device_check(GPU)

        self.inside(program, TENON_LIBRARY=library)

    def test_an_overrun_by_one_element_is_caught(self):
        library = self.planted(b"if (2 * index + 1 < p.count) out[", b"out[")

        def program(engine):
            with self.failing(tn.DEVICE_FAILURE, "700"):
                engine.call("random_uniform", [5], 0, 1, tn.of_dtype(0), tn.on_device(GPU)).values()

        log = self.inside(program, TENON_LIBRARY=library, TENON_GPU_MEMORY_CACHE=0)
        self.assertIn("generate_random", log)


class KernelCacheTest(Stage):
    def setUp(self):
        super().setUp()
        self.install()
        del self.environment["TENON_CACHE_DIR"]
        self.cache = self.root / "home" / ".cache" / "tenon" / "kernels"

    def compilations(self, **variables):
        def program(engine):
            self.assertEqual(engine.call("multiply", engine.array([1, 2]), 2).values(), [2, 4])

        return self.inside(program, TENON_LOG="debug", **variables).count("] compiled ")

    def test_entries_are_kept_by_architecture_and_compiler(self):
        first = self.compilations()
        self.assertGreater(first, 0)
        self.assertEqual(len(list(self.cache.iterdir())), first)
        self.assertEqual(self.compilations(), 0)
        self.assertEqual(self.compilations(TENON_SIM_GPUS="9.0"), first)
        self.assertEqual(self.compilations(TENON_CUDA_PATH=self.put("cuda13", "other")), first)
        self.assertEqual(self.compilations(), 0)

    def test_damaged_entries_are_compiled_again(self):
        first = self.compilations()
        for damage in (
            lambda content: b"",
            lambda content: content[:-100],
            lambda content: content[:-200] + bytes([content[-200] ^ 1]) + content[-199:],
        ):
            for entry in self.cache.iterdir():
                entry.write_bytes(damage(entry.read_bytes()))
            self.assertEqual(self.compilations(), first)
        self.assertEqual(self.compilations(), 0)

    def test_a_home_that_cannot_be_written_only_costs_time(self):
        # Unlike a read-only folder, a file in the way stops root too.
        self.write("home", "")
        self.assertEqual(self.compilations(), self.compilations())
        self.assertEqual(self.doctor()["working_gpus"], 1)

    def test_concurrent_writers_leave_whole_entries(self):
        counts = []
        threads = [
            threading.Thread(target=lambda: counts.append(self.doctor()["working_gpus"]))
            for _ in range(6)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(counts, [1] * 6)
        self.assertEqual([entry for entry in self.cache.iterdir() if "part" in entry.name], [])
        self.assertEqual(self.compilations(), 0)


if __name__ == "__main__":
    unittest.main()
