"""DJL's trainer on several ranks, against one process that has DJL's own sampler."""

import functools
import os
import re
import tempfile
from pathlib import Path

from launching import (
    DEBIANS,
    EVERY_MPI,
    HERE,
    MPICH,
    OPEN_MPI,
    ROOT,
    WHEEL,
    JobTest,
    Mpi,
    java,
    launch,
    only_in_all,
    run,
)

STEPS = 12
TWO_MACHINES = str(HERE / "two_machines.sh")
HOSTS = "10.0.0.1,10.0.0.2"
ACROSS = [
    Mpi(
        "MPICH",
        [
            *(TWO_MACHINES, "start", *MPICH.launcher, "-hosts", HOSTS, "-iface", "wire"),
            *("-launcher", "rsh", "-launcher-exec", TWO_MACHINES),
        ],
        MPICH.file,
        {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "wire"},
    ),
    Mpi(
        "Open MPI",
        [TWO_MACHINES, "start", *OPEN_MPI.launcher, "--host", HOSTS],
        OPEN_MPI.file,
        {"OMPI_MCA_plm_rsh_agent": TWO_MACHINES, "OMPI_MCA_btl": "tcp,self", "OMPI_MCA_pml": "ob1"},
    ),
]


@functools.cache
def alone(*options):
    return run(java("plain", *options))


