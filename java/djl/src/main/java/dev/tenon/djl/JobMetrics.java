package dev.tenon.djl;

import ai.djl.training.Trainer;
import ai.djl.training.listener.EvaluatorTrainingListener;
import dev.tenon.Job;
import dev.tenon.NDArray;
import dev.tenon.djl.workarounds.Tally;
import java.util.List;

/** Makes the figures that evaluators keep for an epoch those of the whole job. */
final class JobMetrics {
  private static final List<String> KEYS =
      List.of(EvaluatorTrainingListener.TRAIN_EPOCH, EvaluatorTrainingListener.VALIDATE_EPOCH);

  private final Job job;
  private List<Tally> tallies;

  /** The tallies before the first batch that this rank alone knows of, or null if none. */
  private double[] common;

  private double[] beforeBatch;

  JobMetrics(Job job) {
    this.job = job;
  }

  private double[] read(Trainer trainer) {
    if (tallies == null) {
      tallies =
          Tally.allOf(
              trainer.getEvaluators(),
              KEYS,
              evaluator ->
                  Devices.warn(
                      evaluator.getName()
                          + " covers this rank's examples alone. To be summed over the ranks, an"
                          + " evaluator must keep its sums in maps from key to number."));
    }
    return tallies.stream().mapToDouble(Tally::get).toArray();
  }

  void beforeBatch(Trainer trainer) {
    beforeBatch = read(trainer);
    if (common == null) {
      common = beforeBatch;
    }
  }

  /** A loss adds up the means of batches, and so needs the weight. The others count examples. */
  void afterBatch(double weight) {
    if (weight == 1) {
      return;
    }
    for (int i = 0; i < beforeBatch.length; i++) {
      Tally tally = tallies.get(i);
      if (tally.kind == Tally.Kind.BATCH_MEANS) {
        tally.set(beforeBatch[i] + weight * (tally.get() - beforeBatch[i]));
      } else if (tally.kind == Tally.Kind.EXAMPLES && weight == 0) {
        tally.set(beforeBatch[i]);
      }
    }
  }

  /** Adds what the other ranks have counted since the last call. */
  void sum(Trainer trainer) {
    double[] added = read(trainer);
    double[] start = common == null ? added.clone() : common;
    common = null;
    for (int i = 0; i < added.length; i++) {
      added[i] -= start[i];
    }
    double[] sums =
        Errors.get(
            () -> {
              try (NDArray array = NDArray.of(added)) {
                job.allReduce(List.of(array), Job.Reduction.SUM);
                return array.toDoubleArray();
              }
            });
    for (int i = 0; i < sums.length; i++) {
      tallies.get(i).set(start[i] + sums[i]);
    }
  }
}
