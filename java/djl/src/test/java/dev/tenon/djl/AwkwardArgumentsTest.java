package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;

import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import ai.djl.nn.convolutional.Conv2d;
import ai.djl.nn.core.Embedding;
import ai.djl.nn.core.Linear;
import ai.djl.nn.core.Prelu;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.nn.norm.LayerNorm;
import ai.djl.nn.pooling.Pool;
import ai.djl.training.GradientCollector;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Unusual calls that DJL's MXNet or PyTorch engine takes, with the results that it gives. */
class AwkwardArgumentsTest extends EngineFixture {
  private static final Shape SCALAR = new Shape();

  @Test
  void aScalarHasOneAxisToNameFromEitherEnd() {
    NDArray x = manager.create(3f);
    for (int axis : new int[] {0, -1}) {
      int[] axes = {axis};
      for (NDArray same :
          List.of(
              x.max(axes),
              x.min(axes),
              x.sum(axes, true),
              x.prod(axes),
              x.mean(axes),
              x.norm(axes),
              x.median(axes),
              x.percentile(30, axes),
              x.flip(axes),
              x.swapAxes(axis, 0),
              x.topK(1, axis).head(),
              x.gather(manager.create(0), axis))) {
        assertHolds(same, SCALAR, 3);
      }
      assertHolds(x.countNonzero(axis), SCALAR, 1);
      assertHolds(x.normalize(2, axis), SCALAR, 1);
      assertHolds(x.argSort(axis), SCALAR, 0);
      assertRefused(() -> x.booleanMask(manager.create(true), axis), "booleanMask");
    }
    assertHolds(x.split(new long[0]).singletonOrThrow(), SCALAR, 3);
    assertRefused(() -> x.sum(new int[] {1}), "axis 1");
  }

  @Test
  void anIndexLosesItsFraction() {
    NDArray x = counting(2, 3);
    NDArray places = vector(1.9f, 0.5f);
    assertHolds(x.take(places), 1, 0);
    assertHolds(x.get(new NDIndex("{}", places)), 3, 4, 5, 0, 1, 2);
    assertHolds(x.get(new NDIndex().addAllDim().addPickDim(places)), 1, 3);
    assertHolds(x.gather(places.reshape(2, 1), 1), 1, 3);
    assertHolds(x.gatherNd(places.reshape(2, 1)), 3);
    assertHolds(x.put(places, vector(7, 8)), 8, 7, 2, 3, 4, 5);
    assertHolds(x.scatter(places.reshape(2, 1), vector(7, 8).reshape(2, 1), 1), 0, 7, 2, 8, 4, 5);
    assertHolds(x.sequenceMask(places, 9), 0, 9, 9, 9, 9, 9);
    assertHolds(places.oneHot(2), 0, 1, 1, 0);
    assertHolds(Embedding.embedding(places, x, SparseFormat.DENSE).head(), 3, 4, 5, 0, 1, 2);
    assertRefused(() -> x.take(vector(Float.NaN)), "nan");
  }

  @Test
  void oneHotTakesAnyIndexAndCanFindItsDepth() {
    assertHolds(manager.create(new int[] {-1, 1, 2}).oneHot(2), 0, 0, 0, 1, 0, 0);
    assertHolds(manager.create(new int[] {2, 0}).oneHot(-1), new Shape(2, 3), 0, 0, 1, 1, 0, 0);
    assertHolds(manager.create(new boolean[] {true, false}).oneHot(2), 0, 1, 1, 0);
    assertHolds(vector(2048).toType(DataType.FLOAT16, false).oneHot(3000).sum(), 1);
    assertRefused(() -> vector(0).oneHot(-2), "depth", "-2");
  }

  @Test
  void shapesMayBeLooselyStated() {
    NDArray x = counting(2, 3);
    assertHolds(x.squeeze(1), new Shape(2, 3), 0, 1, 2, 3, 4, 5);
    assertHolds(counting(2, 1).broadcast(-1, 2), new Shape(2, 2), 0, 0, 1, 1);
    assertHolds(manager.create(new Shape(0)).concat(x), new Shape(2, 3), 0, 1, 2, 3, 4, 5);
    assertHolds(x.pad(new Shape(-1, 1, 0, -1), 9), new Shape(1, 3), 1, 2, 9);
    assertRefused(() -> vector(1).pad(new Shape(-1, -1), 0), "crop more");
    assertHolds(vector(1, 2).fft2(new long[] {2}, new long[] {0}).real(), 3, 0, -1, 0);
    assertHolds(counting(1, 2).fft2(new long[] {-1, -1}).real(), 1, 0, -1, 0);
    assertHolds(vector(1, 2).ifft2(new long[] {2}, new long[] {0}).real(), 1.5, 0, -0.5, 0);
  }

  @Test
  void aVectorChoosesTheRowsOfEitherBranch() {
    NDArray first = manager.create(new boolean[] {true, false});
    assertHolds(NDArrays.where(first, counting(2, 3), manager.create(9f)), 0, 1, 2, 9, 9, 9);
    assertHolds(NDArrays.where(first, manager.create(9f), counting(2, 3)), 9, 9, 9, 3, 4, 5);
    assertHolds(NDArrays.where(first, counting(3, 2), manager.create(9f)), 0, 9, 2, 9, 4, 9);
  }

