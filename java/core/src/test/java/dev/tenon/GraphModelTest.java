package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The model is -(x * w), where w is (2, 3). */
class GraphModelTest {
  private static final String SYMBOL =
      String.join(
              "",
              "{'nodes': [{'op': 'null', 'name': 'x', 'inputs': []},",
              "{'op': 'null', 'name': 'größe', 'inputs': []},",
              "{'op': 'broadcast_mul', 'name': 'product', 'inputs': [[0, 0, 0], [1, 0, 0]]},",
              "{'op': 'negative', 'name': 'minus', 'inputs': [[2, 0, 0]]}],",
              "'arg_nodes': [0, 1], 'heads': [[3, 0, 0]]}")
          .replace('\'', '"');

  @TempDir Path folder;
  private Path weights;
  private GraphModel model;

  private static NDArray vector(float... values) {
    return NDArray.of(values);
  }

  private static void assertHolds(NDArray array, float... expected) {
    assertArrayEquals(expected, array.toFloatArray());
  }

  private GraphModel load(String symbol) throws IOException {
    Path file = Files.writeString(folder.resolve("net-symbol.json"), symbol);
    return GraphModel.load(file, weights, Device.CPU);
  }

  @BeforeEach
  void loadModel() throws IOException {
    weights = folder.resolve("weights.safetensors");
    Scope.run(() -> WeightFile.save(weights, Map.of("größe", vector(2, 3))));
    model = load(SYMBOL);
  }

  @AfterEach
  void closeModel() {
    model.close();
  }

  @Test
  void itDescribesItself() {
    assertEquals("mxnet model [x] -> [minus_output]", model.toString());
    assertEquals(Device.CPU, model.device());
    assertEquals(2, model.nodeCount());
    assertEquals("[product_output, minus_output]", model.innerValues().toString());
    assertEquals("[größe: float32 (2)]", model.parameters().toString());
    assertEquals(GraphValue.Role.WEIGHT, model.parameters().get(0).role());
    assertEquals(GraphValue.Role.NONE, model.inputs().get(0).role());
    assertTrue(model.inputs().get(0).shape().isEmpty());
  }

  @Test
  void itRunsWithOptimisationSwitchedOff() throws IOException {
    assertTrue(Switch.OPTIMIZE_MODELS.isOn());
    Switch.OPTIMIZE_MODELS.set(false);
    try (GraphModel plain = load(SYMBOL)) {
      assertFalse(Switch.OPTIMIZE_MODELS.isOn());
      Scope.run(() -> assertHolds(plain.run(vector(5, 7)).get(0), -10, -21));
    } finally {
      Switch.OPTIMIZE_MODELS.set(true);
    }
  }

  @Test
  void itRunsByPositionByNameAndOnOtherParameters() {
    Scope.run(
        () -> {
          NDArray x = vector(1, 10);
          assertHolds(model.run(x).get(0), -2, -30);
          assertHolds(model.run(Map.of("x", x)).get("minus_output"), -2, -30);
          assertHolds(model.run(List.of(x), List.of(vector(5, 7)), Set.of()).get(0), -5, -70);
          assertThrows(InvalidArgumentException.class, () -> model.run(Map.of("y", x)));
          assertThrows(InvalidArgumentException.class, () -> model.run(x, x));
        });
  }

  @Test
  void aRunIsRecordedUnlessToldNotTo() {
    Scope.run(
        () -> {
          NDArray weight = model.parameter("größe").setRequiresGrad(true);
          List<NDArray> x = List.of(vector(1, 10));
          assertFalse(
              model.run(x, List.of(), Set.of(GraphModel.Mode.UNRECORDED)).get(0).isTracked());
          model.run(x.get(0)).get(0).backward();
          assertHolds(weight.grad(), -1, -10);
        });
  }

  @Test
  void aSelectionSharesTheParametersAndOutlivesTheWhole() {
    Scope.run(
        () -> {
          try (GraphModel part = model.select("product_output")) {
            model.setParameter("größe", vector(4, 5));
            model.close();
            assertHolds(part.run(vector(1, 10)).get(0), 4, 50);
            assertThrows(InvalidHandleException.class, () -> model.run(vector(1, 10)));
            assertThrows(InvalidArgumentException.class, () -> part.select("minus_output"));
          }
        });
  }

  @Test
  void aSavedModelHasTheNewValues() {
    Scope.run(
        () -> {
          model.parameter("größe").assign(vector(6, 7));
          model.save(folder.resolve("tuned-symbol.json"));
          try (GraphModel again = GraphModel.load(folder.resolve("tuned-symbol.json"))) {
            assertHolds(again.run(vector(1, 10)).get(0), -6, -70);
          }
        });
  }

  @Test
  void aRefusalHasTheClassOfItsCause() {
    assertThrows(FileException.class, () -> GraphModel.load(folder.resolve("absent.onnx")));
    assertThrows(FileException.class, () -> load(SYMBOL.substring(0, 50)));
    String unknown = SYMBOL.replace("negative", "Unheard");
    assertTrue(
        assertThrows(UnsupportedException.class, () -> load(unknown))
            .getMessage()
            .contains("Unheard"));
  }
}
