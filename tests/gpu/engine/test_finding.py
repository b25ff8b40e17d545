"""Which libraries the search chooses, on made-up machines."""

import ctypes
import os
import shutil
import unittest

import binding as tn
from binding import GPU
from stage import PACKAGES, SYSTEM_LIB, TOOLKIT, Stage


class PlacesTest(Stage):
    def test_colab_just_works_with_nothing_on_the_loaders_path(self):
        driver = self.put("driver", "usr/lib64-nvidia")
        toolkit = self.put("cuda12", "usr/local/cuda-12.9/targets/x86_64-linux/lib")
        cudnn = self.put("cudnn9-cuda12", f"{PACKAGES}/nvidia/cudnn/lib")
        self.put("stub", "usr/local/cuda-12.9/targets/x86_64-linux/lib/stubs")
        report = self.doctor(TENON_SIM_GPUS="7.5")
        self.assert_chosen(report, driver=driver, cudart=toolkit, nvrtc=toolkit, cudnn=cudnn)
        self.assertEqual(report["cards"][0]["convolution"], "cuDNN 9.10.2")

    def test_the_driver_is_found_in_each_of_its_places(self):
        self.put("cuda12", TOOLKIT)
        self.write("etc/ld.so.conf.d/nvidia.conf", "# the driver\n/opt/driver\n")
        for place in (SYSTEM_LIB, "usr/lib/wsl/lib", "usr/local/nvidia/lib64", "opt/driver"):
            with self.subTest(place):
                folder = self.put("driver", place)
                self.assert_chosen(self.doctor(), driver=folder)
                shutil.rmtree(folder)

    def test_places_are_preferred_in_the_documented_order(self):
        self.put("driver", SYSTEM_LIB)
        self.write("python/bin/python3", "")
        wheel = "lib/python3.11/site-packages/torch/lib"
        places = [
            ("TENON_CUDA_PATH", "given", "given/lib64"),
            ("CUDA_HOME", "cuda-home", "cuda-home/lib64"),
            ("CUDA_PATH", "cuda-path", "cuda-path/lib"),
            ("LD_LIBRARY_PATH", "loader", "loader"),
            ("CONDA_PREFIX", "conda", "conda/targets/x86_64-linux/lib"),
            ("VIRTUAL_ENV", "venv", f"venv/{wheel}"),
            ("PATH", "python/bin", f"python/{wheel}"),
            (None, None, f"home/.local/{wheel}"),
            (None, None, TOOLKIT),
            (None, None, "opt/cuda/lib64"),
            (None, None, "home/.djl.ai/pytorch/2.7.1-cu128-linux-x86_64"),
        ]
        variables = {name: self.root / value for name, value, _ in places if name}
        variables["PATH"] = f"{self.environment['PATH']}:{variables['PATH']}"
        for folder in [self.put("cuda12", folder) for _, _, folder in places]:
            self.assert_chosen(self.doctor(**variables), nvrtc=folder, cublas=folder)
            shutil.rmtree(folder)

    def test_pips_wheels_are_found_from_any_of_their_folders(self):
        self.put("driver", SYSTEM_LIB)
        packages = self.put_wheels("cuda12", "env/lib/python3.11/site-packages", "cudnn9-cuda12")
        nvidia = packages / "nvidia"
        for given in (self.root / "env", packages, nvidia, nvidia / "cuda_runtime" / "lib"):
            self.assert_chosen(
                self.doctor(TENON_CUDA_PATH=given),
                nvrtc=nvidia / "cuda_nvrtc" / "lib",
                cublas=nvidia / "cublas" / "lib",
                cudnn=nvidia / "cudnn" / "lib",
            )

    def test_a_linked_cudart_leads_to_the_rest(self):
        system = self.put("driver", SYSTEM_LIB)
        hidden = self.put("cuda12", "srv/cuda/lib64")
        (system / "libcudart.so.12").symlink_to(hidden / "libcudart.so.12")
        self.assert_chosen(self.doctor(), nvrtc=hidden, cublas=hidden)

    def test_nobody_needs_a_symlink(self):
        toolkit = self.install("cuda12", "cudnn9-cuda12")
        for library in [*toolkit.iterdir(), self.root / SYSTEM_LIB / "libcuda.so.1"]:
            if "builtins" not in library.name:
                library.rename(f"{library}.4.127")
        self.assert_chosen(self.doctor(), nvrtc=toolkit, cublas=toolkit, cudnn=toolkit)

    def test_given_paths_may_be_awkward(self):
        for name in ("with space", 'it\'s "quoted"', "données 数据", "a$b;c`d`"):
            folder = self.put("driver", name)
            self.put("cuda12", name)
            file = folder / "libcudart.so.12"
            for given in (folder, f"{folder}/", f'"{folder}"', f":/nowhere: {folder}//:", file):
                with self.subTest(given):
                    self.assert_chosen(self.doctor(TENON_CUDA_PATH=given), driver=folder)

    def test_the_working_directory_is_never_searched(self):
        here = self.put("driver", "here")
        self.put("cuda12", "here")
        relative = {"TENON_CUDA_PATH": ":", "CUDA_HOME": ".", "LD_LIBRARY_PATH": ".:", "HOME": ""}
        report = self.doctor(cwd=here, **relative)
        self.assertEqual((report["problem"]["cause"], report["libraries"]), ("no_driver", []))

    def test_a_switch_limits_the_search_to_the_given_paths(self):
        self.install()
        report = self.doctor(TENON_CUDA_PATH=self.root / SYSTEM_LIB, TENON_CUDA_PATH_ONLY=1)
        self.assertEqual(report["problem"]["cause"], "library_not_found")
        self.assertIn("TENON_CUDA_PATH_ONLY", report["problem"]["evidence"])

    def test_a_notebook_adds_a_path_or_installs_a_wheel_and_tries_again(self):
        driver = self.put("driver", "my driver")

        def program(engine):
            self.assertEqual(engine.number("tn_gpu_count"), 0)
            engine.tn_cuda_add_path(os.fsencode(driver))
            with self.failing(tn.UNAVAILABLE, "NVRTC", "pip install"):
                engine.ones([2])
            self.put_wheels("cuda12")
            self.assertEqual(engine.call("multiply", engine.ones([2]), 2).values(), [2, 2])
            engine.tn_cuda_add_path(os.fsencode(driver))
            self.assertEqual(engine.number("tn_gpu_count"), 1)

        self.inside(program)


