import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Batch;
import ai.djl.training.initializer.Initializer;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.TranslateException;
import com.google.gson.Gson;
import dev.tenon.WeightFile;
import dev.tenon.djl.Checkpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/**
 * Fits a line for each argument, and prints what came of it as a line of JSON. An argument is
 * MODEL_DEVICE:TRAINING_DEVICES:OPTIONS, such as {@code cpu:gpu0,gpu1:executor}.
 */
public final class SeveralDevices {
  private static final float[][] INPUTS = {{1, 2}, {3, -1}, {0, 4}, {-2, 1}};
  private static final float[][] TARGETS = {{1}, {-2}, {3}, {0}};
  private static final int STEPS = 3;

  private SeveralDevices() {}

  public static void main(String[] runs)
      throws IOException, TranslateException, MalformedModelException {
    ExecutorService executor = Executors.newFixedThreadPool(2);
    try {
      for (String run : runs) {
        String[] parts = run.split(":", -1);
        DefaultTrainingConfig config = config(parts[1]);
        if (parts[2].contains("executor")) {
          config.optExecutorService(executor);
        }
        System.out.println(new Gson().toJson(train(Device.fromName(parts[0]), config, parts[2])));
      }
    } finally {
      executor.shutdown();
    }
  }

  private static DefaultTrainingConfig config(String devices) {
    Tracker halving = Tracker.factor().setBaseValue(0.1f).setFactor(0.5f).build();
    return new DefaultTrainingConfig(Loss.l2Loss("loss"))
        .optOptimizer(Optimizer.sgd().setLearningRateTracker(halving).optMomentum(0.5f).build())
        .optInitializer(Initializer.ONES, Parameter.Type.WEIGHT)
        .addTrainingListeners(new EvaluatorTrainingListener())
        .optDevices(Stream.of(devices.split(",")).map(Device::fromName).toArray(Device[]::new));
  }

  private static Block block(String options) {
    Block line = Linear.builder().setUnits(1).build();
    return options.contains("norm")
        ? new SequentialBlock().add(BatchNorm.builder().build()).add(line)
        : line;
  }

  /** The same line, as an MXNet model. */
  private static Path writeSymbol() throws IOException {
    WeightFile.save(
        Path.of("start.safetensors"),
        Map.of("weight", dev.tenon.NDArray.ones(1, 2), "bias", dev.tenon.NDArray.zeros(1)));
    String symbol =
        "{'nodes': [{'op': 'null', 'name': 'data', 'inputs': []},"
            + "{'op': 'null', 'name': 'weight', 'inputs': []},"
            + "{'op': 'null', 'name': 'bias', 'inputs': []},"
            + "{'op': 'FullyConnected', 'name': 'line', 'attrs': {'num_hidden': '1'},"
            + " 'inputs': [[0, 0, 0], [1, 0, 0], [2, 0, 0]]}],"
            + "'arg_nodes': [0, 1, 2], 'heads': [[3, 0, 0]]}";
    return Files.writeString(Path.of("start-symbol.json"), symbol.replace('\'', '"'));
  }

  private static Map<String, Object> train(
      Device home, DefaultTrainingConfig config, String options)
      throws IOException, TranslateException, MalformedModelException {
    Map<String, Object> report = new LinkedHashMap<>();
    try (Model model = Model.newInstance("line", home);
        Model loaded = Model.newInstance("line", Device.cpu())) {
      if (options.contains("symbol")) {
        model.load(writeSymbol());
      } else {
        model.setBlock(block(options));
      }
      NDManager manager = model.getNDManager();
      ArrayDataset data =
          new ArrayDataset.Builder()
              .setData(manager.create(INPUTS))
              .optLabels(manager.create(TARGETS))
              .setSampling(INPUTS.length, false)
              .build();
      try (Trainer trainer = model.newTrainer(config)) {
        if (options.contains("lazy")) {
          // DJL then copies the parameters in the first forward pass, as it does a loaded model's.
          model.getBlock().initialize(manager, model.getDataType(), new Shape(1, 2));
        } else {
          trainer.initialize(new Shape(1, 2));
        }
        for (int step = 1; step <= STEPS; step++) {
          trainEpoch(trainer, data);
          if (options.contains("rewind")) {
            Checkpoint.save(trainer, Path.of("."));
            trainEpoch(trainer, data);
            Checkpoint.load(trainer, Path.of("."));
          }
          if (step == STEPS - 1) {
            model.save(Path.of("."), "line");
          }
        }
        EasyTrain.evaluateDataset(trainer, data);
        report.put(
            "loss", trainer.getLoss().getAccumulator(EvaluatorTrainingListener.VALIDATE_EPOCH));
      }
      report.put("trained", parameters(model));
      report.put(
          "device", model.getBlock().getParameters().valueAt(0).getArray().getDevice().toString());
      if (!options.contains("symbol")) {
        loaded.setBlock(block(options));
      }
      loaded.load(Path.of("."));
      report.put("saved", parameters(loaded));
    }
    return report;
  }

  private static void trainEpoch(Trainer trainer, ArrayDataset data)
      throws IOException, TranslateException {
    for (Batch batch : trainer.iterateDataset(data)) {
      EasyTrain.trainBatch(trainer, batch);
      trainer.step();
      batch.close();
    }
  }

  private static Map<String, float[]> parameters(Model model) {
    Map<String, float[]> values = new LinkedHashMap<>();
    for (Parameter parameter : model.getBlock().getParameters().values()) {
      NDArray array = parameter.getArray();
      values.put(parameter.getName(), array.toFloatArray());
    }
    return values;
  }
}
