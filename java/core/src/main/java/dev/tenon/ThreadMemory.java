package dev.tenon;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Each thread's buffer of native memory: room for a {@link Frame}, and then the slots of {@link
 * Libffi}. A new thread takes over the buffer of one that has ended, so that a thread for each
 * request costs no more than a pool does.
 */
final class ThreadMemory {
  static final int SLOTS = 12;

  // Offsets from the first slot.
  static final int SLOT_POINTERS = SLOTS * Long.BYTES;
  static final int RESULT = 2 * SLOT_POINTERS;
  private static final int ADDRESS = RESULT + Long.BYTES;
  private static final int TAIL_BYTES = ADDRESS + Long.BYTES;

  private static final int LEAST_ROOM = 2048;
  private static final int TENANTS_ASKED = 8;
  private static final int IN_USE = 0;
  private static final int FOR_CALLBACKS = 1;

  /** It holds none of our classes, which a server's thread would keep from being unloaded. */
  private static final ThreadLocal<ByteBuffer[]> OWN = ThreadLocal.withInitial(ThreadMemory::move);

  private static final Queue<Tenant> TENANTS = new ConcurrentLinkedQueue<>();

  private ThreadMemory() {}

  /** This thread's buffer. If it has too little room, a new one takes its place. */
  static ByteBuffer atLeast(long room) {
    ByteBuffer[] own = OWN.get();
    if (own[IN_USE] == null || room(own[IN_USE]) < room) {
      own[IN_USE] = allocate(room);
    }
    return own[IN_USE];
  }

  static int room(ByteBuffer buffer) {
    return buffer.capacity() - TAIL_BYTES;
  }

  static long address(ByteBuffer buffer) {
    return buffer.getLong(room(buffer) + ADDRESS);
  }

  /** Runs {@code body} with another buffer, so that the present one keeps its contents. */
  static void setAside(Runnable body) {
    ByteBuffer[] own = OWN.get();
    ByteBuffer outer = own[IN_USE];
    own[IN_USE] = own[FOR_CALLBACKS];
    own[FOR_CALLBACKS] = null;
    try {
      body.run();
    } finally {
      own[FOR_CALLBACKS] = own[IN_USE];
      own[IN_USE] = outer;
    }
  }

  private static ByteBuffer allocate(long needed) {
    long wanted = Frame.padded(Math.max(LEAST_ROOM, needed + needed / 2));
    if (wanted > Integer.MAX_VALUE - TAIL_BYTES) {
      throw new InvalidArgumentException("the arguments take " + needed + " bytes, over 1.3 GiB");
    }
    LibraryLoader.load();
    int room = (int) wanted;
    ByteBuffer buffer = ByteBuffer.allocateDirect(room + TAIL_BYTES).order(ByteOrder.nativeOrder());
    long address = Pointer.nativeValue(Native.getDirectBufferPointer(buffer));
    for (int slot = 0; slot < SLOT_POINTERS; slot += Long.BYTES) {
      buffer.putLong(room + SLOT_POINTERS + slot, address + room + slot);
    }
    return buffer.putLong(room + ADDRESS, address);
  }

  /** Finds buffers for a new thread, and forgets the tenants that it finds to have gone. */
  private static ByteBuffer[] move() {
    ByteBuffer[] home = null;
    // Only living tenants count, or those that a burst of threads left would hide every free home.
    int asked = 0;
    while (asked < TENANTS_ASKED && home == null) {
      Tenant tenant = TENANTS.poll();
      if (tenant == null) {
        break;
      }
      Thread thread = tenant.thread.get();
      ByteBuffer[] buffers = tenant.buffers.get();
      if (thread == null || !thread.isAlive()) {
        home = buffers;
      } else if (buffers != null) {
        TENANTS.add(tenant);
        asked++;
      }
    }
    if (home == null) {
      home = new ByteBuffer[2];
    }
    TENANTS.add(new Tenant(home));
    return home;
  }

  /** Both are weak, so that a burst of threads leaves no buffers after the next collection. */
  private static final class Tenant {
    final WeakReference<Thread> thread = new WeakReference<>(Thread.currentThread());
    final WeakReference<ByteBuffer[]> buffers;

    Tenant(ByteBuffer[] home) {
      buffers = new WeakReference<>(home);
    }
  }
}
