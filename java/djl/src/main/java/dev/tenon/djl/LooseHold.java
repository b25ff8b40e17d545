package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import dev.tenon.Lifetimes;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.Map;

/**
 * Lets the garbage collector take the arrays that only their manager still knows.
 *
 * <p>A manager holds its arrays as DJL's others do until it has been given a good deal. Most never
 * are, and so cost no weak references and no collections. From then on it holds them weakly, and
 * still closes those that are left when it is closed.
 */
final class LooseHold {
  private static final long FIRM_BYTES = 128L << 20;

  /** What an array counts for at least, so that a manager is firm for up to 4,096 of them. */
  private static final long LEAST_BYTES = 32L << 10;

  private static final int LEAST_SWEPT = 1024;

  private final Map<String, AutoCloseable> resources;
  private long bytesGiven;
  private int sweepAt = LEAST_SWEPT;

  LooseHold(Map<String, AutoCloseable> resources) {
    this.resources = resources;
  }

  synchronized void noteAttached(ManagedArray array) {
    if (bytesGiven <= FIRM_BYTES) {
      bytesGiven += Math.max(LEAST_BYTES, Math.min(array.bytes(), FIRM_BYTES));
      if (bytesGiven > FIRM_BYTES) {
        resources.replaceAll((id, resource) -> loosened(resource));
      }
      return;
    }
    resources.computeIfPresent(array.getUid(), (id, resource) -> loosened(resource));
    if (resources.size() >= sweepAt) {
      resources.values().removeIf(held -> held instanceof Tether && ((Tether) held).get() == null);
      sweepAt = 2 * resources.size() + LEAST_SWEPT;
    }
  }

  /** Adds the weakly held arrays, which DJL's own listing passes over. */
  void addTo(List<NDArray> arrays) {
    for (AutoCloseable resource : resources.values()) {
      NDArray array = resource instanceof Tether ? ((Tether) resource).get() : null;
      if (array != null) {
        arrays.add(array);
      }
    }
  }

  private static AutoCloseable loosened(AutoCloseable resource) {
    return resource instanceof ManagedArray ? new Tether((ManagedArray) resource) : resource;
  }

  private static final class Tether extends WeakReference<ManagedArray> implements AutoCloseable {
    private final Runnable closer;

    Tether(ManagedArray array) {
      super(array);
      closer = Lifetimes.closerOf(array.valueAsItIs());
    }

    @Override
    public void close() {
      ManagedArray array = get();
      if (array == null) {
        closer.run(); // The cleaner may not have come to it yet.
      } else {
        array.close();
      }
    }
  }
}
