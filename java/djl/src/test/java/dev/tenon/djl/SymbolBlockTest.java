package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.initializer.Initializer;
import ai.djl.translate.NoopTranslator;
import dev.tenon.Tenon;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** Running, cutting, training and saving the block of an ONNX model. */
class SymbolBlockTest extends GraphFixture {
  private static final Map<String, String> TRAINED = Map.of("trainParam", "true");

  private Model load(TinyOnnx graph, Map<String, ?> options) throws Exception {
    return load(graph.writeTo(folder.resolve("net.onnx")), null, options);
  }

  private Model perceptron(Map<String, ?> options) throws Exception {
    return load(TinyOnnx.perceptron(), options);
  }

  private NDArray named(String name, float value) {
    NDArray array = vector(value);
    array.setName(name);
    return array;
  }

  @Test
  void itDescribesTheFile() throws Exception {
    Model model = perceptron(null);
    TenonSymbolBlock block = blockOf(model);
    assertEquals("onnx", block.getFormat());
    assertEquals(Map.of("x", new Shape(-1, 2)), model.describeInput().toMap());
    assertEquals(Map.of("y", new Shape(-1, 1)), model.describeOutput().toMap());
    assertEquals(List.of("sums", "hidden", "turned", "y"), block.getLayerNames());
    assertEquals(List.of("fc1.weight", "fc1.bias", "fc2.weight"), block.getParameters().keys());
    assertEquals("fc1.bias", block.getParameters().valueAt(1).getName());
    assertEquals(Parameter.Type.BIAS, block.getParameters().valueAt(1).getType());
    assertEquals("none", block.getCustomMetadata().get("licence"));
    assertTrue(new SequentialBlock().add(block).toString().contains("TenonSymbolBlock"));
  }

  @Test
  void outputShapesFollowTheInputs() throws Exception {
    Block block = perceptron(null).getBlock();
    for (long rows : new long[] {7, 1, -1}) {
      assertArrayEquals(
          new Shape[] {new Shape(rows, 1)},
          block.getOutputShapes(new Shape[] {new Shape(rows, 2)}));
    }
    assertArrayEquals(new DataType[] {DataType.FLOAT32}, block.getOutputDataTypes());
    assertRefused(() -> block.getOutputShapes(new Shape[0]), "x: float32 (?, 2)", "0 shapes");
  }

  @Test
  void inputsGoByNameOrByPosition() throws Exception {
    TinyOnnx graph = new TinyOnnx().input("a", 1).input("b", 1);
    graph.node("Sub", "less", "a", "b").node("Add", "more", "a", "b");
    Block block = load(graph.output("less", 1).output("more", 1), null).getBlock();
    assertHolds(predict(block, vector(5), vector(2)).get("less"), 3);
    NDList outputs = predict(block, named("b", 5), named("a", 2));
    assertHolds(outputs.get("less"), -3);
    assertHolds(outputs.get("more"), 7);
    assertSame(manager, outputs.head().getManager());
    assertHolds(block.forward(null, new NDList(vector(5), vector(2)), false).head(), 3);

    assertRefused(() -> predict(block, vector(5)), "no array for b");
    assertRefused(() -> predict(block, vector(1), vector(2), vector(3)), "3 arrays");
    assertRefused(() -> predict(block, named("a", 1), named("c", 2)), "\"c\"");
    assertRefused(() -> predict(block, named("b", 1), vector(2)), "two arrays are for b");
  }

  @Test
  void removingTheLastBlockDropsItsParameters() throws Exception {
    Model model = perceptron(null);
    blockOf(model).removeLastBlock();
    assertEquals(List.of("fc1.weight", "fc1.bias"), model.getBlock().getParameters().keys());
    assertHolds(predict(model.getBlock(), batch()).get("hidden"), 4, 0, 5, 3);
    blockOf(model).removeLastBlock();
    assertFails(IllegalStateException.class, blockOf(model)::removeLastBlock, "one layer");
    assertHolds(predict(model), 4, 0, 5, 3);
  }

  @Test
  void innerValuesBecomeOutputsByOption() throws Exception {
    for (Object names : List.of("y, hidden", List.of("y", "hidden"))) {
      NDList outputs = predict(perceptron(Map.of("outputs", names)).getBlock(), batch());
      assertHolds(outputs.get(0), 8, 25);
      assertHolds(outputs.get(1), 4, 0, 5, 3);
    }
    assertRefused(() -> perceptron(Map.of("outputs", "hiden")), "hiden");
  }

  @Test
  void trainingASelectionTrainsTheWhole() throws Exception {
    Model model = perceptron(TRAINED);
    TenonSymbolBlock whole = blockOf(model);
    model.setBlock(whole.selectOutputs("sums"));
    takeStep(model, 0);
    assertHolds(parameter(whole, "fc1.bias"), 0.8, 0.8);
    // The weights have lost 0.3 in their first row and 0.2 in their second.
    assertHolds(predict(whole, batch()).head(), 2 * 3.3, 2 * 4 + 5 * 2);
  }

