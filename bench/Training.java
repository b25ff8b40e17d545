import ai.djl.Device;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.util.ArrayList;
import java.util.List;

/** A training step through DJL's Trainer, on random batches. */
final class Training implements Turns.Step {
  private final Trainer trainer;
  private final List<NDList> batches = new ArrayList<>();
  private int steps;

  Training(Model model, Job job) {
    trainer =
        model.newTrainer(
            new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
                .optDevices(new Device[] {Device.cpu()})
                .optOptimizer(optimizer(job)));
    NDManager manager = trainer.getManager();
    Shape shape = new Shape(job.shapes[0]);
    for (int i = 0; i < job.batches; i++) {
      NDArray labels =
          manager.randomInteger(0, Networks.CLASSES, shape.slice(0, 1), DataType.INT64);
      batches.add(new NDList(manager.randomNormal(shape), labels));
    }
    trainer.initialize(shape);
  }

  private static Optimizer optimizer(Job job) {
    Tracker rate = Tracker.fixed(job.rate);
    return job.optimizer.equals("adam")
        ? Optimizer.adam().optLearningRateTracker(rate).build()
        : Optimizer.sgd().setLearningRateTracker(rate).optMomentum(job.momentum).build();
  }

  @Override
  public float take() {
    NDList batch = batches.get(steps++ % batches.size());
    // Results belong to their input's manager, so this frees all that the step makes.
    try (NDManager scope = trainer.getManager().newSubManager()) {
      scope.tempAttachAll(batch);
      NDArray loss;
      try (GradientCollector collector = trainer.newGradientCollector()) {
        NDList scores = trainer.forward(new NDList(batch.get(0)));
        loss = trainer.getLoss().evaluate(new NDList(batch.get(1)), scores);
        collector.backward(loss);
      }
      trainer.step();
      return loss.getFloat();
    }
  }
}
