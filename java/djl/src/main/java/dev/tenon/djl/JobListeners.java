package dev.tenon.djl;

import ai.djl.training.Trainer;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.EarlyStoppingListener.EarlyStoppedException;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import java.util.ArrayList;
import java.util.List;

/** The listeners that a rank's trainer gets beside the program's own. */
final class JobListeners {
  private JobListeners() {}

  static List<TrainingListener> around(
      List<TrainingListener> own, Replica replica, JobMetrics metrics) {
    List<TrainingListener> all = new ArrayList<>();
    all.add(new First(replica, metrics));
    for (TrainingListener listener : own) {
      all.add(
          listener instanceof EarlyStoppingListener ? new JointStop(listener, replica) : listener);
    }
    all.add(new Last(replica, metrics));
    return all;
  }

  private static final class First extends TrainingListenerAdapter {
    private final Replica replica;
    private final JobMetrics metrics;

    First(Replica replica, JobMetrics metrics) {
      this.replica = replica;
      this.metrics = metrics;
    }

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData batch) {
      metrics.beforeBatch(trainer);
    }

    @Override
    public void onValidationBatch(Trainer trainer, BatchData batch) {
      metrics.beforeBatch(trainer);
    }

    @Override
    public void onEpoch(Trainer trainer) {
      replica.compareWeights();
      metrics.sum(trainer);
    }
  }

  private static final class Last extends TrainingListenerAdapter {
    private final Replica replica;
    private final JobMetrics metrics;

    Last(Replica replica, JobMetrics metrics) {
      this.replica = replica;
      this.metrics = metrics;
    }

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData batch) {
      metrics.afterBatch(replica.batchWeight());
    }

    @Override
    public void onValidationBatch(Trainer trainer, BatchData batch) {
      metrics.afterBatch(replica.batchWeight());
    }
  }

  /** DJL's early stopping reads the clock, so one rank's decision must stop them all. */
  private static final class JointStop implements TrainingListener {
    private final TrainingListener stopper;
    private final Replica replica;

    JointStop(TrainingListener stopper, Replica replica) {
      this.stopper = stopper;
      this.replica = replica;
    }

    @Override
    public void onTrainingBegin(Trainer trainer) {
      stopper.onTrainingBegin(trainer);
    }

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData batch) {
      stopper.onTrainingBatch(trainer, batch);
    }

    @Override
    public void onValidationBatch(Trainer trainer, BatchData batch) {
      stopper.onValidationBatch(trainer, batch);
    }

    @Override
    public void onTrainingEnd(Trainer trainer) {
      stopper.onTrainingEnd(trainer);
    }

    @Override
    public void onEpoch(Trainer trainer) {
      try {
        stopper.onEpoch(trainer);
      } catch (EarlyStoppedException e) {
        replica.onAnyRank(true);
        throw e;
      }
      if (replica.onAnyRank(false)) {
        throw new EarlyStoppedException(
            trainer.getTrainingResult().getEpoch(), "another rank stopped early");
      }
    }
  }
}
