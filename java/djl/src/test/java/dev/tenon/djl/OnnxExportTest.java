package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Blocks;
import ai.djl.nn.LambdaBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.Dropout;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.LSTM;
import ai.djl.nn.transformer.IdEmbedding;
import ai.djl.nn.transformer.TransformerEncoderBlock;
import ai.djl.training.ParameterStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each block is exported, loaded again, and run at a batch size that export does not trace. */
class OnnxExportTest extends EngineFixture {
  private static final int BATCH = 7;

  @TempDir Path folder;

  private final Model loaded = Model.newInstance("exported");

  @AfterEach
  void closeModel() {
    loaded.close();
  }

  private Path file() {
    return folder.resolve("exported.onnx");
  }

  private NDList forward(Block block, NDList inputs) {
    // A recurrent block adds its states to the list that it is given.
    return block.forward(new ParameterStore(manager, false), new NDList(inputs), false);
  }

  private NDArray noise(long... shape) {
    return manager.randomNormal(new Shape(shape));
  }

  private void initialize(Block block, NDArray input) {
    block.initialize(manager, DataType.FLOAT32, input.getShape());
    // As they start, biases and running statistics would hide a mix-up among them.
    for (Parameter parameter : block.getParameters().values()) {
      NDArray array = parameter.getArray();
      array.addi(manager.randomUniform(-0.1f, 0.1f, array.getShape()));
    }
  }

  private void assertLoadsAs(Block block, Model model, NDList inputs)
      throws IOException, MalformedModelException {
    model.load(file(), null, Map.of("trainParam", "true"));
    NDList expected = forward(block, inputs);
    NDList actual = forward(model.getBlock(), inputs);
    assertEquals(expected.size(), actual.size());
    for (int i = 0; i < expected.size(); i++) {
      assertEquals(expected.get(i).getShape(), actual.get(i).getShape());
      assertArrayEquals(values(expected.get(i)), values(actual.get(i)), 1e-5);
    }
  }

  private void assertRoundTrip(Block block, NDArray input)
      throws IOException, MalformedModelException {
    initialize(block, input);
    Onnx.export(block, file(), new NDList(input.get(":1")));
    assertLoadsAs(block, loaded, new NDList(input));
  }

  private static Set<String> trainable(Block block, boolean byKey) {
    return block.getParameters().stream()
        .filter(entry -> entry.getValue().requiresGradient())
        .map(entry -> byKey ? entry.getKey() : entry.getValue().getName())
        .collect(Collectors.toSet());
  }

  private static Block convolutional() {
    return new SequentialBlock()
        .addSingleton(x -> x.getNDArrayInternal().interpolation(new long[] {6, 6}, 2, false))
        .add(Conv2d.builder().setKernelShape(new Shape(3, 3)).setFilters(4).build())
        .add(BatchNorm.builder().build())
        .add(Activation.reluBlock())
        .add(Pool.maxPool2dBlock(new Shape(2, 2)))
        .add(Blocks.batchFlattenBlock())
        .add(Dropout.builder().build())
        .add(Linear.builder().setUnits(3).build());
  }

  @Test
  void theLoadedFileTrainsJustWhatTheBlockDid() throws Exception {
    Block block = convolutional();
    assertRoundTrip(block, noise(BATCH, 2, 9, 9));
    assertEquals(trainable(block, true), trainable(loaded.getBlock(), false));
  }

  @Test
  void aRecurrentBlock() throws Exception {
    Block block =
        LSTM.builder()
            .setStateSize(4)
            .setNumLayers(2)
            .optBidirectional(true)
            .optBatchFirst(true)
            .optReturnState(true)
            .build();
    assertRoundTrip(block, noise(BATCH, 5, 3));
    assertEquals(trainable(block, true), trainable(loaded.getBlock(), false));
  }

  @Test
  void aTransformer() throws Exception {
    Block block =
        new SequentialBlock()
            .add(new IdEmbedding.Builder().setDictionarySize(9).setEmbeddingSize(8).build())
            .add(new TransformerEncoderBlock(8, 2, 16, 0.1f, Activation::gelu));
    assertRoundTrip(block, manager.randomInteger(0, 9, new Shape(BATCH, 5), DataType.INT64));
    assertEquals(trainable(block, true), trainable(loaded.getBlock(), false));
  }

  @Test
  void aLambdaThatIndexesAndWritesInPlace() throws Exception {
    Block block =
        LambdaBlock.singleton(
            x -> {
              NDArray y = x.duplicate().muli(manager.create(new float[] {1, 2, 3}));
              y.set(new NDIndex(":, 0"), x.get(":, -1"));
              y.set(y.lt(0), 0.5f);
              return y.add(x.zerosLike()).sub(x.sum(new int[] {0}).div(x.size(0)));
            });
    assertRoundTrip(block, noise(BATCH, 4, 3));
  }

  @Test
  void aLoadedModelUnderANewHead() throws Exception {
    NDArray input = noise(BATCH, 2, 9, 9);
    assertRoundTrip(convolutional(), input);
    Block block =
        new SequentialBlock().add(loaded.getBlock()).add(Linear.builder().setUnits(2).build());
    block.initialize(manager, DataType.FLOAT32, input.getShape());
    Onnx.export(block, file(), new NDList(input.get(":1")));
    try (Model again = Model.newInstance("again")) {
      assertLoadsAs(block, again, new NDList(input));
    }
  }

  @Test
  void inputsKeepTheirNamesAndMayHaveTheBatchOnAnyAxis() throws Exception {
    Block block =
        new LambdaBlock(
            all -> new NDList(all.get("steps").mul(all.get("mask")).sum(new int[] {0})));
    NDArray steps = noise(4, BATCH, 3);
    NDArray mask = noise(4, 1, 1);
    steps.setName("steps");
    mask.setName("mask");
    NDArray first = steps.get(":, :1");
    first.setName("steps");
    Onnx.export(block, file(), new NDList(first, mask), 1, Onnx.NO_BATCH_AXIS);
    assertLoadsAs(block, loaded, new NDList(steps, mask));
    assertEquals(List.of("steps", "mask"), loaded.describeInput().keys());
  }

  @Test
  void everyObstacleIsNamed() {
    Block block = LambdaBlock.singleton(x -> x.erfinv().gammaln().mul(x.max().getFloat()));
    assertFails(
        UnsupportedOperationException.class,
        () -> Onnx.export(block, file(), new NDList(manager.zeros(new Shape(1, 2)))),
        "the op erfinv",
        "the op gammaln",
        "reads the elements of the result of max");
    assertFalse(Files.exists(file()));
  }

  @Test
  void aBlockWithoutWeightsYetOrAFileThatCannotBeWrittenIsExplained() {
    NDList example = new NDList(noise(1, 2));
    Block linear = Linear.builder().setUnits(1).build();
    assertFails(
        IllegalStateException.class, () -> Onnx.export(linear, file(), example), "initialize");
    Path absent = folder.resolve("absent").resolve("a.onnx");
    assertFails(
        IOException.class, () -> Onnx.export(Blocks.identityBlock(), absent, example), "absent");
  }
}
