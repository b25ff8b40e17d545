package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExportTest {
  @TempDir Path folder;

  private Path export(UnaryOperator<List<NDArray>> forward, Map<String, NDArray> parameters) {
    Path file = folder.resolve("exported.onnx");
    List<Export.Input> inputs = List.of(new Export.Input("x", NDArray.zeros(1, 2)));
    Export.toOnnx(file, forward, inputs, List.of("y"), parameters);
    return file;
  }

  @Test
  void anExportedFunctionRunsAtAnotherBatchSizeWithItsParameterByName() {
    NDArray weight = NDArray.of(new float[] {1, -10}, 2, 1).setRequiresGrad(true);
    Path file = export(in -> List.of(in.get(0).matmul(weight).relu()), Map.of("wéight", weight));
    try (GraphModel model = GraphModel.load(file)) {
      NDArray x = NDArray.of(new float[] {1, 0, 0, 1, 2, -1, 3, -2}, 4, 2);
      assertArrayEquals(new float[] {1, 0, 12, 23}, model.run(x).get(0).toFloatArray());
      assertArrayEquals(new float[] {1, -10}, model.parameter("wéight").toFloatArray());
    }
  }

  @Test
  void anExceptionFromTheFunctionComesOutUnchanged() {
    RuntimeException own = new ArithmeticException("own");
    UnaryOperator<List<NDArray>> failing =
        inputs -> {
          throw own;
        };
    assertSame(own, assertThrows(RuntimeException.class, () -> export(failing, Map.of())));
    assertFalse(Files.exists(folder.resolve("exported.onnx")));
  }

  @Test
  void theFunctionMustGiveAnArrayForEachName() {
    String message =
        assertThrows(InvalidArgumentException.class, () -> export(in -> List.of(), Map.of()))
            .getMessage();
    assertTrue(message.contains("1 output names, but gave 0"), message);
  }
}