  @Test
  void weightsAreFrozenUnlessAskedFor() throws Exception {
    Model model = perceptron(null);
    assertEquals(List.of(), trainable(model.getBlock()));
    assertFails(IllegalStateException.class, () -> takeStep(model, 0), "trainParam");
    model.getBlock().freezeParameters(false, each -> each.getName().startsWith("fc2"));
    takeStep(model, 0);
    assertHolds(parameter(model.getBlock(), "fc2.weight"), 2 - 0.9, 5 - 0.3);
    assertHolds(parameter(model.getBlock(), "fc1.bias"), 1, 1);
  }

  @Test
  void statisticsAndConstantsNeverTrain() throws Exception {
    long[] pair = {2};
    TinyOnnx graph = new TinyOnnx().input("x", -1, 2).stored("half", new long[0], 0.5f);
    graph.stored("scale", pair, 1, 1).stored("shift", pair, 0, 0);
    graph.stored("mean", pair, 1, -1).stored("variance", pair, 4, 4);
    graph.node("BatchNormalization", "normal", "x", "scale", "shift", "mean", "variance");
    Model model = load(graph.node("Mul", "y", "normal", "half").output("y", -1, 2), TRAINED);
    Block block = model.getBlock();
    assertEquals(List.of("scale", "shift"), trainable(block));

    model.setBlock(new SequentialBlock().add(block));
    model.getBlock().freezeParameters(false);
    takeStep(model, 0.5f);
    assertEquals(List.of("scale", "shift"), trainable(block));
    assertHolds(parameter(block, "shift"), -0.1, -0.1);
    assertHolds(parameter(block, "mean"), 1, -1);
    assertHolds(parameter(block, "variance"), 4, 4);
  }

  @Test
  void aTunedModelSavesAsOnnx() throws Exception {
    Model model = perceptron(TRAINED);
    blockOf(model).removeLastBlock();
    takeStep(model, 0);
    Path saved = folder.resolve("saved");
    model.save(saved, "tuned");
    assertArrayEquals(new String[] {"tuned.onnx"}, saved.toFile().list());
    double[] tuned = values(predict(model));
    assertEquals(3.3, tuned[0], 1e-5);
    assertHolds(predict(load(saved)), tuned);

    Model untuned = perceptron(null);
    untuned.load(saved, "tuned");
    assertHolds(predict(untuned), tuned);
  }

  private Model withNewHead(boolean cut) throws Exception {
    Model model = perceptron(TRAINED);
    if (cut) {
      blockOf(model).removeLastBlock();
    }
    Block head = Linear.builder().setUnits(1).build();
    head.setInitializer(Initializer.ONES, Parameter.Type.WEIGHT);
    model.setBlock(new SequentialBlock().add(model.getBlock()).add(head));
    return model;
  }

  @Test
  void insideASequentialBlockItSavesAndLoads() throws Exception {
    Model model = withNewHead(true);
    takeStep(model, 0);
    model.save(folder, "tuned");
    Model again = withNewHead(true);
    again.load(folder, "tuned");
    assertHolds(parameter(again.getBlock(), "01TenonSymbolBlock_fc1.bias"), 0.8, 0.9);
    assertHolds(predict(again), values(predict(model)));

    Model uncut = withNewHead(false);
    assertFails(MalformedModelException.class, () -> uncut.load(folder, "tuned"), "2 parameters");
    assertHolds(predict(uncut.getBlock().getChildren().valueAt(0), batch()).head(), 8, 25);
  }

  @Test
  void manyPredictorsShareOneBlock() throws Exception {
    Model model = perceptron(null);
    List<Callable<Void>> tasks = new ArrayList<>();
    for (int rows = 1; rows <= 4; rows++) {
      int count = rows;
      tasks.add(
          () -> {
            try (Predictor<NDList, NDList> predictor = model.newPredictor(new NoopTranslator());
                NDManager own = manager.newSubManager()) {
              for (int turn = 0; turn < 50; turn++) {
                NDList input = new NDList(own.ones(new Shape(count, 2)));
                assertHolds(predictor.predict(input).head().sum(), 8 * count);
              }
            }
            return null;
          });
    }
    ExecutorService threads = Executors.newFixedThreadPool(tasks.size());
    try {
      for (Future<Void> result : threads.invokeAll(tasks)) {
        result.get();
      }
    } finally {
      threads.shutdown();
    }
  }

  @Test
  void closingTheModelFreesAll() throws Exception {
    NDArray input = batch();
    long before = settledLiveArrays();
    Model model = perceptron(TRAINED);
    TenonSymbolBlock block = blockOf(model);
    block.getOutputShapes(new Shape[] {input.getShape()});
    predict(block.selectOutputs("hidden"), input).close();
    model.close();
    assertEquals(before, Tenon.liveArrays());
    assertFails(IllegalStateException.class, () -> predict(block, input), "closed");
    assertFails(IllegalStateException.class, block::getLayerNames, "closed");
  }
}
