package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.Model;
import ai.djl.metric.Metrics;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv1dTranspose;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.core.Prelu;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.Dropout;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.GRU;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.recurrent.RNN;
import ai.djl.nn.transformer.IdEmbedding;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.initializer.Initializer;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** DJL's trainer, with its usual listeners, on parameters of each floating type. */
class FloatingTypesTest extends EngineFixture {
  private static final int ROWS = 16;
  private static final int EPOCHS = 25;

  private static Optimizer adam() {
    return Optimizer.adam().optLearningRateTracker(Tracker.fixed(0.03f)).build();
  }

  private static Linear linear(int units) {
    return Linear.builder().setUnits(units).build();
  }

  private static SequentialBlock mlp() {
    return new SequentialBlock().add(linear(16)).add(Activation::relu);
  }

  private NDArray noise(DataType type, long... shape) {
    return manager.randomNormal(new Shape(shape), type);
  }

  private NDArray classes(DataType type) {
    return manager.arange(ROWS).mod(3).toType(type, false);
  }

  private static Trainer trainer(
      Model model, DataType type, Block body, Loss loss, Optimizer optimizer) {
    model.setBlock(new SequentialBlock().add(body).add(Blocks.batchFlattenBlock()).add(linear(3)));
    model.setDataType(type);
    DefaultTrainingConfig config =
        new DefaultTrainingConfig(loss)
            .optOptimizer(optimizer)
            .addTrainingListeners(TrainingListener.Defaults.basic());
    if (loss.getName().startsWith("Softmax")) {
      config.addEvaluator(new Accuracy());
    }
    Trainer trainer = model.newTrainer(config);
    trainer.setMetrics(new Metrics());
    return trainer;
  }

  private static ArrayDataset dataset(NDArray x, NDArray labels) {
    return new ArrayDataset.Builder().setData(x).optLabels(labels).setSampling(ROWS, false).build();
  }

