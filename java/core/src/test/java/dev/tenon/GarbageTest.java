package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Arrays that nobody closed give way when memory runs short. */
class GarbageTest {
  private static final int ELEMENTS = 1 << 14;
  private static final long BYTES = ELEMENTS * Float.BYTES;

  /** A failed allocation frees what earlier tests dropped. */
  @BeforeEach
  void collect() {
    assertThrows(OutOfMemoryException.class, () -> NDArray.zeros(1L << 50));
  }

  @AfterEach
  void liftTheLimit() {
    Device.CPU.setMemoryLimit(0);
  }

  private static void leaveRoomFor(long bytes) {
    Device.CPU.setMemoryLimit(Device.CPU.memory(MemoryStat.BYTES_IN_USE) + bytes);
  }

  /** Runs a call with only {@code room} bytes free, until unreachable arrays are collected. */
  private static void whenFull(long room, Runnable call) {
    List<NDArray> dropped = new ArrayList<>(List.of(NDArray.of(new float[16 * ELEMENTS])));
    leaveRoomFor(room);
    dropped.clear();
    try {
      call.run();
    } finally {
      Device.CPU.setMemoryLimit(0);
    }
  }

  @Test
  void aLoopThatClosesNothingRunsInLittleMemory() {
    NDArray x = NDArray.of(new float[ELEMENTS]);
    leaveRoomFor(100 * BYTES);
    for (int i = 0; i < 500; i++) {
      assertEquals((double) i * ELEMENTS, x.add(i).sum().item());
    }
  }

  @Test
  void growthStartsACollectionLongBeforeTheLimit() {
    long before = Device.CPU.memory(MemoryStat.BYTES_IN_USE);
    long most = 0;
    NDArray x = NDArray.zeros(1 << 20);
    for (int i = 0; i < 400; i++) {
      x = x.add(1);
      most = Math.max(most, Device.CPU.memory(MemoryStat.BYTES_IN_USE) - before);
    }
    assertEquals(400, x.max().item());
    assertTrue(most < 600 << 20, most + " bytes were in use, of 1,600 MiB that were dropped");
  }

  @Test
  void reachableArraysStayAndTheErrorNamesTheMemory() {
    List<NDArray> held = new ArrayList<>();
    NDArray x = NDArray.of(new float[ELEMENTS]);
    leaveRoomFor(4 * BYTES + BYTES / 2);
    while (held.size() < 4) {
      held.add(x.add(held.size()));
    }
    String message = assertThrows(OutOfMemoryException.class, () -> x.add(4)).getMessage();
    assertTrue(message.contains("out of memory on cpu"), message);
    for (int i = 0; i < held.size(); i++) {
      assertEquals(i * ELEMENTS, held.get(i).sum().item());
    }
  }

  @Test
  void eachCallThatAllocatesTriesAgain(@TempDir Path folder) {
    float[] values = new float[ELEMENTS];
    values[1] = 3;
    NDArray x = NDArray.of(values);
    WeightFile.save(folder.resolve("x.safetensors"), Map.of("x", x));
    whenFull(0, () -> assertArrayEquals(values, NDArray.of(values).toFloatArray()));
    NDArray sharing = x.reshape(2, ELEMENTS / 2);
    whenFull(0, () -> sharing.write(FloatBuffer.allocate(ELEMENTS)));
    whenFull(0, () -> assertEquals(0, sharing.setRequiresGrad(true).grad().sum().item()));
    try (WeightFile file = WeightFile.open(folder.resolve("x.safetensors"))) {
      whenFull(0, () -> assertArrayEquals(values, file.load("x", Device.CPU).toFloatArray()));
    }
  }

  @Test
  void aWriteThatRanOutOfMemoryHalfWayTakesEffectOnce() {
    assertTakesEffectOnce(x -> Op.named("add").inPlace().invoke(x.get(0), 1));
    assertTakesEffectOnce(
        x -> Op.named("adam_update").invokeAll(x.get(0), x.get(1), x.get(2), x.get(3), 0.1));
    assertTakesEffectOnce(
        x ->
            Op.named("batch_norm_train")
                .invoke(NDArray.stack(x.subList(0, 2), 0).add(1), x.get(2), x.get(3)));
  }

  /** Makes the write run out of memory at each of its allocations in turn. */
  private static void assertTakesEffectOnce(Consumer<List<NDArray>> write) {
    float[] expected = afterWrite(write, 16 * BYTES);
    for (long room = 0; room < 8 * BYTES; room += BYTES) {
      assertArrayEquals(expected, afterWrite(write, room), "with room for " + room + " bytes");
    }
  }

  private static float[] afterWrite(Consumer<List<NDArray>> write, long room) {
    NDArray shared = NDArray.of(new float[ELEMENTS]).add(2);
    List<NDArray> arrays = new ArrayList<>();
    while (arrays.size() < 4) {
      arrays.add(shared.reshape(ELEMENTS));
    }
    whenFull(room, () -> write.accept(arrays));
    return NDArray.stack(arrays, 0).toFloatArray();
  }

  @Test
  void backwardPassesFindRoomInALoopThatClosesNothing() {
    NDArray x = NDArray.of(new float[ELEMENTS]).setRequiresGrad(true);
    leaveRoomFor(41 * BYTES);
    for (int i = 0; i < 40; i++) {
      x.add(i).square().sum().backward();
      assertEquals(2.0 * i * ELEMENTS, x.grad().sum().item());
    }
  }

  @Test
  void aLoopThatClosesItsArraysDoesNotKeepCollecting() {
    NDArray x = NDArray.of(new float[ELEMENTS]).setRequiresGrad(true);
    leaveRoomFor(6 * BYTES);
    long before = collections();
    for (int i = 0; i < 100; i++) {
      Scope.run(() -> x.add(1).square().sum().backward());
    }
    assertTrue(collections() - before < 10, collections() - before + " collections");
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }
}
