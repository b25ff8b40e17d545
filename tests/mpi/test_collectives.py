"""The collectives of tenon.h give the right numbers under each MPI."""

import os
import random

from launching import (
    DEBIANS,
    EVERY_MPI,
    MPICH,
    OPEN_MPI,
    WHEEL,
    JobTest,
    launch,
    only_in_all,
    python,
    run,
)

ARGUMENT, HANDLE = 1, 2


class CollectivesTest(JobTest):
    def check(self, reports):
        n = len(reports)
        noises = [random.Random(rank) for rank in range(n)]
        noise = [sum(each.gauss(0, 1) for each in noises) for _ in range(999)]
        for rank, got in enumerate(reports):
            self.assertEqual(got["place"], [rank, n, rank, n])
            self.assertEqual(got["sum"], [[n * (n + 1) / 2, -n * (n - 1)]] * 5)
            self.assertEqual(got["mean"], [[(n + 1) / 2, 1 - n]] * 4)
            self.assertEqual(got["min"], [[1, 2 - 2 * n], [1, 2 - 2 * n], [1, 0]])
            self.assertEqual(got["max"], [[n, 0], [n, 0], [1, min(1, n - 1)]])
            self.assertEqual(got["nan"], f"[nan, {n - 1}.0]")
            self.assertEqual(got["int64"], [n * (2**53 + 1)])
            self.assertEqual(got["strided"], [[n * i for i in range(1, 7)], list(range(1, 7))])
            self.assertEqual(got["broadcast"], [[n, 2 - 2 * n]] * 3)
            stacked = [value for other in range(n) for value in (other, 10 * other)]
            self.assertEqual(got["gather"], [[n, 1, 2], stacked, True])
            self.assertEqual(got["empty"], [n, 0])
            self.assert_close(got["noise"], noise)
            self.assertEqual(got["noise"], reports[0]["noise"])
            self.assertEqual(got["new_signals"], [])
            statuses, messages = zip(*got["refusals"], strict=True)
            self.assertEqual(statuses, (ARGUMENT,) * 4 + (HANDLE, ARGUMENT))
            self.assertIn("int64, which has no mean", messages[0])
            self.assertIn(f"root is {n}, but the ranks are 0 to {n - 1}", messages[3])

    def test_two_and_three_ranks(self):
        cores = len(os.sched_getaffinity(0))
        for mpi in EVERY_MPI:
            for ranks in (2, 3):
                with self.subTest(mpi.name, ranks=ranks):
                    # With the variable, UCX takes signals though it is asked not to by default.
                    asks = {"UCX_ERROR_SIGNALS": "SEGV,BUS"} if ranks == 3 else {}
                    outcome = launch(mpi, ranks, python("collectives"), TENON_THREADS="", **asks)
                    reports = self.reports_of(outcome, ranks)
                    self.check(reports)
                    for got in reports:
                        self.assertEqual(got["large"], [0] * 11)
                        self.assertIn(mpi.file, got["library"])
                        self.assertEqual(got["doctor"]["in_use"], got["library"])
                        self.assertIn(
                            f"SIZE='{ranks}'", got["doctor"]["launcher"].replace('"', "'")
                        )
                        self.assertLessEqual(got["threads"], max(1, cores // ranks))

    def test_a_process_without_a_launcher_is_a_job_of_one_and_loads_no_mpi(self):
        (got,) = self.reports_of(run(python("collectives")), 1)
        self.check([got])
        self.assertEqual((got["library"], got["doctor"]["launcher"]), ("", ""))
        found = {each["kind"]: each["path"] for each in got["doctor"]["libraries"]}
        for mpi in DEBIANS:
            self.assertTrue(found[mpi.name].endswith(mpi.file), found)

    def test_a_chosen_number_of_threads_is_kept(self):
        reports = self.reports_of(launch(MPICH, 2, python("place"), TENON_THREADS="3"), 2)
        self.assertEqual([got["threads"] for got in reports], [3, 3])

    def test_a_program_may_start_and_end_mpi_itself(self):
        for mpi in DEBIANS if WHEEL else [MPICH]:
            with self.subTest(mpi.name):
                reports = self.reports_of(launch(mpi, 2, python("borrow", mpi.file)), 2)
                self.assertEqual(reports, [{"total": [2]}] * 2)

    def test_the_exit_of_a_forked_child_leaves_the_job_alone(self):
        self.assertEqual(self.reports_of(launch(MPICH, 2, python("fork")), 2), [{"total": [2]}] * 2)

    @only_in_all
    def test_five_ranks_give_the_same_bits_twice(self):
        for mpi in DEBIANS:
            with self.subTest(mpi.name):
                first, second = (
                    self.reports_of(launch(mpi, 5, python("collectives", "small")), 5) for _ in "12"
                )
                self.check(first)
                self.assertEqual(first[0]["noise"], second[0]["noise"])

    @only_in_all
    def test_arrays_on_simulated_gpus_meet_one_on_a_cpu(self):
        sim = os.environ["TENON_SIM"]
        outcome = launch(
            OPEN_MPI, 3, python("collectives", "gpu"), TENON_CUDA_PATH=f"{sim}/driver:{sim}/cuda12"
        )
        self.check(self.reports_of(outcome, 3))
