package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.training.ParameterStore;
import org.junit.jupiter.api.Test;

class TenonBlocksTest extends EngineFixture {
  private NDArray through(Block block, NDArray x) {
    block.initialize(manager, DataType.FLOAT32, x.getShape());
    NDArray y = block.forward(new ParameterStore(manager, false), new NDList(x), true).head();
    assertEquals(y.getShape(), block.getOutputShapes(new Shape[] {x.getShape()})[0]);
    return y;
  }

  @Test
  void activations() {
    assertHolds(through(TenonBlocks.silu(), vector(0, 1, -2)), 0, 0.731059, -0.238406);
    assertHolds(through(TenonBlocks.geluTanh(), vector(0, 1, -2)), 0, 0.841192, -0.045402);
  }

  @Test
  void adaptivePoolingTakesOverlappingWindows() {
    assertHolds(through(TenonBlocks.adaptiveAvgPool(3), counting(1, 1, 5)), 0.5, 2, 3.5);
    assertHolds(through(TenonBlocks.adaptiveMaxPool(1, 3), counting(1, 1, 2, 5)), 6, 8, 9);
  }

  @Test
  void groupNormHasParametersThatTrain() {
    NDArray x = vector(0, 0, 4, 4, 1, 7, 1, 7).reshape(1, 4, 2);
    Block groups = TenonBlocks.groupNorm(2);
    assertHolds(through(groups, x), -1, -1, 1, 1, -1, 1, -1, 1);
    assertHolds(through(TenonBlocks.instanceNorm(), x), 0, 0, 0, 0, -1, 1, -1, 1);
    differentiate(() -> through(groups, x));
    assertHolds(groups.getParameters().get("gamma").getArray().getGradient(), -2, 2, 0, 0);
    assertHolds(groups.getParameters().get("beta").getArray().getGradient(), 2, 2, 2, 2);
    assertRefused(() -> through(TenonBlocks.groupNorm(3), x), "4 channels", "3 groups");
  }
}
