import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.Dropout;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.EpochTrainingListener;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import ai.djl.training.loss.Loss;
import ai.djl.training.loss.SimpleCompositeLoss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import com.google.gson.Gson;
import dev.tenon.djl.Checkpoint;
import dev.tenon.djl.CheckpointListener;
import dev.tenon.djl.Distributed;
import dev.tenon.djl.DistributedSampler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/**
 * One rank of a test's training run. Each argument is NAME or NAME=VALUE, and one that starts with
 * "1:" is for rank 1 alone. With "plain" it is one process that uses nothing of Tenon's jobs.
 */
public final class Train {
  /** Three ranks share a batch unevenly, and the last batch has one example for all ranks. */
  private static final int EXAMPLES = 49;

  private static final int BATCH = 16;
  private static final int EPOCHS = 3;

  private final Map<String, String> options = new HashMap<>();
  private final Map<String, Object> report = new HashMap<>();
  private final int rank;
  private int batches;

  private Train(String[] args) {
    boolean joins = Stream.of(args).noneMatch(List.of("plain", "late")::contains);
    rank =
        joins
            ? Distributed.join().rank()
            : Integer.parseInt(System.getenv().getOrDefault("PMI_RANK", "0"));
    for (String argument : args) {
      String[] parts = (rank == 1 ? argument.replaceFirst("^1:", "") : argument).split("=", 2);
      options.put(parts[0], parts[parts.length - 1]);
    }
  }

  public static void main(String[] args) throws Exception {
    new Train(args).run();
  }

  private void run() throws Exception {
    report.put("nulls", catchNulls());
    Engine.getInstance().setRandomSeed(options.containsKey("noisy") ? 5 : 5 + rank);
    try (Model model = Model.newInstance("net")) {
      model.setBlock(network());
      try (Trainer trainer = model.newTrainer(config())) {
        trainer.initialize(new Shape(1, 2, 5, 5));
        if (options.containsKey("twice")) {
          trainer.initialize(new Shape(1, 2, 5, 5));
        }
        NDManager manager = trainer.getManager();
        report.put("devices", List.of(trainer.getDevices()).toString());
        if (options.containsKey("draw")) {
          report.put("draw", manager.randomUniform(0, 1, new Shape(4)).toFloatArray());
        }
        int examples = Integer.parseInt(options.getOrDefault("examples", "" + EXAMPLES));
        ArrayDataset test = data(manager, 33, false);
        try {
          int epochs = EPOCHS - Checkpoint.epochsDone(trainer);
          EasyTrain.fit(trainer, epochs, data(manager, examples, true), test);
        } catch (EarlyStoppingListener.EarlyStoppedException e) {
          report.put("stopped", e.getStopEpoch());
        }
        report.put("metrics", trainer.getTrainingResult().getEvaluations());
        EasyTrain.evaluateDataset(trainer, test);
        String key = EvaluatorTrainingListener.VALIDATE_EPOCH;
        report.put(
            "lastLoss", options.containsKey("bare") ? 0 : trainer.getLoss().getAccumulator(key));
      }
      List<Float> weights = new ArrayList<>();
      for (Parameter parameter : model.getBlock().getParameters().values()) {
        for (float weight : parameter.getArray().toFloatArray()) {
          weights.add(weight);
        }
      }
      report.put("weights", weights);
      report.put("batches", batches);
      if (options.containsKey("save")) {
        model.save(Path.of(options.get("save")), "rank" + rank);
      }
    }
    writeReport();
  }

  /** The JVM learns of these by SIGSEGV, so it dies here if MPI has taken that signal. */
  private static int catchNulls() {
    int caught = 0;
    for (Object object : new Object[] {"", null, null}) {
      try {
        object.hashCode();
      } catch (NullPointerException e) {
        caught++;
      }
    }
    return caught;
  }

  /** The layers of equal size would be mixed up if gradients travelled in DJL's order. */
  private Block network() {
    SequentialBlock block = new SequentialBlock();
    block.add(Conv2d.builder().setFilters(4).setKernelShape(new Shape(3, 3)).build());
    if (options.containsKey("noisy")) {
      block.add(BatchNorm.builder().build()).add(Dropout.builder().optRate(0.2f).build());
    }
    block.add(Blocks.batchFlattenBlock());
    for (int i = 0; i < 4; i++) {
      block.add(Linear.builder().setUnits(options.containsKey("wide") ? 9 : 8).build());
      block.add(options.containsKey("relu") ? Activation.reluBlock() : Activation.tanhBlock());
    }
    return block.add(Linear.builder().setUnits(3).build());
  }

