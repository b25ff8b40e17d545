package dev.tenon;

import java.lang.ref.Cleaner;
import java.util.function.LongConsumer;

/**
 * A native handle, freed once: by {@link #close()}, or after its owner has been collected. The
 * owner must stay reachable while a call uses the handle.
 */
final class Handle implements Runnable {
  final long value;
  private final LongConsumer free;
  private final Cleaner.Cleanable cleanable;

  /** Only improves the message. A thread that misses it is stopped by the engine's own check. */
  private boolean closed;

  private boolean owned = true;

  Handle(Object owner, long value, LongConsumer free) {
    this.value = value;
    this.free = free;
    cleanable = Garbage.watch(owner, this);
  }

  boolean isClosed() {
    return closed;
  }

  void close() {
    closed = true;
    cleanable.clean();
  }

  /** Closes this without freeing the native handle, which is someone else's from now on. */
  void disown() {
    owned = false;
    close();
  }

  @Override
  public void run() {
    if (owned) {
      free.accept(value);
    }
  }
}
