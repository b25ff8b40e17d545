package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class OptimizerTest {
  private static void descend(Optimizer optimizer, NDArray weight, int steps) {
    for (int step = 0; step < steps; step++) {
      Scope.run(() -> optimizer.minimize(weight.square().sum()));
    }
  }

  private static void assertRefused(
      Class<? extends TenonException> type, String phrase, Executable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message.contains(phrase), message);
  }

  @Test
  void adamFollowsThePapersAlgorithm() {
    double expected = 3;
    double mean = 0;
    double variance = 0;
    for (int step = 1; step <= 20; step++) {
      mean = 0.9 * mean + 0.1 * 2 * expected;
      variance = 0.999 * variance + 0.001 * 4 * expected * expected;
      double spread = Math.sqrt(variance / (1 - Math.pow(0.999, step)));
      expected -= 0.1 * mean / (1 - Math.pow(0.9, step)) / (spread + 1e-8);
    }
    try (NDArray weight = NDArray.of(new double[] {3});
        Optimizer adam = new Optimizer("adam", List.of(weight)).set("learning_rate", 0.1)) {
      descend(adam, weight, 20);
      assertEquals(expected, weight.item(), 1e-12);
    }
  }

  @Test
  void aStepUsesGradientsThatWereAddedUp() {
    try (NDArray weight = NDArray.of(new float[] {1, 2});
        Optimizer sgd = new Optimizer("sgd", List.of(weight)).set("learning_rate", 0.5)) {
      Round round = Round.next();
      Scope.run(() -> weight.sum().backward(null, round, false));
      Scope.run(() -> weight.multiply(3).sum().backward(null, round, false));
      sgd.step();
      assertArrayEquals(new float[] {-1, 0}, weight.toFloatArray());
    }
  }

  @Test
  void aLoadedOptimiserEndsWithTheSameBits(@TempDir Path folder) {
    Path file = folder.resolve("größe.safetensors");
    try (NDArray whole = NDArray.of(new float[] {3, -1});
        NDArray resumed = NDArray.zeros(2);
        Optimizer first = new Optimizer("adamw", List.of(whole));
        Optimizer second = new Optimizer("adamw", List.of(resumed))) {
      descend(first, whole, 5);
      first.save(file);
      descend(first, whole, 5);
      second.load(file);
      descend(second, resumed, 5);
      assertTrue(whole.toFloatArray()[0] < 3);
      assertArrayEquals(whole.toFloatArray(), resumed.toFloatArray());
    }
  }

  @Test
  void aCustomGradientsExceptionReachesTheCallerAndNoStepIsTaken() {
    RuntimeException failure = new RuntimeException("mine");
    CustomGradient.Backward failing =
        (inputs, outputs, gradients) -> {
          throw failure;
        };
    try (NDArray weight = NDArray.ones(1);
        Optimizer adamw = new Optimizer("adamw", List.of(weight));
        NDArray loss =
            CustomGradient.attach("f", List.of(weight), List.of(weight), failing).get(0)) {
      assertSame(failure, assertThrows(RuntimeException.class, () -> adamw.minimize(loss)));
      assertEquals(1, weight.item());
    }
  }

  @Test
  void misuseIsExplained() {
    try (NDArray weight = NDArray.ones(2);
        NDArray constant = NDArray.ones(1)) {
      Class<InvalidArgumentException> bad = InvalidArgumentException.class;
      assertRefused(bad, "rmsprop", () -> new Optimizer("adan", List.of(weight)));
      assertRefused(bad, "at least one", () -> new Optimizer("sgd", List.of()));
      Optimizer sgd = new Optimizer("sgd", List.of(weight));
      assertRefused(bad, "learning_rate", () -> sgd.set("lr", 1));
      assertRefused(InvalidStateException.class, "nothing was", () -> sgd.minimize(constant));
      sgd.close();
      sgd.close();
      assertRefused(InvalidHandleException.class, "closed", sgd::step);
    }
  }
}