  private ArrayDataset data(NDManager manager, int count, boolean random) {
    Random source = new Random(count);
    float[] pixels = new float[count * 50];
    for (int i = 0; i < pixels.length; i++) {
      pixels[i] = (float) source.nextGaussian();
    }
    NDArray labels = manager.create(source.ints(count, 0, 3).toArray());
    ArrayDataset.Builder builder =
        new ArrayDataset.Builder()
            .setData(manager.create(pixels, new Shape(count, 2, 5, 5)))
            .optLabels(labels);
    return options.containsKey("plain") || options.containsKey("unshared")
        ? builder.setSampling(BATCH, random).build()
        : builder.setSampling(new DistributedSampler(BATCH, random)).build();
  }

  private DefaultTrainingConfig config() {
    Tracker rate = Tracker.fixed(Float.parseFloat(options.getOrDefault("rate", "0.02")));
    Loss loss = Loss.softmaxCrossEntropyLoss();
    if (options.containsKey("custom")) {
      loss = new SimpleCompositeLoss().addLoss(loss).addLoss(Loss.softmaxCrossEntropyLoss("more"));
    }
    DefaultTrainingConfig config =
        new DefaultTrainingConfig(loss)
            .optOptimizer(Optimizer.sgd().setLearningRateTracker(rate).optMomentum(0.9f).build())
            .addEvaluator(new Accuracy())
            .addTrainingListeners(new EpochTrainingListener(), new Harm());
    if (!options.containsKey("bare")) {
      config.addTrainingListeners(new EvaluatorTrainingListener());
    }
    if (options.containsKey("custom")) {
      config.addEvaluator(new Opaque()).addTrainingListeners(new Clipping());
    }
    if (options.containsKey("checkpoint")) {
      // The other ranks are given a folder that is empty, as on another machine.
      Path file = Path.of(options.get("checkpoint"), "rank" + rank, "run.safetensors");
      config.addTrainingListeners(
          options.containsKey("seconds")
              ? CheckpointListener.every(
                  Duration.ofSeconds(Long.parseLong(options.get("seconds"))), file)
              : CheckpointListener.everySteps(2, file));
    }
    if (options.containsKey("millis")) {
      config.addTrainingListeners(
          EarlyStoppingListener.builder()
              .optMaxMillis(Integer.parseInt(options.get("millis")))
              .optEpochPatience(EPOCHS + 1)
              .build());
    }
    return config;
  }

  private void writeReport() throws IOException {
    Files.writeString(Path.of(System.getenv("REPORTS"), rank + ".json"), new Gson().toJson(report));
  }

  /** Clipping each rank's own gradients would give other weights than one process gets. */
  private static final class Clipping extends TrainingListenerAdapter {
    @Override
    public void onTrainingBatch(Trainer trainer, BatchData data) {
      Distributed.averageGradients(trainer);
      for (Parameter parameter : trainer.getModel().getBlock().getParameters().values()) {
        NDArray gradient = parameter.getArray().getGradient();
        gradient.subi(gradient.sub(gradient.clip(-0.05, 0.05)));
      }
    }
  }

  /** Keeps its sum where no job can find it. Its quotient is 7 unless its count is changed. */
  private static final class Opaque extends Evaluator {
    private final Map<String, long[]> sums = new HashMap<>();

    Opaque() {
      super("Opaque");
    }

    @Override
    public NDArray evaluate(NDList labels, NDList predictions) {
      return labels.head().onesLike().mul(7);
    }

    @Override
    public void addAccumulator(String key) {
      totalInstances.put(key, 0L);
      sums.put(key, new long[1]);
    }

    @Override
    public void updateAccumulator(String key, NDList labels, NDList predictions) {
      totalInstances.merge(key, labels.head().size(), Long::sum);
      sums.get(key)[0] += 7 * labels.head().size();
    }

    @Override
    public void resetAccumulator(String key) {
      addAccumulator(key);
    }

    @Override
    public float getAccumulator(String key) {
      return (float) sums.get(key)[0] / totalInstances.get(key);
    }
  }

  /** Counts batches, and at the chosen one kills this process or stops it for good. */
  private final class Harm extends TrainingListenerAdapter {
    @Override
    public void onTrainingBatch(Trainer trainer, BatchData data) {
      String batch = Integer.toString(++batches);
      for (String signal : List.of("KILL", "STOP")) {
        if (batch.equals(options.get(signal))) {
          try {
            report.put("harmed", System.currentTimeMillis() / 1000.0);
            writeReport();
            String command = "kill -" + signal + " " + ProcessHandle.current().pid();
            new ProcessBuilder("sh", "-c", command).start().waitFor();
          } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
          }
        }
      }
    }
  }
}