class TrainingTest(JobTest):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def train(self, mpi, ranks, *options, **environment):
        """The reports of a run whose ranks end with the same bits and the same figures."""
        reports = self.reports_of(launch(mpi, ranks, java(*options), **environment), ranks)
        for got in reports:
            self.assertEqual(got["nulls"], 2)
            for fact in ("weights", "metrics", "lastLoss", "batches"):
                self.assertEqual(got[fact], reports[0][fact])
        return reports

    def assert_like_one_process(self, got, *options):
        (expected,) = self.reports_of(alone(*options), 1)
        self.assert_close(got["weights"], expected["weights"])
        self.assert_close([got["lastLoss"]], [expected["lastLoss"]])
        names = sorted(expected["metrics"])
        self.assertIn("validate_Accuracy", names)
        self.assert_close(*([each["metrics"][name] for name in names] for each in (got, expected)))

    def files(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return [path.relative_to(self.folder).as_posix() for path in files]

    def test_two_and_three_ranks_match_one_process_and_one_of_them_saves(self):
        for mpi in EVERY_MPI:
            for ranks in (2, 3):
                with self.subTest(mpi.name, ranks=ranks):
                    got = self.train(mpi, ranks, f"save={self.folder}")[0]
                    self.assertEqual(got["batches"], STEPS)
                    self.assert_like_one_process(got)
                    self.assertEqual({name[:5] for name in self.files()}, {"rank0"})

    @only_in_all
    def test_a_job_across_two_machines_is_killed_midway_and_resumes_on_three_ranks(self):
        for mpi in ACROSS:
            with self.subTest(mpi.name):
                self.setUp()
                checkpoint = f"checkpoint={self.folder}"
                killed = launch(mpi, 2, java(checkpoint, "1:KILL=8"))
                self.assert_killed(killed)
                self.assert_ended_within(killed, 10)
                # Seven steps have each sent 579 float32 gradients.
                sent = re.findall(r"bytes over the wire: (\d+)", killed.output)
                self.assertGreater(int(sent[0]), 7 * 579 * 4)
                self.assertEqual(self.files(), ["rank0/run.safetensors"])
                got = self.train(mpi, 3, checkpoint)[0]
                self.assertEqual(got["batches"], STEPS - 6)
                self.assert_like_one_process(got)

    def test_ranks_with_different_networks_are_refused(self):
        outcome = launch(OPEN_MPI, 2, java("1:relu"))
        self.assert_failed(outcome, "the network that they train", "is Tanh", "is ReLU")

    @only_in_all
    def test_other_differences_between_ranks_are_refused(self):
        for option, words in {
            "1:wide": ["Linear_weight is float32 (8, 36)", "Linear_weight is float32 (9, 36)"],
            "1:rate=0.03": ["their weights", "Conv2d_weight has the checksum"],
            "1:examples=50": ["49 examples", "50 examples"],
            "late": ["made before the process joined"],
        }.items():
            with self.subTest(option):
                self.assert_failed(launch(MPICH, 2, java(option)), *words)

    @only_in_all
    def test_a_stopped_job_with_dropout_and_batch_norm_resumes_to_the_same_bits(self):
        whole = self.train(MPICH, 2, "noisy")[0]
        options = ("noisy", f"checkpoint={self.folder}")
        stopped = launch(MPICH, 2, java(*options, "1:STOP=8"), TENON_JOB_TIMEOUT="15")
        self.assert_failed(stopped, "no answer from rank 1 within 15 s")
        self.assert_ended_within(stopped, 25)
        resumed = self.train(MPICH, 2, *options)[0]
        self.assertEqual(resumed["batches"], STEPS - 6)
        self.assertEqual(resumed["weights"], whole["weights"])

    @only_in_all
    def test_checkpoints_pass_between_one_process_and_a_job(self):
        checkpoint = f"checkpoint={self.folder}"
        self.assert_failed(run(java("plain", checkpoint, "KILL=4")))
        # Rank 1 would save after every step, and rank 0 never.
        timed = (checkpoint, "seconds=999", "1:seconds=0")
        self.assert_killed(launch(OPEN_MPI, 2, java(*timed, "1:KILL=6")))
        (got,) = self.reports_of(run(java("plain", checkpoint)), 1)
        self.assertEqual(got["batches"], STEPS - 2 - 5)
        self.assert_like_one_process(got)

    @only_in_all
    def test_a_checkpoint_that_cannot_be_read_or_written_fails_every_rank(self):
        (self.folder / "rank0").write_text("a file, where a folder should be")
        outcome = launch(MPICH, 2, java(f"checkpoint={self.folder}"))
        self.assert_failed(outcome, "cannot save a checkpoint")
        (self.folder / "rank0").unlink()
        (self.folder / "rank0").mkdir()
        (self.folder / "rank0/run.safetensors").write_text("damaged")
        outcome = launch(MPICH, 2, java(f"checkpoint={self.folder}"))
        self.assert_failed(outcome, "cannot resume", "rank0/run.safetensors")

    @only_in_all
    def test_ranks_with_one_seed_draw_different_numbers_and_stop_early_together(self):
        first, second = self.train(
            MPICH, 2, "noisy", "draw", "twice", "millis=9999999", "1:millis=0"
        )
        self.assertNotEqual(first["draw"], second["draw"])
        self.assertEqual((first["stopped"], second["stopped"], first["batches"]), (1, 1, 4))

    @only_in_all
    def test_a_composite_loss_clipped_gradients_and_an_evaluator_that_cannot_be_summed(self):
        outcome = launch(OPEN_MPI, 3, java("custom"))
        self.assertIn("Opaque covers this rank's examples alone", outcome.output)
        for got in self.reports_of(outcome, 3):
            self.assert_like_one_process(got, "custom")

    @only_in_all
    def test_the_setting_takes_the_place_of_the_call_and_no_listener_is_needed(self):
        got = self.train(MPICH, 2, "late", "bare", TENON_DISTRIBUTED="true")[0]
        self.assert_close(got["weights"], self.reports_of(alone(), 1)[0]["weights"])

    @only_in_all
    def test_training_without_the_sampler_warns(self):
        outcome = launch(MPICH, 2, java("unshared"))
        self.reports_of(outcome, 2)
        self.assertEqual(outcome.output.count("has no DistributedSampler"), 1)

    @only_in_all
    def test_each_rank_takes_a_simulated_gpu_of_its_own(self):
        sim = os.environ["TENON_SIM"]
        cards = {"TENON_CUDA_PATH": f"{sim}/driver:{sim}/cuda12", "TENON_SIM_GPUS": "8.0,8.0"}
        reports = self.train(OPEN_MPI, 2, **cards)
        self.assertEqual([got["devices"] for got in reports], ["[gpu(0)]", "[gpu(1)]"])
        self.assert_like_one_process(reports[0])

    def test_the_demo_trains_one_model(self):
        for mpi in DEBIANS if WHEEL else [OPEN_MPI]:
            with self.subTest(mpi.name):
                outcome = launch(mpi, 2, [str(ROOT / "run"), "demo", "--epochs", "2"])
                self.assertEqual(outcome.status, 0, outcome.output)
                lines = outcome.stdout.splitlines()
                self.assertEqual(len(lines), 5, outcome.output)
                self.assertIn("2 ranks", lines[0])
                self.assertRegex(lines[-1], r"^test accuracy: 0\.9\d{3}$")