  @Test
  void aRowThatDoesNotSuitTheMaskedElementsIsBroadcastFirst() {
    NDArray x = counting(2, 3);
    x.set(new NDIndex("{}", x.gt(3)), vector(7, 8, 9));
    assertHolds(x, 0, 1, 2, 3, 8, 9);
    x.set(new NDIndex("{}", x.gt(2)), vector(-1, -2, -3));
    assertHolds(x, 0, 1, 2, -1, -2, -3);
  }

  @Test
  void aPickTakesAValueForEachIndex() {
    NDArray x = counting(2, 3);
    x.set(new NDIndex().addAllDim().addPickDim(vector(2, 0)), vector(7, 8));
    assertHolds(x, 0, 1, 7, 8, 4, 5);
  }

  @Test
  void aJavaByteFillsAnUnsignedOne() {
    NDArray pixels = manager.zeros(new Shape(2), DataType.UINT8);
    pixels.set(new NDIndex(0), (byte) 200);
    assertHolds(pixels, 200, 0);
    assertRefused(() -> pixels.set(new NDIndex(0), 300), "300", "uint8");
    assertRefused(() -> pixels.maximum(300), "300", "uint8");
  }

  @Test
  void aUniformRangeMayRunBackward() {
    NDArray draws = manager.randomUniform(3, 1, new Shape(2000));
    assertEquals(1, draws.min().getFloat(), 0.02);
    assertEquals(3, draws.max().getFloat(), 0.02);
  }

  @Test
  void layersBroadcastTheirParameters() {
    NDArray x = counting(2, 2);
    assertHolds(Linear.linear(x, x, manager.create(10f)).head(), 11, 13, 13, 23);
    assertHolds(Linear.linear(x, x, vector(10, 20).reshape(1, 2)).head(), 11, 23, 13, 33);
    assertHolds(Linear.linear(x, vector(1, 2)).head(), new Shape(2), 2, 8);
    assertHolds(Prelu.prelu(x.neg().reshape(2, 2, 1), x).head(), 0, -1, -4, -9);
    NDArray colours =
        x.reshape(1, 2, 2).getNDArrayInternal().normalize(new float[] {0, 1}, new float[] {1, 2});
    assertHolds(colours, new Shape(2, 2, 2), 0, 1, 2, 3, -0.5, 0, 0.5, 1);
  }

  @Test
  void windowsSlideOverIntegersAndLoneImages() {
    NDArray image = manager.arange(4).reshape(1, 1, 2, 2);
    Shape two = new Shape(2, 2);
    Shape none = new Shape(0, 0);
    assertEquals(
        manager.create(3).reshape(1, 1, 1, 1), Pool.maxPool2d(image, two, two, none, false));
    assertEquals(manager.create(3).reshape(1, 1), Pool.globalMaxPool2d(image));
    assertHolds(Pool.lpPool2d(image, 1, two, two, none, false), 6);
    assertHolds(Pool.globalLpPool2d(image, 1), 6);
    assertEquals(manager.create(14).reshape(1, 1, 1, 1), Conv2d.conv2d(image, image).head());
    NDList lone =
        image
            .getNDArrayInternal()
            .convolution(
                counting(1, 2, 2), counting(1, 1, 2, 2), null, two, none, new Shape(1, 1), 1);
    assertHolds(lone.head(), new Shape(1, 1, 1), 14);
  }

  @Test
  void aWindowOfPaddingAloneAveragesToZero() {
    Shape two = new Shape(2);
    assertHolds(Pool.avgPool1d(vector(2, 4).reshape(1, 1, 2), two, two, two, false, true), 0, 3, 0);
  }

  @Test
  void normalizingKeepsANarrowType() {
    NDArray x = vector(1, 3).reshape(1, 2).toType(DataType.FLOAT16, false);
    NDArray twos = vector(2, 2);
    NDArray fours = vector(4, 4);
    assertEquals(
        x.sub(2).div(2),
        BatchNorm.batchNorm(x, twos, fours, null, null, 1, 0.9f, 1e-5f, false).head());
    assertEquals(x.mul(2), LayerNorm.layerNorm(x, new Shape(2), twos, fours, 1e-5f).head());
    NDArray image = x.reshape(1, 1, 2);
    assertEquals(
        image.sub(2), image.getNDArrayInternal().normalize(new float[] {2}, new float[] {1}));
  }

  @Test
  void aBackwardPassMayFollowTheCollectorsClose() {
    NDArray x = variable(1, 2);
    NDArray state = x.onesLike();
    for (double scale : new double[] {1, 2}) {
      GradientCollector collector = Engine.getInstance().newGradientCollector();
      state = state.mul(x);
      NDArray loss = state.sum();
      collector.close();
      collector.backward(loss);
      assertHolds(x.getGradient(), 1, scale);
    }
  }
}
