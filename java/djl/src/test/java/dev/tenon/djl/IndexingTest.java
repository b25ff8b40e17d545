package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.tenon.MemoryStat;
import org.junit.jupiter.api.Test;

/** Rearranging and selecting. The expected values follow NumPy's rules. */
class IndexingTest extends EngineFixture {
  @Test
  void integersSlicesAndNewAxes() {
    NDArray x = counting(2, 3, 2);
    assertHolds(x.get(-1, 1), new Shape(2), 8, 9);
    assertEquals(11, x.getFloat(1, 2, 1));
    assertHolds(x.get("0, ::-2"), new Shape(2, 2), 4, 5, 0, 1);
    assertHolds(x.get("..., 1:, 0"), new Shape(2, 2), 2, 4, 8, 10);
    assertHolds(x.get("1, null, ..., 1, null"), new Shape(1, 3, 1), 7, 9, 11);
    assertHolds(x.get(":, 5:9"), new Shape(2, 0, 2));
    assertRefused(() -> x.get(0, 3), "index 3", "axis 1", "(2, 3, 2)");
    assertRefused(() -> x.get(0, 0, 0, 0), "4 indices");
  }

  @Test
  void indexArrays() {
    NDArray x = counting(2, 3, 2);
    assertHolds(x.get(":, {}, 0", vector(2, -3)), new Shape(2, 2), 4, 0, 10, 6);
    assertHolds(
        x.get(":, {}, {}", vector(0, 2, 1), vector(-1)), new Shape(2, 3), 1, 5, 3, 7, 11, 9);
    assertHolds(x.get("{}, :, {}", vector(0, 1), vector(1, 0)), new Shape(2, 3), 1, 3, 5, 6, 8, 10);
    assertHolds(x.get("1, :, {}", vector(1, 0)), new Shape(2, 3), 7, 9, 11, 6, 8, 10);
    // Index 2 of the last axis would be a valid position in the flattened array.
    assertRefused(() -> x.get(":, {}, {}", vector(0), vector(2)), "2");
  }

  @Test
  void masks() {
    NDArray x = counting(2, 3, 2);
    NDArray middle = manager.create(new boolean[] {true, false, true});
    assertHolds(x.get(x.gt(8)), new Shape(3), 9, 10, 11);
    assertHolds(x.get(x.gt(99)), new Shape(0));
    assertHolds(x.booleanMask(middle, 1), new Shape(2, 2, 2), 0, 1, 4, 5, 6, 7, 10, 11);
    assertHolds(x.get("1, {}, {}", middle, vector(1, 0)), new Shape(2), 7, 10);
    assertHolds(x.get("..., {}", counting(3, 2).mod(3).eq(1)), new Shape(2, 2), 1, 4, 7, 10);
    assertHolds(vector(0, 5, 0, -1, 0, 0).reshape(2, 3).nonzero(), new Shape(2, 2), 0, 1, 1, 0);
    assertHolds(manager.create(2f).nonzero(), new Shape(1, 1), 0);
    assertRefused(() -> x.get(middle), "(3)", "(2, 3, 2)");

    NDArray y = counting(4);
    y.set(new NDIndex("{}", y.gt(1)), vector(20, 30));
    y.set(new NDIndex("{}", y.lt(2)), y.sub(7));
    assertHolds(y, -7, -6, 20, 30);
  }

  @Test
  void pickKeepsItsAxis() {
    NDArray x = counting(2, 3);
    assertHolds(x.get(new NDIndex().addAllDim().addPickDim(vector(2, 0))), new Shape(2, 1), 2, 3);
    assertHolds(x.get(new NDIndex().addPickDim(vector(1, 0, 1))), new Shape(1, 3), 3, 1, 5);
    assertRefused(() -> x.get(new NDIndex().addAllDim().addPickDim(vector(3, 0))), "3");
    assertRefused(() -> x.get(new NDIndex().addAllDim().addPickDim(vector(0))), "needs 2 indices");
  }

  @Test
  void aPickCanBeSet() {
    NDArray x = counting(2, 3);
    NDIndex pick = new NDIndex().addEllipseDim().addPickDim(vector(2, 0));
    x.set(pick, picked -> picked.add(10));
    assertHolds(x, 0, 1, 12, 13, 4, 5);
    x.set(pick, -1);
    assertHolds(x, 0, 1, -1, -1, 4, 5);
    assertRefused(() -> x.get(new NDIndex(0).addPickDim(vector(0))), "pick");
  }

  @Test
  void setScalarTakesAnyIndexOfOneElement() {
    NDArray x = counting(3);
    x.setScalar(new NDIndex("{}", x.eq(1)), 7);
    assertRefused(() -> x.setScalar(new NDIndex("1:"), 9), "(2)");
    assertHolds(x, 0, 7, 2);
  }

  @Test
  void aValueMayLackTheAxesOfSizeOne() {
    NDArray x = counting(2, 2);
    x.set(new NDIndex(":, 1:"), vector(8, 9));
    assertHolds(x, 0, 8, 2, 9);
    assertRefused(() -> x.set(new NDIndex(":"), counting(3)), "(3)");
  }

  @Test
  void setPassesGradientsToBothTheValueAndTheRest() {
    NDArray x = variable(1, 2, 3);
    NDArray value = variable(5);
    differentiate(
        () -> {
          NDArray y = x.mul(2);
          y.set(new NDIndex("null, {}", vector(0, 2)), value);
          return y.mul(vector(1, 10, 100));
        });
    assertHolds(x.getGradient().concat(value.getGradient()), 0, 20, 0, 101);
  }