  /** The network has to learn one batch by heart, well enough to halve its first loss. */
  private static void assertLearns(
      String what,
      DataType type,
      Block body,
      Loss loss,
      Optimizer optimizer,
      NDArray x,
      NDArray labels)
      throws Exception {
    try (Model model = Model.newInstance(what);
        Trainer trainer = trainer(model, type, body, loss, optimizer)) {
      trainer.initialize(x.getShape());
      EasyTrain.fit(trainer, 1, dataset(x, labels), null);
      float first = trainer.getTrainingResult().getTrainLoss();
      EasyTrain.fit(trainer, EPOCHS, dataset(x, labels), null);
      float last = trainer.getTrainingResult().getTrainLoss();
      assertTrue(last < first / 2, what + " went from " + first + " to " + last);
      model.getBlock().getParameters().stream()
          // DJL makes the projections of attention FLOAT32, whatever the model's type.
          .filter(each -> !each.getKey().contains("selfAttention"))
          .forEach(
              each -> assertEquals(type, each.getValue().getArray().getDataType(), each.getKey()));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"})
  void everyOptimizerLearns(DataType type) throws Exception {
    Tracker slow = Tracker.fixed(0.02f);
    Tracker fast = Tracker.fixed(0.1f);
    for (Optimizer optimizer :
        List.of(
            Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.3f)).build(),
            Optimizer.sgd().setLearningRateTracker(fast).optMomentum(0.9f).build(),
            Optimizer.nag().setLearningRateTracker(fast).setMomentum(0.9f).build(),
            adam(),
            Optimizer.adamW().optLearningRateTracker(slow).build(),
            Optimizer.adagrad().optLearningRateTracker(fast).build(),
            Optimizer.adadelta().optEpsilon(1e-3f).build(),
            Optimizer.rmsprop().optLearningRateTracker(slow).build(),
            Optimizer.rmsprop()
                .optLearningRateTracker(Tracker.fixed(0.005f))
                .optCentered(true)
                .build())) {
      String name = optimizer.getClass().getSimpleName();
      assertLearns(
          name,
          type,
          mlp(),
          Loss.softmaxCrossEntropyLoss(),
          optimizer,
          noise(type, ROWS, 8),
          classes(type));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"})
  void theUsualBlocksLearn(DataType type) throws Exception {
    NDArray steps = noise(type, ROWS, 3, 4);
    Block prelu = new Prelu();
    prelu.setInitializer(Initializer.ZEROS, Parameter.Type.WEIGHT);
    Block convolutional =
        new SequentialBlock()
            .add(Conv2d.builder().setFilters(6).setKernelShape(new Shape(2, 2)).build())
            .add(BatchNorm.builder().build())
            .add(prelu)
            .add(Pool.maxPool2dBlock(new Shape(2, 2), new Shape(1, 1)))
            .add(Pool.avgPool2dBlock(new Shape(2, 2), new Shape(1, 1)));
    for (Map.Entry<Block, NDArray> each :
        List.<Map.Entry<Block, NDArray>>of(
            Map.entry(convolutional, noise(type, ROWS, 2, 5, 5)),
            Map.entry(
                Conv1dTranspose.builder().setFilters(3).setKernelShape(new Shape(2)).build(),
                steps),
            Map.entry(
                mlp().add(LayerNorm.builder().build()).add(Dropout.builder().optRate(0.1f).build()),
                steps),
            Map.entry(RNN.builder().setNumLayers(1).setStateSize(8).build(), steps),
            Map.entry(GRU.builder().setNumLayers(1).setStateSize(8).build(), steps),
            Map.entry(LSTM.builder().setNumLayers(2).setStateSize(8).build(), steps),
            Map.entry(new TransformerEncoderBlock(4, 2, 8, 0, Activation::gelu), steps),
            Map.entry(
                new IdEmbedding.Builder().setDictionarySize(ROWS).setEmbeddingSize(4).build(),
                manager.arange(ROWS).reshape(ROWS, 1)))) {
      String name = each.getKey().getClass().getSimpleName();
      assertLearns(
          name,
          type,
          each.getKey(),
          Loss.softmaxCrossEntropyLoss(),
          adam(),
          each.getValue(),
          classes(DataType.FLOAT32));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"})
  void theUsualLossesFall(DataType type) throws Exception {
    NDArray marks = classes(type).oneHot(3, type);
    for (Loss loss :
        List.of(
            Loss.l1Loss(),
            Loss.l2Loss(),
            Loss.hingeLoss(),
            Loss.quantileL1Loss(0.3f),
            Loss.sigmoidBinaryCrossEntropyLoss(),
            Loss.softmaxCrossEntropyLoss("dense", 1, -1, false, true))) {
      NDArray labels = loss.getName().startsWith("Hinge") ? marks.mul(2).sub(1) : marks;
      assertLearns(loss.getName(), type, mlp(), loss, adam(), noise(type, ROWS, 8), labels);
    }
  }

  /** The square of this gradient is 0 in float16, and Adam would divide by it in the next step. */
  @Test
  void aSmallGradientDoesNotThrowAFloat16WeightAway() {
    Optimizer adam = Optimizer.adam().optLearningRateTracker(Tracker.fixed(0.125f)).build();
    NDArray weight = manager.ones(new Shape(1), DataType.FLOAT16);
    adam.update("w", weight, weight.onesLike().mul(0.001));
    adam.update("w", weight, weight.zerosLike());
    double second = (0.09 / 0.19) / Math.sqrt(0.000999 / 0.001999);
    assertEquals(1 - 0.125 * (1 + second), weight.getFloat(), 1e-3);
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT64"})
  void aCheckpointResumesWithTheSameBits(DataType type, @TempDir Path folder) throws Exception {
    NDArray x = noise(type, ROWS, 8);
    ArrayDataset data = dataset(x, classes(type));
    Path file = folder.resolve("checkpoint");
    try (Model first = Model.newInstance("first");
        Model second = Model.newInstance("second");
        Trainer whole = trainer(first, type, mlp(), Loss.softmaxCrossEntropyLoss(), adam());
        Trainer resumed = trainer(second, type, mlp(), Loss.softmaxCrossEntropyLoss(), adam())) {
      whole.initialize(x.getShape());
      resumed.initialize(x.getShape());
      EasyTrain.fit(whole, 2, data, null);
      Checkpoint.save(whole, file);
      EasyTrain.fit(whole, 2, data, null);
      Checkpoint.load(resumed, file);
      EasyTrain.fit(resumed, 2, data, null);
      assertEquals(whole.evaluate(new NDList(x)).head(), resumed.evaluate(new NDList(x)).head());
    }
  }
}
