package dev.tenon;

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntSupplier;

/**
 * Frees the handles that nobody closed. Java's collector cannot see native memory, so it is started
 * from here when that grows or runs short.
 */
final class Garbage {
  private static final int OUT_OF_MEMORY = 3;
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

  /**
   * Unreachable arrays may fill one part in this many of the free memory before a backward pass.
   */
  private static final int ROOM_PARTS = 4;

  /**
   * For each device, the least that was in use before a backward pass since the last collection.
   */
  private static final Map<Device, Long> SETTLED_BYTES = new ConcurrentHashMap<>();

  /** A device's memory is looked at after new arrays of this many bytes, views included. */
  private static final long BYTES_BETWEEN_LOOKS = 16L << 20;

  /** The memory in use may double between collections, and may always grow by this much. */
  private static final long LEAST_GROWTH = 192L << 20;

  /** A collection takes time in proportion to the heap, so a large heap has them less often. */
  private static final int GROWTH_PER_HEAP_BYTE = 4;

  /** Arrays that are reported as dropped start a collection when they come to this much. */
  private static final long LEAST_DROPPED = 16L << 20;

  /** For each device, what was in use after the last collection that its growth started. */
  private static final Map<Device, Long> LIVE_BYTES = new ConcurrentHashMap<>();

  private static final AtomicLong BYTES_SINCE_LOOK = new AtomicLong();
  private static final AtomicLong DROPPED_BYTES = new AtomicLong();
  private static volatile Device dueForLook;
  private static volatile Device justCollected;

  /** What the Java heap held after the last collection that was started here. */
  private static volatile long heapBytes;

  /** A thread that we made would inherit a context that keeps our class loader alive. */
  private static final Cleaner CLEANER = Cleaner.create();

  private Garbage() {}

  /** Runs {@code free} once: on request, or after {@code owner} has been collected. */
  static Cleaner.Cleanable watch(Object owner, Runnable free) {
    return CLEANER.register(owner, free);
  }

  /** Makes no native call, as the caller may still be reading its frame. */
  static void noteNewArray(Device device, long bytes) {
    long counted = Math.min(bytes, BYTES_BETWEEN_LOOKS);
    if (BYTES_SINCE_LOOK.addAndGet(counted) >= BYTES_BETWEEN_LOOKS) {
      BYTES_SINCE_LOOK.set(0);
      dueForLook = device;
    }
  }

  static void noteDropped(long bytes) {
    DROPPED_BYTES.addAndGet(bytes);
    if (hasDroppedEnough()) {
      dueForLook = Device.CPU;
    }
  }

  private static boolean hasDroppedEnough() {
    return DROPPED_BYTES.get() >= Math.max(LEAST_DROPPED, heapBytes);
  }

  /**
   * Collects if the memory in use has grown by enough. A program that closes its arrays pays for a
   * collection only when its peak doubles.
   */
  static void keepUp() {
    Device device = dueForLook;
    if (device == null) {
      return;
    }
    dueForLook = null;
    long used = device.memory(MemoryStat.BYTES_IN_USE);
    if (device.equals(justCollected)) {
      // The cleaner may not have been done when the figure was taken.
      justCollected = null;
      LIVE_BYTES.merge(device, used, Math::min);
    }
    long live = LIVE_BYTES.getOrDefault(device, 0L);
    long allowed = Math.max(Math.max(live, LEAST_GROWTH), GROWTH_PER_HEAP_BYTE * heapBytes);
    if (used - live > allowed || hasDroppedEnough()) {
      collectOnce();
      LIVE_BYTES.put(device, device.memory(MemoryStat.BYTES_IN_USE));
      justCollected = device;
    }
  }

  /**
   * Makes a native call and gives its status. If memory runs out, it collects and makes the call
   * once more, so the call must allocate before it writes.
   */
  static int retrying(IntSupplier call) {
    return retrying(call, () -> true);
  }

  /** The same, for a call that can tell only afterwards whether it may be made again. */
  static int retrying(IntSupplier call, BooleanSupplier mayRepeat) {
    int status = call.getAsInt();
    if (status != OUT_OF_MEMORY || !mayRepeat.getAsBoolean()) {
      return status;
    }
    collect();
    return call.getAsInt();
  }

  /**
   * Collects ahead of a call that cannot be made twice, if the memory in use has grown by enough to
   * matter. A loop that closes its arrays collects once at most.
   */
  static void makeRoom(Device device) {
    long used = device.memory(MemoryStat.BYTES_IN_USE);
    long settled = Math.min(used, SETTLED_BYTES.getOrDefault(device, 0L));
    long room = Math.max(0, device.memory(MemoryStat.BYTE_LIMIT) - settled);
    if (used - settled > room / ROOM_PARTS) {
      collect();
      settled = device.memory(MemoryStat.BYTES_IN_USE);
    }
    SETTLED_BYTES.put(device, settled);
  }

  /** Returns once every handle that was unreachable has been freed. */
  private static void collect() {
    // A collection's finds reach the cleaner in any order, but all before those of the next one.
    if (collectOnce()) {
      collectOnce();
    }
  }

  /** Waits until the cleaner has run out of work. False if the JVM ignores requests to collect. */
  private static boolean collectOnce() {
    DROPPED_BYTES.set(0);
    AtomicReference<Thread> cleaner = new AtomicReference<>();
    WeakReference<Object> marker = dropMarker(() -> cleaner.set(Thread.currentThread()));
    System.gc();
    if (marker.get() != null) {
      return false;
    }
    heapBytes = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    return await(
        () -> cleaner.get() != null && cleaner.get().getState() == Thread.State.TIMED_WAITING);
  }

  private static WeakReference<Object> dropMarker(Runnable whenCleaned) {
    Object marker = new Object();
    watch(marker, whenCleaned);
    return new WeakReference<>(marker);
  }

  private static boolean await(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - start > PATIENCE_NANOS) {
        return false;
      }
      LockSupport.parkNanos(POLL_NANOS);
    }
    return true;
  }
}
