package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.GradientCollector;
import ai.djl.util.passthrough.PassthroughNDManager;
import dev.tenon.Optimizer;
import dev.tenon.Scope;
import java.util.List;
import org.junit.jupiter.api.Test;

class TenonArraysTest extends EngineFixture {
  @Test
  void bothSidesSeeAWriteAndAreClosedApart() {
    NDArray djl = manager.create(new float[] {1, 2});
    try (dev.tenon.NDArray plain = TenonArrays.toTenon(djl)) {
      djl.addi(10);
      djl.close();
      assertArrayEquals(new float[] {11, 12}, plain.toFloatArray());
    }
  }

  @Test
  void theManagerOwnsWhatAScopeConverted() {
    NDArray djl;
    try (NDManager owner = manager.newSubManager()) {
      djl =
          Scope.call(() -> TenonArrays.toDjl(owner, dev.tenon.NDArray.arange(0, 6).reshape(2, 3)));
      assertEquals(new Shape(2, 3), djl.getShape());
      assertEquals(DataType.INT64, djl.getDataType());
      assertEquals(15, djl.sum().getLong());
      assertFalse(djl.isReleased());
    }
    assertTrue(djl.isReleased());
    assertThrows(IllegalStateException.class, () -> TenonArrays.toTenon(djl));
  }

  @Test
  void aCollectorsGradientFlowsThroughPlainOps() {
    NDArray x = manager.create(new float[] {1, 2});
    x.setRequiresGradient(true);
    try (GradientCollector collector = manager.getEngine().newGradientCollector()) {
      NDArray y =
          Scope.call(() -> TenonArrays.toDjl(manager, TenonArrays.toTenon(x.mul(3)).square()));
      collector.backward(y.sum());
    }
    assertArrayEquals(new float[] {18, 36}, x.getGradient().toFloatArray());
  }

  @Test
  void aPlainOptimiserTrainsADjlArray() {
    NDArray weight = manager.create(new float[] {4, -2});
    try (dev.tenon.NDArray plain = TenonArrays.toTenon(weight);
        Optimizer sgd = new Optimizer("sgd", List.of(plain)).set("learning_rate", 0.25)) {
      Scope.run(() -> sgd.minimize(plain.square().sum()));
    }
    assertArrayEquals(new float[] {2, -1}, weight.toFloatArray());
  }

  @Test
  void stringsAndOtherEnginesManagersAreRefused() {
    NDArray text = manager.create("text");
    assertThrows(UnsupportedOperationException.class, () -> TenonArrays.toTenon(text));
    try (dev.tenon.NDArray plain = dev.tenon.NDArray.ones(1)) {
      assertThrows(
          IllegalArgumentException.class,
          () -> TenonArrays.toDjl(PassthroughNDManager.INSTANCE, plain));
    }
  }
}
