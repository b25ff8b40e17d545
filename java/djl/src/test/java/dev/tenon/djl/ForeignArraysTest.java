package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrayAdapter;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.util.PairList;
import dev.tenon.Tenon;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

/** Tenon as the helper of an engine that has no ops, as DJL's ONNX Runtime engine has none. */
class ForeignArraysTest extends EngineFixture {
  private static final class Foreign extends NDArrayAdapter {
    private final ByteBuffer bytes;

    Foreign(NDArray model) {
      super(
          model.getManager(),
          model.getManager(),
          model.getShape(),
          model.getDataType(),
          NDManager.nextUid());
      bytes = model.toByteBuffer();
    }

    @Override
    public ByteBuffer toByteBuffer(boolean tryDirect) {
      return bytes.duplicate().order(bytes.order());
    }

    @Override
    public void set(Buffer data) {
      bytes.duplicate().put((ByteBuffer) data);
    }

    @Override
    public void intern(NDArray replaced) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void detach() {}
  }

  @Test
  void aForeignArrayCanBeIndexedAndComputedWith() {
    NDArray matrix = new Foreign(counting(2, 2));
    assertHolds(matrix.get(1), new Shape(2), 2, 3);
    assertHolds(matrix.matMul(matrix), 2, 3, 6, 11);
    assertHolds(matrix.concat(matrix, 1), 0, 1, 0, 1, 2, 3, 2, 3);
    assertHolds(NDArrays.stack(new NDList(vector(7), new Foreign(vector(8)))), 7, 8);
  }

  @Test
  void aForeignArrayServesAsAnOperandAnIndexOrAValue() {
    NDArray x = vector(10, 20, 30);
    NDArray mask = new Foreign(manager.create(new boolean[] {true, false, true}));
    NDArray places = new Foreign(manager.create(new long[] {2, 0}));
    NDArray ones = new Foreign(vector(1, 1, 1));
    assertHolds(x.booleanMask(mask), 10, 30);
    assertHolds(x.get(new NDIndex("{}", places)), 30, 10);
    assertHolds(x.getNDArrayInternal().where(mask, ones), 10, 1, 30);
    assertHolds(x.addi(ones), 11, 21, 31);
    x.set(new NDIndex(":"), ones);
    assertTrue(x.contentEquals(ones));
  }

  @Test
  void aForeignArrayConvertsToAPlainOne() {
    try (dev.tenon.NDArray plain = TenonArrays.toTenon(new Foreign(counting(2, 2)))) {
      assertHolds(TenonArrays.toDjl(manager, plain), new Shape(2, 2), 0, 1, 2, 3);
    }
  }

  @Test
  void theCopiesAreFreedAtOnce() throws InterruptedException {
    NDArray x = vector(1);
    NDArray foreign = new Foreign(x);
    long before = settledLiveArrays();
    x.add(foreign).close();
    x.muli(foreign);
    assertEquals(before, Tenon.liveArrays());
  }

  @Test
  void aForeignArrayReceivesValuesInItsOwnType() {
    NDArray target = new Foreign(vector(0, 0));
    manager.create(new int[] {-1, 2}).copyTo(target);
    assertHolds(target, -1, 2);
    manager.invoke("abs", new NDArray[] {vector(-3, 4)}, new NDArray[] {target}, new PairList<>());
    assertHolds(target, 3, 4);
  }

  @Test
  void sixteenBitFloatsComeInTheDirectBufferThatOnnxRuntimeNeeds() {
    ByteBuffer half = vector(1).toType(DataType.FLOAT16, false).toByteBuffer();
    assertTrue(half.isDirect());
    assertEquals(0x3c00, half.getShort());
  }

  @Test
  void aWriteThatWouldBeLostIsRefused() {
    NDArray weight = new Foreign(vector(1));
    NDList arrays = new NDList(weight, vector(1));
    assertRefused(
        () -> vector(0).getNDArrayInternal().sgdUpdate(arrays, arrays, 1, 0, 1, -1, 0, false),
        "another engine");
  }
}
