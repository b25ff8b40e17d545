import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.EngineException;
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
import dev.tenon.Tenon;
import java.nio.file.Path;

/** Does what its arguments name, one after another, and prints a line for each. */
public final class OnGpu {
  private static final int BATCH = 8;
  private static final int STEPS = 4;

  private OnGpu() {}

  public static void main(String[] steps) {
    for (String step : steps) {
      try {
        System.out.println(run(step));
      } catch (EngineException e) {
        System.out.println("refused: " + e.getMessage().replace('\n', '|'));
      }
    }
  }

  private static String run(String step) {
    if (step.startsWith("add=")) {
      Tenon.addCudaPath(Path.of(step.substring("add=".length())));
      return "added";
    }
    if (step.equals("default")) {
      return Engine.getInstance().defaultDevice() + " of " + Engine.getInstance().getGpuCount();
    }
    if (step.equals("doctor")) {
      return Tenon.doctorJson().replace('\n', ' ');
    }
    return train(step.equals("gpu") ? Device.gpu(0) : Device.cpu());
  }

  /** The device that LeNet really ran on, and its losses on one batch. */
  private static String train(Device device) {
    Engine.getInstance().setRandomSeed(1);
    Optimizer sgd =
        Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.005f)).optMomentum(0.9f).build();
    DefaultTrainingConfig config =
        new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
            .optOptimizer(sgd)
            .optDevices(new Device[] {device});
    try (Model model = Model.newInstance("lenet", device)) {
      model.setBlock(LeNet.create());
      try (Trainer trainer = model.newTrainer(config)) {
        trainer.initialize(new Shape(1, 1, 28, 28));
        NDManager manager = trainer.getManager();
        NDList images = new NDList(manager.randomUniform(0, 1, new Shape(BATCH, 1, 28, 28)));
        NDList labels = new NDList(manager.randomInteger(0, 10, new Shape(BATCH), DataType.INT64));
        StringBuilder line = new StringBuilder(images.head().getDevice().toString());
        for (int step = 0; step < STEPS; step++) {
          try (GradientCollector collector = trainer.newGradientCollector()) {
            NDArray loss = trainer.getLoss().evaluate(labels, trainer.forward(images));
            collector.backward(loss);
            line.append(' ').append(loss.getFloat());
          }
          trainer.step();
        }
        return line.toString();
      }
    }
  }
}
