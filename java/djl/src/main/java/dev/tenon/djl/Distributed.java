package dev.tenon.djl;

import ai.djl.training.Trainer;
import dev.tenon.Job;
import dev.tenon.Settings;

/**
 * Makes the processes that an MPI launcher started train one model together.
 *
 * <pre>{@code
 * Job job = Distributed.join(); // before any model is made
 * Dataset training = builder.setSampling(new DistributedSampler(256, true)).build();
 * }</pre>
 *
 * <p>From then on, each new trainer starts from rank 0's weights, averages the gradients in every
 * step, and sums its evaluators over the ranks. Only rank 0 writes models and checkpoints. Without
 * a launcher, the program runs as it would have anyway.
 */
public final class Distributed {
  private static final boolean JOINS_BY_ITSELF = Settings.isOn("tenon.distributed");

  private static volatile Job joined;

  private Distributed() {}

  /**
   * Joins the job, and waits for the other ranks. {@code -Dtenon.distributed=true} and {@code
   * TENON_DISTRIBUTED=true} do the same with no call.
   */
  public static Job join() {
    if (joined == null) {
      joined = Errors.get(Job::join);
    }
    return joined;
  }

  /**
   * Averages a trainer's gradients over the ranks now, for code that reads or clips them before
   * {@link Trainer#step}. In a job of one it does nothing.
   */
  public static void averageGradients(Trainer trainer) {
    TenonTrainer ours = TenonTrainer.of(trainer);
    if (ours.replica() != null) {
      ours.replica().averageGradients(ours);
    }
  }

  /** The job, or null unless the process has joined one of several ranks. */
  static Job job() {
    Job job = JOINS_BY_ITSELF ? join() : joined;
    return job != null && job.size() > 1 ? job : null;
  }

  /** Whether this process leaves the saving of models to another. */
  static boolean isFollower() {
    Job job = job();
    return job != null && job.rank() != 0;
  }
}