  @Test
  void setWritesOnlyToThatArray() {
    NDArray x = counting(2, 3);
    NDArray view = x.transpose();
    x.set(new NDIndex(":, 1"), vector(-1, -2));
    x.setScalar(new NDIndex(0, 0), 9);
    assertHolds(x, 9, -1, 2, 3, -2, 5);
    x.set(x.lt(0), 0.5);
    x.set(new NDIndex("{}, {}", vector(1, 0), vector(2)), vector(7, 8));
    assertHolds(x, 9, 0.5, 8, 3, 0.5, 7);
    x.set(new NDIndex("{}", manager.create(new boolean[] {false, true})), vector(1, 2, 3));
    x.set(new NDIndex("0, ::-2"), vector(4, 6).reshape(1, 1, 2));
    assertHolds(x, 6, 0.5, 4, 1, 2, 3);
    assertHolds(view, 0, 3, 1, 4, 2, 5);
    assertRefused(() -> x.set(new NDIndex(0), vector(1, 2)), "(3");
    assertRefused(() -> x.set(vector(1, 0, 1).gt(0), 1), "mask", "(3)");
  }

  @Test
  void settingARowDoesNotCopyTheArray() {
    NDArray x = manager.create(new float[4][2]);
    long before = dev.tenon.Device.CPU.memory(MemoryStat.COPIES_ON_WRITE);
    x.set(new NDIndex(1), vector(1, 2));
    x.set(new NDIndex(2), 3);
    assertEquals(before, dev.tenon.Device.CPU.memory(MemoryStat.COPIES_ON_WRITE));
    assertHolds(x, 0, 0, 1, 2, 3, 3, 0, 0);
  }

  @Test
  void gathersAndScatters() {
    NDArray x = counting(3, 2);
    assertHolds(x.take(vector(5, 0)), 5, 0);
    assertHolds(x.put(vector(5, 0), vector(-5, 9)), 9, 1, 2, 3, 4, -5);
    assertHolds(x.gather(vector(1, 0).reshape(2, 1), 1), new Shape(2, 1), 1, 2);
    assertHolds(x.gatherNd(vector(2, 0, 1, 0).reshape(2, 2)), new Shape(2), 5, 0);
    assertHolds(
        x.scatter(vector(2).reshape(1, 1), vector(8, 9).reshape(1, 2), 0), 0, 1, 2, 3, 8, 5);
    assertHolds(x.sequenceMask(vector(0, 1, 2), -1), -1, -1, 2, -1, 4, 5);
    assertHolds(vector(1, 0).oneHot(2), 0, 1, 1, 0);
    assertHolds(vector(1).oneHot(3, 8, -1, DataType.INT32), new Shape(1, 3), -1, 8, -1);
    assertRefused(() -> x.gather(vector(0), 0), "(1)", "(3, 2)");
  }

  @Test
  void reshapesAndJoins() {
    NDArray x = counting(2, 1, 3);
    assertEquals(new Shape(2, 3), x.flatten(0, 1).getShape());
    assertEquals(new Shape(2, 3, 1), x.squeeze().expandDims(-1).getShape());
    assertEquals(new Shape(0), manager.create(new Shape(2, 0)).flatten().getShape());
    assertEquals(new Shape(), manager.create(1f).squeeze(0).getShape());
    assertHolds(x.swapAxes(0, -1), new Shape(3, 1, 2), 0, 3, 1, 4, 2, 5);
    assertHolds(x.flip(0, 2), 5, 4, 3, 2, 1, 0);
    assertHolds(vector(1, 2).broadcast(2, 2), 1, 2, 1, 2);
    assertHolds(vector(1, 2).stack(vector(3, 4), 1), 1, 3, 2, 4);
    NDList thirds = x.split(3, -1);
    assertEquals(3, thirds.size());
    assertHolds(thirds.get(2), new Shape(2, 1, 1), 2, 5);
    assertHolds(counting(4).split(new long[] {1, 3}).get(1), 1, 2);
  }

  @Test
  void repeatsPadsAndTurns() {
    NDArray x = counting(2, 2);
    assertHolds(x.tile(1, 2), new Shape(2, 4), 0, 1, 0, 1, 2, 3, 2, 3);
    assertHolds(x.repeat(0, 2), new Shape(4, 2), 0, 1, 0, 1, 2, 3, 2, 3);
    assertHolds(x.repeat(new Shape(4)), new Shape(2, 4), 0, 0, 1, 1, 2, 2, 3, 3);
    assertHolds(vector(1, 2).tile(new long[] {2, 1}), new Shape(2, 2), 1, 2, 1, 2);
    assertHolds(manager.create(5f).tile(2), new Shape(2), 5, 5);
    assertRefused(() -> x.tile(new Shape(3)), "(3)", "(2, 2)");
    assertHolds(x.pad(new Shape(1, 0, 0, 1), 9), new Shape(3, 3), 9, 0, 1, 9, 2, 3, 9, 9, 9);
    assertHolds(x.rotate90(1, new int[] {0, 1}), 1, 3, 0, 2);
    assertHolds(x.rotate90(-1, new int[] {0, 1}), 2, 0, 3, 1);
    assertHolds(counting(3, 2).diagonal(-1), 2, 5);
    assertHolds(x.diagonal(4), new Shape(0));
    assertHolds(counting(2, 2, 2).diagonal(), new Shape(2, 2), 0, 6, 1, 7);
    assertHolds(((TenonNDArray) x).roll(new long[] {1}, new int[0]), new Shape(2, 2), 3, 0, 1, 2);
    assertHolds(
        ((TenonNDArray) counting(2, 3)).roll(new long[] {-4}, new int[] {1}), 1, 2, 0, 4, 5, 3);
  }
}
