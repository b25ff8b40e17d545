import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Blocks;
import ai.djl.nn.ParameterList;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.util.Random;

/**
 * Trains a small convolutional network through DJL to tell stripes that run across from those that
 * run down. Plain loops then run the trained weights, and must agree. It is short enough for an
 * emulator.
 */
public final class FitAndCheck {
  private static final int IMAGES = 32;
  private static final int SIDE = 8;
  private static final int FILTERS = 16;
  private static final int OUT = SIDE - 2;
  private static final int STEPS = 30;

  private FitAndCheck() {}

  /** Throws if the network does not learn, or if the loops disagree. */
  public static void main(String[] args) {
    Random chance = new Random(1);
    float[] pixels = new float[IMAGES * SIDE * SIDE];
    float[] labels = new float[IMAGES];
    for (int i = 0; i < pixels.length; i++) {
      int image = i / (SIDE * SIDE);
      labels[image] = image % 2;
      pixels[i] = (image % 2 == 0 ? i / SIDE : i) % 2 + chance.nextFloat() - 1;
    }
    Engine.getInstance().setRandomSeed(1);
    try (Model model = Model.newInstance("stripes")) {
      model.setBlock(
          new SequentialBlock()
              .add(Conv2d.builder().setKernelShape(new Shape(3, 3)).setFilters(FILTERS).build())
              .add(Activation::tanh)
              .add(Blocks.batchFlattenBlock())
              .add(Linear.builder().setUnits(2).build()));
      Loss loss = Loss.softmaxCrossEntropyLoss();
      Optimizer adam = Optimizer.adam().optLearningRateTracker(Tracker.fixed(0.01f)).build();
      try (Trainer trainer = model.newTrainer(new DefaultTrainingConfig(loss).optOptimizer(adam))) {
        NDManager manager = trainer.getManager();
        NDList x = new NDList(manager.create(pixels, new Shape(IMAGES, 1, SIDE, SIDE)));
        NDList y = new NDList(manager.create(labels));
        trainer.initialize(x.head().getShape());
        float before = loss.evaluate(y, trainer.evaluate(x)).getFloat();
        for (int step = 0; step < STEPS; step++) {
          try (GradientCollector collector = trainer.newGradientCollector()) {
            collector.backward(loss.evaluate(y, trainer.forward(x)));
          }
          trainer.step();
        }
        NDList scores = trainer.evaluate(x);
        float after = loss.evaluate(y, scores).getFloat();
        System.out.println("the loss went from " + before + " to " + after);
        require(after < before / 20, "the network did not learn");
        compare(scores.head(), pixels, model.getBlock().getParameters());
      }
    }
    System.out.println("the trained network agrees with plain Java");
  }

  private static void compare(NDArray scores, float[] pixels, ParameterList parameters) {
    float[] filters = parameters.valueAt(0).getArray().toFloatArray();
    float[] filterBias = parameters.valueAt(1).getArray().toFloatArray();
    float[] dense = parameters.valueAt(2).getArray().toFloatArray();
    float[] denseBias = parameters.valueAt(3).getArray().toFloatArray();
    float[] found = scores.toFloatArray();
    int features = FILTERS * OUT * OUT;
    for (int i = 0; i < found.length; i++) {
      double expected = denseBias[i % 2];
      for (int feature = 0; feature < features; feature++) {
        int filter = feature / (OUT * OUT);
        int corner = i / 2 * SIDE * SIDE + feature / OUT % OUT * SIDE + feature % OUT;
        double sum = filterBias[filter];
        for (int tap = 0; tap < 9; tap++) {
          sum += (double) filters[filter * 9 + tap] * pixels[corner + tap / 3 * SIDE + tap % 3];
        }
        expected += dense[i % 2 * features + feature] * Math.tanh(sum);
      }
      require(
          Math.abs(found[i] - expected) < 1e-4, "score " + i + ": " + found[i] + ", " + expected);
    }
  }

  private static void require(boolean condition, String fault) {
    if (!condition) {
      throw new AssertionError(fault);
    }
  }
}
