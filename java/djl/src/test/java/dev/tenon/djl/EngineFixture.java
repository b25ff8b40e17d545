package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.GradientCollector;
import dev.tenon.Tenon;
import java.util.Arrays;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;

/** Gives each test a manager and a fixed seed. */
abstract class EngineFixture {
  static final int SEED = 7;

  NDManager manager;

  @BeforeEach
  void openManager() {
    Engine.getInstance().setRandomSeed(SEED);
    manager = NDManager.newBaseManager();
  }

  @AfterEach
  void closeManager() {
    manager.close();
  }

  NDArray vector(float... values) {
    return manager.create(values);
  }

  /** Float32 0, 1, 2, ... in the given shape. */
  NDArray counting(long... shape) {
    return manager.arange((float) new Shape(shape).size()).reshape(shape);
  }

  NDArray variable(float... values) {
    NDArray array = vector(values);
    array.setRequiresGradient(true);
    return array;
  }

  /** Runs the forward and backward pass in a collector of its own. */
  static void differentiate(Supplier<NDArray> forward) {
    try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
      collector.backward(forward.get());
    }
  }

  static double[] values(NDArray array) {
    return Arrays.stream(array.toArray()).mapToDouble(Number::doubleValue).toArray();
  }

  static void assertHolds(NDArray array, double... expected) {
    assertArrayEquals(expected, values(array), 1e-5);
  }

  static void assertHolds(NDArray array, Shape shape, double... expected) {
    assertEquals(shape, array.getShape());
    assertHolds(array, expected);
  }

  static void assertFails(Class<? extends Exception> kind, Executable call, String... fragments) {
    String message = assertThrows(kind, call).getMessage();
    for (String fragment : fragments) {
      assertTrue(message.contains(fragment), "\"" + fragment + "\" is missing from: " + message);
    }
  }

  static void assertRefused(Executable call, String... fragments) {
    assertFails(IllegalArgumentException.class, call, fragments);
  }

  /** The count of live arrays, once those that earlier tests dropped have been freed. */
  static long settledLiveArrays() throws InterruptedException {
    long count = -1;
    while (count != Tenon.liveArrays()) {
      count = Tenon.liveArrays();
      // What a trainer refers to outlasts the collection that finds the trainer, for its finalizer.
      for (int i = 0; i < 2; i++) {
        System.gc();
        Thread.sleep(60);
      }
    }
    return count;
  }
}
