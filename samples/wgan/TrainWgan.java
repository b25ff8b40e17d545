import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.tenon.djl.Autograd;
import java.util.Locale;

/**
 * Trains a Wasserstein GAN with a gradient penalty (WGAN-GP) to draw points from a tilted Gaussian.
 * The penalty is a function of the critic's gradient, so training needs a gradient of a gradient.
 */
public final class TrainWgan {
  private static final float[] TARGET_MEAN = {2, -1};

  /** Turns unit noise into deviations of 1 and 0.5, with a correlation of 0.8. */
  private static final float[][] TARGET_MIXING = {{1, 0.4f}, {0, 0.3f}};

  private static final int STEPS = 1200;
  private static final int CRITIC_STEPS = 5;
  private static final int REPORT_INTERVAL = 200;
  private static final int BATCH = 256;
  private static final int REPORT_POINTS = 4000;
  private static final int WIDTH = 32;
  private static final float GENERATOR_RATE = 0.0005f;
  private static final float CRITIC_RATE = 0.01f;
  private static final float PENALTY_WEIGHT = 1;
  private static final int[] COORDINATES = {1};
  private static final int[] POINTS = {0};

  private final Trainer generator;
  private final Trainer critic;

  private TrainWgan(Trainer generator, Trainer critic) {
    this.generator = generator;
    this.critic = critic;
  }

  public static void main(String[] args) {
    if (args.length > 1 || (args.length == 1 && !args[0].matches("-?[0-9]{1,9}"))) {
      System.err.println("usage: TrainWgan [SEED], where SEED is an integer of up to nine digits");
      System.exit(2);
    }
    Engine.getInstance().setRandomSeed(args.length == 0 ? 1 : Integer.parseInt(args[0]));
    try (Model generatorModel = network("generator", 2);
        Model criticModel = network("critic", 1);
        Trainer generator = trainer(generatorModel, GENERATOR_RATE, STEPS);
        Trainer critic = trainer(criticModel, CRITIC_RATE, STEPS * CRITIC_STEPS)) {
      new TrainWgan(generator, critic).train();
    }
  }

  private static Model network(String name, int outputs) {
    Model model = Model.newInstance(name);
    model.setBlock(
        new SequentialBlock()
            .add(Linear.builder().setUnits(WIDTH).build())
            .add(Activation.leakyReluBlock(0.2f))
            .add(Linear.builder().setUnits(WIDTH).build())
            .add(Activation.leakyReluBlock(0.2f))
            .add(Linear.builder().setUnits(outputs).build()));
    return model;
  }

  private static Trainer trainer(Model model, float rate, int steps) {
    Tracker falling =
        Tracker.cosine().setBaseValue(rate).optFinalValue(0).setMaxUpdates(steps).build();
    // With momentum, the two networks would keep overshooting each other.
    Optimizer adam =
        Optimizer.adam().optLearningRateTracker(falling).optBeta1(0).optBeta2(0.9f).build();
    // DJL asks for a loss, but the steps below compute their own.
    Trainer trainer =
        model.newTrainer(
            new DefaultTrainingConfig(Loss.l2Loss())
                .optOptimizer(adam)
                .optDevices(Engine.getInstance().getDevices(1)));
    trainer.initialize(new Shape(BATCH, 2));
    return trainer;
  }

  private void train() {
    System.out.println("  step  mean x  mean y  dev. x  dev. y   corr.  critic's slope");
    for (int step = 0; step <= STEPS; step++) {
      try (NDManager manager = critic.getManager().newSubManager()) {
        if (step % REPORT_INTERVAL == 0) {
          report(step, manager);
        }
        if (step == STEPS) {
          System.out.println("target" + statistics(real(manager, REPORT_POINTS)));
          return;
        }
        for (int i = 0; i < CRITIC_STEPS; i++) {
          trainCritic(manager);
        }
        trainGenerator(manager);
      }
    }
  }

  /**
   * The critic learns to score real points above made-up ones, with a slope near 1 between them.
   */
  private void trainCritic(NDManager manager) {
    NDArray real = real(manager, BATCH);
    NDArray madeUp = madeUp(manager, BATCH);
    try (GradientCollector collector = critic.newGradientCollector()) {
      NDArray gap = score(real).mean().sub(score(madeUp).mean());
      NDArray penalty = slopesBetween(real, madeUp).sub(1).square().mean();
      collector.backward(penalty.mul(PENALTY_WEIGHT).sub(gap));
    }
    critic.step();
  }

  private void trainGenerator(NDManager manager) {
    try (GradientCollector collector = generator.newGradientCollector()) {
      collector.backward(score(madeUp(manager, BATCH)).mean().neg());
    }
    generator.step();
  }

  /** The norm of the critic's gradient at a random place between each pair of points. */
  private NDArray slopesBetween(NDArray real, NDArray madeUp) {
    NDArray share = real.getManager().randomUniform(0, 1, new Shape(real.size(0), 1));
    NDArray between = madeUp.add(real.sub(madeUp).mul(share)).stopGradient();
    between.setRequiresGradient(true);
    // Each score depends on one point, so the gradient of their sum holds each point's own.
    return Autograd.grad(score(between), new NDList(between)).head().norm(COORDINATES);
  }

  private NDArray score(NDArray points) {
    return critic.forward(new NDList(points)).head();
  }

  private NDArray madeUp(NDManager manager, int count) {
    return generator.forward(new NDList(manager.randomNormal(new Shape(count, 2)))).head();
  }

  private static NDArray real(NDManager manager, int count) {
    NDArray noise = manager.randomNormal(new Shape(count, 2));
    return noise.matMul(manager.create(TARGET_MIXING)).add(manager.create(TARGET_MEAN));
  }

  @SuppressWarnings("try") // The collector is open only so that the scores are recorded.
  private void report(int step, NDManager manager) {
    NDArray madeUp = madeUp(manager, REPORT_POINTS);
    try (GradientCollector recording = critic.newGradientCollector()) {
      float slope = slopesBetween(real(manager, REPORT_POINTS), madeUp).mean().getFloat();
      System.out.printf(Locale.ROOT, "%6d%s%16.2f%n", step, statistics(madeUp), slope);
    }
  }

  /** The means, standard deviations and correlation of the two coordinates. */
  private static String statistics(NDArray points) {
    NDArray mean = points.mean(POINTS);
    NDArray centered = points.sub(mean);
    NDArray deviation = centered.square().mean(POINTS).sqrt();
    return String.format(
        Locale.ROOT,
        "%8.2f%8.2f%8.2f%8.2f%8.2f",
        mean.getFloat(0),
        mean.getFloat(1),
        deviation.getFloat(0),
        deviation.getFloat(1),
        centered.div(deviation).prod(COORDINATES).mean().getFloat());
  }
}
