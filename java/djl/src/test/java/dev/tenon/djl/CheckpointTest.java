package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Device;
import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Blocks;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.Dropout;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.tenon.WeightFile;
import java.io.FileNotFoundException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckpointTest extends EngineFixture {
  private static final int EPOCHS = 3;
  private static final int BATCHES = 5;
  private static final Tracker FALLING =
      Tracker.cosine().setBaseValue(0.05f).optFinalValue(0.001f).setMaxUpdates(15).build();
  private static final Supplier<Optimizer> ADAM =
      () -> Optimizer.adam().optLearningRateTracker(FALLING).build();
  private static final List<Supplier<Optimizer>> OPTIMIZERS =
      List.of(
          ADAM,
          () -> Optimizer.sgd().setLearningRateTracker(FALLING).build(),
          () -> Optimizer.sgd().setLearningRateTracker(FALLING).optMomentum(0.9f).build(),
          () -> Optimizer.nag().setLearningRateTracker(FALLING).setMomentum(0.9f).build(),
          () -> Optimizer.adamW().optLearningRateTracker(FALLING).build(),
          () -> Optimizer.rmsprop().build(),
          () -> Optimizer.rmsprop().optCentered(true).build(),
          () -> Optimizer.adagrad().build(),
          () -> Optimizer.adadelta().build());

  @TempDir Path folder;

  /** A program that draws random numbers for its weights, its dropout and both its datasets. */
  private static final class Run implements AutoCloseable {
    final Model model = Model.newInstance("net", Device.cpu());
    final Trainer trainer;

    Run(int seed, int filters, Optimizer optimizer, TrainingListener... listeners) {
      Engine.getInstance().setRandomSeed(seed);
      model.setBlock(
          new SequentialBlock()
              .add(Conv2d.builder().setFilters(filters).setKernelShape(new Shape(3, 3)).build())
              .add(BatchNorm.builder().build())
              .add(Activation::tanh)
              .add(Blocks.batchFlattenBlock())
              .add(Dropout.builder().build())
              .add(Linear.builder().setUnits(1).build()));
      trainer =
          model.newTrainer(
              new DefaultTrainingConfig(Loss.l2Loss())
                  .optOptimizer(optimizer)
                  .optDevices(new Device[] {Device.cpu()})
                  .addTrainingListeners(listeners));
      trainer.initialize(new Shape(1, 2, 5, 5));
    }

    Dataset data(int batches) {
      NDManager owner = model.getNDManager();
      NDArray images = owner.arange(batches * 200f).sin().reshape(-1, 2, 5, 5);
      NDArray labels = owner.arange(batches * 4f).cos();
      return new ArrayDataset.Builder()
          .setData(images)
          .optLabels(labels)
          .setSampling(4, true)
          .build();
    }

    float[] trainUpTo(int epochs) throws Exception {
      EasyTrain.fit(trainer, epochs - Checkpoint.epochsDone(trainer), data(BATCHES), data(2));
      return weights();
    }

    float[] weights() {
      NDList all = new NDList();
      model.getBlock().getParameters().values().forEach(each -> all.add(each.getArray().flatten()));
      return NDArrays.concat(all).toFloatArray();
    }

    @Override
    public void close() {
      trainer.close();
      model.close();
    }
  }

  /** Ends a run in the middle of a step. */
  private static TrainingListener stopAtBatch(int count, Runnable stop) {
    return new TrainingListenerAdapter() {
      private int seen;

      @Override
      public void onTrainingBatch(Trainer trainer, BatchData data) {
        if (++seen == count) {
          stop.run();
        }
      }
    };
  }

  private static float[] leftAlone(Supplier<Optimizer> optimizer) throws Exception {
    try (Run run = new Run(SEED, 3, optimizer.get())) {
      return run.trainUpTo(EPOCHS);
    }
  }

  private static void interrupt(Path file, Supplier<Optimizer> optimizer, int steps, int atBatch) {
    TrainingListener stop =
        stopAtBatch(
            atBatch,
            () -> {
              throw new ArithmeticException();
            });
    try (Run run =
        new Run(SEED, 3, optimizer.get(), CheckpointListener.everySteps(steps, file), stop)) {
      assertThrows(ArithmeticException.class, () -> run.trainUpTo(EPOCHS));
    }
  }

  /** Another seed shows that nothing comes from the new run's own start. */
  private static float[] resume(Path file, Supplier<Optimizer> optimizer) throws Exception {
    try (Run run =
        new Run(99, 3, optimizer.get(), CheckpointListener.every(Duration.ofHours(1), file))) {
      return run.trainUpTo(EPOCHS);
    }
  }

  @Test
  void eachOptimiserResumesToTheSameBits() throws Exception {
    for (int i = 0; i < OPTIMIZERS.size(); i++) {
      Path file = folder.resolve("run" + i).resolve("state");
      interrupt(file, OPTIMIZERS.get(i), 2, 9);
      assertArrayEquals(leftAlone(OPTIMIZERS.get(i)), resume(file, OPTIMIZERS.get(i)), "at " + i);
    }
  }

  /** Saves after each step, having first loaded what the file holds if it is there. */
  private static float[] stepNarrowWeights(DataType type, Path file, int steps) throws Exception {
    Engine.getInstance().setRandomSeed(Files.exists(file) ? 99 : SEED);
    try (Model model = Model.newInstance("narrow", Device.cpu())) {
      model.setBlock(Linear.builder().setUnits(7).build());
      model.setDataType(type);
      try (Trainer trainer =
          model.newTrainer(
              new DefaultTrainingConfig(Loss.l2Loss())
                  .optOptimizer(ADAM.get())
                  .optDevices(new Device[] {Device.cpu()}))) {
        trainer.initialize(new Shape(1, 5));
        if (Files.exists(file)) {
          Checkpoint.load(trainer, file);
        }
        NDArray x = model.getNDManager().arange(20f).sin().reshape(4, 5).toType(type, false);
        for (int step = 0; step < steps; step++) {
          try (GradientCollector collector = trainer.newGradientCollector()) {
            collector.backward(trainer.forward(new NDList(x)).head().square().mean());
          }
          trainer.step();
          Checkpoint.save(trainer, file);
        }
        NDArray weight = model.getBlock().getParameters().get("weight").getArray();
        assertEquals(type, weight.getDataType());
        return weight.toType(DataType.FLOAT32, true).toFloatArray();
      }
    }
  }

  @Test
  void sixteenBitWeightsResumeToTheSameBits() throws Exception {
    for (DataType type : List.of(DataType.FLOAT16, DataType.BFLOAT16)) {
      float[] whole = stepNarrowWeights(type, folder.resolve(type + "-whole"), 6);
      Path file = folder.resolve(type + "-halves");
      assertFalse(Arrays.equals(whole, stepNarrowWeights(type, file, 3)));
      assertArrayEquals(whole, stepNarrowWeights(type, file, 3), type.toString());
    }
  }

  @Test
  void aRunResumesFromAnyStepAndMoreThanOnce() throws Exception {
    float[] expected = leftAlone(ADAM);
    for (int batch = 2; batch <= 12; batch++) {
      Path file = folder.resolve("at" + batch);
      interrupt(file, ADAM, 1, batch);
      interrupt(file, ADAM, 1, 2);
      assertArrayEquals(expected, resume(file, ADAM), "stopped at " + batch);
      assertArrayEquals(expected, resume(file, ADAM), "a finished run stays as it is");
    }
  }

  @Test
  void aSaveAfterAnEpochsLastStepStillLeadsToItsValidation() throws Exception {
    Path file = folder.resolve("state");
    TrainingListener stop =
        new TrainingListenerAdapter() {
          @Override
          public void onValidationBatch(Trainer trainer, BatchData data) {
            throw new ArithmeticException();
          }
        };
    try (Run run = new Run(SEED, 3, ADAM.get(), CheckpointListener.everySteps(1, file), stop)) {
      assertThrows(ArithmeticException.class, () -> run.trainUpTo(EPOCHS));
    }
    assertArrayEquals(leftAlone(ADAM), resume(file, ADAM));
  }

  /** Trains until its eighth batch, and then ends the process with no clean-up. */
  public static void main(String[] args) throws Exception {
    Path file = Path.of(System.getProperty("checkpoint"));
    TrainingListener kill = stopAtBatch(8, () -> Runtime.getRuntime().halt(0));
    new Run(SEED, 3, ADAM.get(), CheckpointListener.every(Duration.ZERO, file), kill)
        .trainUpTo(EPOCHS);
    System.exit(1);
  }

  @Test
  void aKilledProcessResumesInAnother() throws Exception {
    Path file = folder.resolve("state");
    OwnJvm.run(folder, CheckpointTest.class, "-Dcheckpoint=" + file);
    assertArrayEquals(leftAlone(ADAM), resume(file, ADAM));
  }

  @Test
  void aLoadTakesATrainerBackToWhereItWas() throws Exception {
    try (Run run = new Run(SEED, 3, ADAM.get())) {
      Checkpoint.save(run.trainer, folder);
      float[] first = run.trainUpTo(2);
      Checkpoint.load(run.trainer, folder);
      assertEquals(0, Checkpoint.epochsDone(run.trainer));
      assertFalse(Arrays.equals(first, run.weights()));
      assertArrayEquals(first, run.trainUpTo(2));
    }
    assertTrue(Files.exists(folder.resolve("checkpoint.safetensors")));
  }

  private Path withMetadata(Path file, String key, String value) {
    Path changed = folder.resolve(key);
    try (WeightFile source = WeightFile.open(file)) {
      Map<String, String> metadata = new HashMap<>(source.metadata());
      metadata.put(key, value);
      Map<String, dev.tenon.NDArray> arrays = source.loadAll(dev.tenon.Device.CPU);
      WeightFile.save(changed, arrays, metadata);
      arrays.values().forEach(dev.tenon.NDArray::close);
    }
    return changed;
  }

  @Test
  void aFileThatDoesNotFitIsRefusedAndChangesNothing() throws Exception {
    Path good = folder.resolve("good");
    Path wider = folder.resolve("wider");
    Path other = folder.resolve("other");
    Path bare = folder.resolve("bare");
    interrupt(good, ADAM, 1, 3);
    interrupt(other, OPTIMIZERS.get(1), 1, 3);
    try (Run run = new Run(1, 4, ADAM.get())) {
      Checkpoint.save(run.trainer, wider);
      Weights.at(bare).save(run.model.getBlock());
    }
    byte[] bytes = Files.readAllBytes(good);
    Map<Path, String> faults =
        Map.of(
            wider,
            "01Conv2d_weight is float32 (4, 2, 3, 3) there",
            other,
            "Sgd",
            bare,
            "Model.load",
            Files.write(folder.resolve("cut"), Arrays.copyOf(bytes, bytes.length - 1)),
            "cut short",
            withMetadata(good, "tenon_checkpoint", "2"),
            "version 2",
            withMetadata(good, "batches", "-1"),
            "batches is -1");
    float[] expected = leftAlone(ADAM);
    try (Run run = new Run(SEED, 3, ADAM.get())) {
      run.trainUpTo(1);
      faults.forEach(
          (file, fault) ->
              assertFails(
                  MalformedModelException.class, () -> Checkpoint.load(run.trainer, file), fault));
      assertFails(FileNotFoundException.class, () -> Checkpoint.load(run.trainer, folder));
      assertArrayEquals(expected, run.trainUpTo(EPOCHS));
    }
  }

  @Test
  void aShorterDatasetCannotFinishTheEpoch() throws Exception {
    interrupt(folder, ADAM, 1, 5);
    try (Run run = new Run(SEED, 3, ADAM.get())) {
      Checkpoint.load(run.trainer, folder);
      assertFails(
          IllegalStateException.class,
          () -> run.trainer.iterateDataset(run.data(2)),
          "4 batches",
          "only 2");
    }
  }

  @Test
  void anOptimiserWhoseStateWouldBeLostIsRefused() {
    Optimizer own =
        new Optimizer(Optimizer.sgd()) {
          private final Map<String, NDArray> velocities = new HashMap<>();

          @Override
          public void update(String id, NDArray weight, NDArray gradient) {
            velocities.put(id, gradient);
          }
        };
    try (Run run = new Run(SEED, 3, own)) {
      assertFails(
          UnsupportedOperationException.class,
          () -> Checkpoint.save(run.trainer, folder),
          "velocities");
    }
  }
}
