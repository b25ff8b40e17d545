import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.initializer.XavierInitializer;
import ai.djl.training.initializer.XavierInitializer.FactorType;
import ai.djl.training.initializer.XavierInitializer.RandomType;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;
import dev.tenon.Job;
import dev.tenon.djl.Distributed;
import dev.tenon.djl.Onnx;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Random;
import java.util.zip.CRC32;

/**
 * Trains LeNet on handwritten digits, alone or as one of the processes that mpirun starts. DJL
 * finds Tenon by itself, so only that sharing and the export name it.
 */
public final class TrainLeNet {
  private static final int BATCH_SIZE = 64;
  private static final float LEARNING_RATE = 0.05f;
  private static final float MOMENTUM = 0.9f;

  private static final int FAILURE = 1;
  private static final int MISUSE = 2;

  private TrainLeNet() {}

  /** Runs the demo; {@code --help} lists the options. */
  public static void main(String[] args) {
    // DJL logs through SLF4J, which otherwise complains that it has no logger to write to.
    System.setProperty("slf4j.internal.verbosity", "ERROR");
    // DJL otherwise contacts a cloud metadata address as it starts.
    System.setProperty("OPT_OUT_TRACKING", "true");

    Options options;
    try {
      options = new Options(args);
    } catch (IllegalArgumentException e) {
      exit(MISUSE, e.getMessage() + " (see --help)");
      return;
    }
    if (options.help) {
      System.out.println(Options.USAGE);
      return;
    }
    try {
      train(options);
    } catch (IOException | TranslateException | RuntimeException e) {
      exit(FAILURE, e.getMessage() == null ? e.toString() : e.getMessage());
    }
  }

  private static void train(Options options) throws IOException, TranslateException {
    Digits training = new Digits(Path.of(options.data), "train");
    Digits test = new Digits(Path.of(options.data), "t10k");

    Job job = Distributed.join();
    if (job.rank() != 0) {
      System.setOut(new PrintStream(OutputStream.nullOutputStream()));
    }
    Engine engine = Engine.getInstance();
    engine.setRandomSeed(options.seed);
    Device device = options.device == null ? engine.defaultDevice() : options.device;
    int batchesPerEpoch = (training.count() + BATCH_SIZE - 1) / BATCH_SIZE;

    try (Model model = Model.newInstance("lenet", device)) {
      model.setBlock(LeNet.create());
      try (Trainer trainer = model.newTrainer(config(device, options.epochs, batchesPerEpoch))) {
        trainer.initialize(new Shape(BATCH_SIZE, 1, IdxFile.SIDE, IdxFile.SIDE));
        System.out.printf(
            Locale.ROOT,
            "LeNet on %s %s, %s%s: %d training and %d test digits, seed %d%n",
            engine.getEngineName(),
            engine.getVersion(),
            device.isGpu() ? "gpu:" + device.getDeviceId() : "cpu",
            job.size() > 1 ? ", " + job.size() + " ranks" : "",
            training.count(),
            test.count(),
            options.seed);

        NDManager manager = trainer.getManager();
        EasyTrain.fit(
            trainer,
            options.epochs,
            training.forTraining(manager, BATCH_SIZE, new Random(options.seed)),
            test.forTesting(manager, BATCH_SIZE));

        float accuracy = trainer.getTrainingResult().getValidateEvaluation("Accuracy");
        System.out.printf(Locale.ROOT, "weights checksum: %08x%n", checksum(model));
        System.out.printf(Locale.ROOT, "test accuracy: %.4f%n", accuracy);
        if (options.export != null && job.rank() == 0) {
          NDList example = new NDList(manager.zeros(new Shape(1, 1, IdxFile.SIDE, IdxFile.SIDE)));
          Onnx.export(model.getBlock(), Path.of(options.export), example);
        }
      }
    }
  }

  private static TrainingConfig config(Device device, int epochs, int batchesPerEpoch) {
    Tracker rate =
        Tracker.cosine()
            .setBaseValue(LEARNING_RATE)
            .optFinalValue(0)
            .setMaxUpdates(epochs * batchesPerEpoch)
            .build();
    return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
        .optDevices(new Device[] {device})
        .optInitializer(
            new XavierInitializer(RandomType.UNIFORM, FactorType.AVG, 3), Parameter.Type.WEIGHT)
        .optOptimizer(Optimizer.sgd().setLearningRateTracker(rate).optMomentum(MOMENTUM).build())
        .addEvaluator(new Accuracy())
        .addTrainingListeners(
            new EvaluatorTrainingListener(), new ProgressReport(epochs, batchesPerEpoch));
  }

  /** Two runs that print the same checksum agree in every bit of every weight. */
  private static long checksum(Model model) {
    CRC32 crc = new CRC32();
    for (Parameter parameter : model.getBlock().getParameters().values()) {
      crc.update(parameter.getArray().toByteBuffer());
    }
    return crc.getValue();
  }

  private static void exit(int status, String message) {
    System.err.println("error: " + message);
    System.exit(status);
  }
}