class SetsTest(Stage):
    def setUp(self):
        super().setUp()
        self.put("driver", SYSTEM_LIB)

    def test_one_binary_runs_on_every_cuda_and_cudnn(self):
        for major, cudnn in [
            (11, "cudnn8-cuda11"),
            (12, "cudnn8-cuda12"),
            (12, "cudnn9-cuda12"),
            (13, "cudnn9-cuda13"),
        ]:
            folder = self.put(f"cuda{major}", cudnn)
            self.put(cudnn, cudnn)
            report = self.doctor(TENON_CUDA_PATH=folder)
            self.assert_chosen(report, cublas=folder, cudnn=folder)
            self.assertIn(f"cuDNN {cudnn[5]}.", report["cards"][0]["convolution"])

    def test_the_newest_set_that_suits_driver_and_card_wins(self):
        sets = {
            major: self.put(f"cuda{major}", f"usr/local/cuda-{major}") for major in (11, 12, 13)
        }
        cudnn = {
            11: self.put("cudnn8-cuda11", "usr/local/cuda-11"),
            12: self.put("cudnn9-cuda12", "opt/cuda"),
            13: self.put("cudnn9-cuda13", "usr/local/cuda"),
        }
        for driver, cards, major, target in [
            (13000, "8.9", 13, "sm_89"),
            (12030, "8.6", 12, "sm_86"),
            (11000, "7.5", 11, "sm_75"),
            (13000, "6.1", 12, "sm_61"),
            (13000, "9.0,7.0", 12, "sm_90"),
            (13000, "12.0", 13, "sm_120"),
        ]:
            with self.subTest(driver=driver, cards=cards):
                report = self.doctor(TENON_SIM_DRIVER=driver, TENON_SIM_GPUS=cards)
                self.assert_chosen(
                    report, nvrtc=sets[major], cublas=sets[major], cudnn=cudnn[major]
                )
                self.assertEqual(report["cards"][0]["target"], target)
                self.assertEqual(report["working_gpus"], len(cards.split(",")))

    def test_a_set_needs_no_cudart(self):
        toolkit = self.put("cuda12", TOOLKIT)
        (toolkit / "libcudart.so.12").unlink()
        self.assert_chosen(self.doctor(), cudart=None, nvrtc=toolkit)

    def test_a_stub_or_stray_old_file_in_front_is_passed_over(self):
        toolkit = self.put("cuda12", TOOLKIT)
        for place in ("cuda/lib64/stubs", "copied"):
            stub = self.put("stub", place)
            (stub / "libcudart.so.6.5").write_text("old")
            (stub / "libnvrtc.alt.so.12").write_text("other")
            report = self.doctor(LD_LIBRARY_PATH=stub)
            self.assert_chosen(report, driver=self.root / SYSTEM_LIB, cudart=toolkit)

    def test_a_broken_set_in_front_does_not_spoil_the_next(self):
        broken = self.put("cuda12", "broken")
        self.patch(broken / "libcublas.so.12", b"cublasDgemm_v2", b"cublasDgemm_vx")
        toolkit = self.put("cuda12", TOOLKIT)
        self.assert_chosen(self.doctor(TENON_CUDA_PATH=broken), cublas=toolkit)

    def test_the_loaders_path_cannot_slip_in_another_sets_parts(self):
        own = self.put("cuda12", "own")
        self.put("cudnn9-cuda12", "own")
        other = self.put("cudnn9-cuda13", "other")
        (other / "libcublasLt.so.12").write_text("older")
        report = self.doctor(TENON_CUDA_PATH=own, LD_LIBRARY_PATH=other)
        self.assert_chosen(report, cublas=own, cudnn=own)
        self.assertEqual(report["cards"][0]["convolution"], "cuDNN 9.10.2")

    def test_a_rejected_cudnn_does_not_block_the_next_one(self):
        self.install()
        wrong, right = self.put("cudnn9-cuda13", "wrong"), self.put("cudnn9-cuda12", "right")
        report = self.doctor(TENON_CUDA_PATH=f"{wrong}:{right}")
        self.assert_chosen(report, cudnn=right)
        self.assertEqual(report["cards"][0]["convolution"], "cuDNN 9.10.2")
        (rejected,) = (each for each in report["libraries"] if each["status"] == "rejected")
        self.assertIn("9.19.0 is for CUDA 13", rejected["reason"])

    def test_what_the_process_has_loaded_is_used(self):
        self.put("cuda13", TOOLKIT)
        nvidia = self.put_wheels("cuda12", "torch-env", "cudnn8-cuda12") / "nvidia"

        def program(engine):
            ctypes.CDLL(str(nvidia / "cudnn" / "lib" / "libcudnn_ops_infer.so.8"))
            report = engine.report()
            self.assert_chosen(report, cudnn=nvidia / "cudnn/lib", cublas=nvidia / "cublas/lib")

        self.inside(program)

    def test_a_dependency_is_found_in_any_searched_folder(self):
        toolkit = self.put("cuda12", TOOLKIT)
        self.patch(toolkit / "libnvrtc.so.12", b"libtenon_sim_core.so", b"libhelper.so.1")
        helper = self.put("cuda13", "helpers", "libcublasLt*") / "libcublasLt.so.13"
        self.patch(helper, b"libcublasLt.so.13", b"libhelper.so.1")
        helper.rename(helper.with_name("libhelper.so.1"))
        self.assert_chosen(self.doctor(TENON_CUDA_PATH=helper.parent), nvrtc=toolkit)

    def test_one_unusable_card_leaves_the_others_their_numbers(self):
        self.put("cuda13", TOOLKIT)

        def program(engine):
            self.assertEqual(engine.number("tn_gpu_count"), 1)
            self.assertEqual(engine.number("tn_gpu_count_present"), 3)
            with self.failing(tn.UNAVAILABLE, "gpu(1)", "6.1", "too old for CUDA 13"):
                engine.ones([1], on=GPU + 1)
            self.assertEqual(engine.ones([1], on=GPU + 2).values(), [1])

        self.inside(program, TENON_SIM_GPUS="8.0,6.1,8.0")


