"""Whatever goes wrong ends the job within the time that docs/distributed.md states."""

from launching import (
    DEBIANS,
    EVERY_MPI,
    MPICH,
    OPEN_MPI,
    JobTest,
    Mpi,
    launch,
    only_in_all,
    python,
    run,
)

STATE = 9
PROMPTLY = 10
TIMEOUT = 4  # It also limits joining, which must fit on a busy machine.


class LauncherTest(JobTest):
    def test_the_other_launcher_is_refused(self):
        for launcher, library in (DEBIANS, reversed(DEBIANS)):
            with self.subTest(launcher.name):
                outcome = launch(launcher, 2, python("place"), TENON_MPI_LIBRARY=library.file)
                self.assert_failed(outcome, "does not match", "started 2 processes", library.file)
                self.assertEqual(outcome.reports, {})

    def test_tasks_that_mpi_cannot_see_are_refused(self):
        for variable in ("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"):
            with self.subTest(variable):
                outcome = run(python("place"), **{variable: "2"})
                self.assert_failed(outcome, "srun started 2 processes", "--mpi=pmi2")

    def test_a_batch_script_is_one_process(self):
        outcome = run(python("place"), SLURM_JOB_ID="7", SLURM_NTASKS="4")
        self.assertEqual(self.reports_of(outcome, 1)[0]["size"], 1)

    def test_a_launcher_that_is_not_mpis_is_refused(self):
        self.assert_failed(run(python("place"), WORLD_SIZE="2"), "not MPI's", "WORLD_SIZE")

    def test_a_library_that_is_missing_or_not_mpi_is_named(self):
        for library, cause in (("/nowhere/libmpi.so", "No such file"), ("libm.so.6", "lacks MPI_")):
            outcome = run(python("place"), PMI_SIZE="2", TENON_MPI_LIBRARY=library)
            self.assert_failed(outcome, library, cause)

    def test_mpi_is_not_started_again_after_it_has_ended(self):
        for got in self.reports_of(launch(MPICH, 2, python("after_finalize", MPICH.file)), 2):
            self.assertEqual(got["error"][0], STATE)
            self.assertIn("MPI_Finalize", got["error"][1])

    @only_in_all
    def test_open_mpi_needs_the_options_that_the_docs_give(self):
        bare = Mpi("Open MPI", OPEN_MPI.launcher[:1], OPEN_MPI.file)
        self.assert_failed(launch(bare, 2, python("place")), "--allow-run-as-root")
        allowed = Mpi("Open MPI", [*OPEN_MPI.launcher[:2], "--host", "localhost:1"], OPEN_MPI.file)
        self.assert_failed(launch(allowed, 2, python("place")), "--oversubscribe")


# These wait for deadlines, which a busy machine may miss.
@only_in_all
class HarmTest(JobTest):
    def harm(self, how, *words):
        for mpi in EVERY_MPI:
            with self.subTest(mpi.name):
                outcome = launch(mpi, 2, python("harm", how))
                self.assert_failed(outcome, *words)
                self.assert_ended_within(outcome, PROMPTLY)

    def test_unequal_shapes(self):
        self.harm("shape", "rank 0: array 1 is float32 (2", "rank 1: array 1 is float32 (3")

    def test_a_killed_rank(self):
        self.harm("kill", "Killed")

    def test_a_rank_that_leaves_early_with_status_0(self):
        self.harm("exit0", "rank 0: an all-reduce (sum)", "rank 1: the end of its program")

    def test_a_rank_that_exits_with_an_error(self):
        self.harm("exit3", "rank 1 ends the job: it exits with status 3")

    def test_a_hung_rank_is_named_and_the_others_wait_without_spinning(self):
        for mpi in EVERY_MPI:
            with self.subTest(mpi.name):
                outcome = launch(mpi, 3, python("harm", "hang"), TENON_JOB_TIMEOUT=str(TIMEOUT))
                cause = f"no answer from rank 1 within {TIMEOUT} s"
                self.assert_failed(outcome, cause)
                self.assert_ended_within(outcome, TIMEOUT + PROMPTLY)
                for got in (outcome.reports[0], outcome.reports[2]):
                    for status, message in (got["error"], got["later"]):
                        self.assertEqual(status, STATE)
                        self.assertIn(cause, message)
                    self.assertLess(got["busy"], 0.25)

    def test_a_rank_that_never_joins(self):
        for mpi in EVERY_MPI:
            with self.subTest(mpi.name):
                outcome = launch(mpi, 2, python("late"), TENON_JOB_TIMEOUT="1")
                self.assert_failed(outcome, "not every rank joined the job within 1 s")
                self.assert_ended_within(outcome, 1 + PROMPTLY)

    def test_a_killed_rank_under_a_launcher_that_lets_the_others_wait_as_srun_does(self):
        patient = Mpi("Open MPI", [*OPEN_MPI.launcher, "--enable-recovery"], OPEN_MPI.file)
        outcome = launch(patient, 2, python("harm", "kill"), TENON_JOB_TIMEOUT=str(TIMEOUT))
        self.assertIn("rank 0 ends the job: no answer from rank 1", outcome.output)
        self.assert_ended_within(outcome, TIMEOUT + PROMPTLY)
