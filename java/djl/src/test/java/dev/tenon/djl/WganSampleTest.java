package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the sample as its README does, and reads the table that it prints. */
@Tag("long")
class WganSampleTest {
  private static final Path SAMPLE = Path.of("../../samples/wgan/TrainWgan.java");

  /** The means, the deviations and the correlation of the sample's target. */
  private static final double[] TARGET = {2, -1, 1, 0.5, 0.8};

  private static final int SLOPE = 6;

  private static double[] numbers(String line) {
    return Stream.of(line.trim().split(" +")).mapToDouble(Double::parseDouble).toArray();
  }

  @Test
  void theGeneratorReachesTheTargetWhileTheCriticsSlopeStaysNearOne(@TempDir Path folder)
      throws Exception {
    String output = OwnJvm.runSource(folder, SAMPLE);
    double[][] rows =
        output
            .lines()
            .filter(line -> line.matches(" *[0-9]+ .*"))
            .map(WganSampleTest::numbers)
            .toArray(double[][]::new);
    assertEquals(7, rows.length, output);
    assertTrue(Math.hypot(rows[0][1] - TARGET[0], rows[0][2] - TARGET[1]) > 1, output);
    assertArrayEquals(TARGET, Arrays.copyOfRange(rows[rows.length - 1], 1, SLOPE), 0.15, output);
    for (int row = 1; row < rows.length; row++) {
      assertEquals(1, rows[row][SLOPE], 0.3, output);
    }
  }
}