class BrokenCudnnTest(Stage):
    def assert_runs_without(self, *fragments, **variables):
        def program(engine):
            x = engine.ones([1, 1, 3, 3])
            self.assertEqual(engine.call("convolution", x, x).values(), [9])
            self.assertIn("im2col", engine.report()["cards"][0]["convolution"])

        log = self.inside(program, **variables)
        self.assertEqual(log.count("without cuDNN"), 1, log)
        self.assert_mentions(log, *fragments)

    def test_a_missing_part_that_would_abort(self):
        (self.install("cuda12", "cudnn9-cuda12") / "libcudnn_heuristic.so.9").unlink()
        self.assert_runs_without("cudnn_heuristic is missing", "nvidia-cudnn-cu12")

    def test_a_build_for_another_cuda(self):
        self.install("cuda12", "cudnn9-cuda13")
        self.assert_runs_without("9.19.0 is for CUDA 13", "CUDA 12")

    def test_an_unknown_major(self):
        (self.install() / "libcudnn.so.10").write_text("")
        self.assert_runs_without("cuDNN 10")

    def test_parts_of_two_versions_in_one_folder(self):
        self.install("cuda12", "cudnn9-cuda12")
        self.put("cudnn9-cuda13", TOOLKIT, "libcudnn_ops.*")
        self.assert_runs_without("9.10.2")

    def test_a_part_of_another_cudnn_in_the_process(self):
        self.install("cuda12", "cudnn9-cuda12")
        graph = self.put("cudnn9-cuda13", "system", "*graph*") / "libcudnn_graph.so.9"
        report = self.doctor(LD_PRELOAD=graph)
        self.assert_chosen(report, cudnn=None)
        self.assert_mentions(report["warnings"][0], graph, "another cuDNN")

    def test_a_missing_zlib(self):
        part = self.install("cuda12", "cudnn8-cuda12") / "libcudnn_cnn_infer.so.8"
        self.patch(part, b"libtenon_sim_core.so", b"libzlibwapi.so.1")
        self.assert_runs_without("libcudnn_cnn_infer.so.8 needs libzlibwapi.so.1")

    def test_a_part_that_wants_the_drivers_bare_name_under_wsl(self):
        wsl = self.put("driver", "usr/lib/wsl/lib")
        shutil.copy(wsl / "libcuda.so.1", wsl / "libcuda.so")
        self.put("cuda12", TOOLKIT)
        part = self.put("cudnn8-cuda12", TOOLKIT) / "libcudnn_cnn_infer.so.8"
        self.patch(part, b"libtenon_sim_core.so", b"libcuda.so")
        self.assert_runs_without("needs libcuda.so", f"add {wsl} to LD_LIBRARY_PATH")

    def test_a_release_that_dropped_the_card(self):
        self.install("cuda12", "cudnn9-cuda12")
        for library in (self.root / TOOLKIT).glob("libcudnn*"):
            self.patch(library, (91002).to_bytes(4, "little"), (91102).to_bytes(4, "little"))
        self.assert_runs_without("9.11.2 needs", "7.5", "6.1", "<9.11", TENON_SIM_GPUS="6.1")

    def test_one_that_cannot_start_computes_wrongly_or_takes_nothing(self):
        self.install("cuda12", "cudnn9-cuda12")
        self.assert_runs_without("cannot start", TENON_SIM_FAULT="cudnnCreate=1001")
        self.assert_runs_without("expected", "actual", TENON_SIM_FAULT="wrong_convolution")
        self.assert_runs_without("plain convolution", TENON_SIM_FAULT="cudnn_declines")


if __name__ == "__main__":
    unittest.main()
