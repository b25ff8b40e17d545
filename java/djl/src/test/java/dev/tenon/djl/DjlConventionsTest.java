package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.nn.pooling.Pool;
import ai.djl.nn.recurrent.RNN;
import ai.djl.training.ParameterStore;
import ai.djl.training.initializer.Initializer;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What programs that were written for DJL's other engines take for granted. */
class DjlConventionsTest extends EngineFixture {
  @Test
  void aRangeOfFloatsStopsBeforeItsEnd() {
    assertEquals(100, manager.arange(0f, 1f, 0.01f).size());
    assertEquals(100, manager.arange(1f, 0f, -0.01f).size());
    assertEquals(2000, manager.arange(-10f, 10f, 0.01f).size());
    assertEquals(4, manager.arange(0f, 1f, 0.3f).size());
    for (int count = 1; count <= 200; count++) {
      assertTrue(manager.arange(0f, 1f, 1f / count).max().getFloat() < 1, "steps of 1/" + count);
      float end = Float.parseFloat(3 * count + "e-1");
      assertEquals(count, manager.arange(0f, end, 0.3f).size(), "up to " + end);
    }
  }

  @Test
  void aFloatSettingMeansWhatWasWritten() {
    assertEquals(0.1, manager.full(new Shape(), 0.1f, DataType.FLOAT64).getDouble());
    assertEquals(1L << 40, manager.full(new Shape(), 0x1p40f, DataType.INT64).getLong());
  }

  private NDArray afterSet(Shape target, String index, long... valueShape) {
    NDArray array = manager.zeros(target);
    array.set(new NDIndex(index), counting(valueShape).add(1));
    return array;
  }

  @Test
  void setReshapesAValueThatDoesNotBroadcast() {
    assertHolds(afterSet(new Shape(2, 2, 2), "0", 4), 1, 2, 3, 4, 0, 0, 0, 0);
    assertHolds(afterSet(new Shape(2, 3), ":", 3, 2), 1, 2, 3, 4, 5, 6);
    assertHolds(afterSet(new Shape(2, 2, 2), ":", 4), 1, 2, 3, 4, 1, 2, 3, 4);
    assertHolds(afterSet(new Shape(2, 2), ":", 2, 1), 1, 1, 2, 2);
    assertRefused(() -> afterSet(new Shape(2, 3), ":", 4), "(4)", "(2, 3)");
  }

  @Test
  void aRecurrentBlockWithNoActivationUsesRelu() {
    RNN rnn = RNN.builder().setNumLayers(1).setStateSize(1).build();
    rnn.setInitializer(Initializer.ONES, Parameter.Type.WEIGHT);
    rnn.initialize(manager, DataType.FLOAT32, new Shape(2, 1, 1));
    NDList input = new NDList(vector(5, -5).reshape(2, 1, 1));
    assertHolds(rnn.forward(new ParameterStore(manager, false), input, false).head(), 5, 0);
  }

  @Test
  void poolingTakesAPaddingOfOverHalfTheWindow() {
    NDArray x = vector(4, 8, 12).reshape(1, 1, 3);
    Shape four = new Shape(4);
    assertHolds(Pool.maxPool1d(x, four, four, new Shape(3), false), 4, 12);
    assertHolds(Pool.avgPool1d(x, four, four, new Shape(3), false, true), 1, 5);
  }

  @Test
  void anArrayPrintsInDjlsOwnForm() {
    NDArray named = variable(1.5f, -2);
    named.setName("two\nlines");
    for (NDArray array :
        List.of(
            named,
            manager.create(true),
            manager.zeros(new Shape(0, 3)),
            counting(2, 3).toType(DataType.FLOAT16, false),
            counting(10, 10),
            counting(101),
            counting(7, 5, 9).transpose(),
            manager.arange(5000).reshape(2, 2500))) {
      assertEquals(array.toDebugString(), array.toString());
    }
  }

  @Test
  void printingNeitherReadsAHugeArrayNorNeedsItsManager() {
    NDArray huge = manager.create(7).broadcast(1 << 20, 1 << 20);
    manager.cap();
    assertTrue(huge.toString().contains("7, ... " + ((1L << 40) - 100) + " more}"));
  }

  @Test
  void stringsCanBeStoredIndexedAndReshaped() {
    NDArray words;
    try (NDManager owner = manager.newSubManager()) {
      words = owner.create(new String[] {"a", "größe", "", "d"}).reshape(2, 2);
      assertEquals(DataType.STRING, words.getDataType());
      assertArrayEquals(new String[] {"größe", "d"}, words.get(":, 1").toStringArray());
      assertEquals(new Shape(), owner.create("one").getShape());
      assertEquals("[a, größe, , d]", words.toString());
      assertTrue(words.contentEquals(words.duplicate()));
      assertFalse(words.contentEquals(words.flatten()));
      assertFails(UnsupportedOperationException.class, () -> vector(1).add(words), "string");
      assertRefused(() -> owner.create(new String[] {"a"}, new Shape(2)), "1 strings", "(2)");
    }
    assertFails(IllegalStateException.class, words::toStringArray, "closed");
  }

  @Test
  void adviceNamesDjlsMethods() {
    NDArray whole = manager.arange(4).reshape(1, 1, 4);
    Shape two = new Shape(2);
    assertRefused(() -> Pool.avgPool1d(whole, two, two, new Shape(0), false, true), "with toType");
  }
}
