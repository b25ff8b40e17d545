package dev.tenon.djl;

import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.training.GradientCollector;
import java.lang.ref.WeakReference;
import java.util.concurrent.TimeUnit;

/** While one is open, ops on every thread are recorded. See {@link Gradients}. */
final class TenonGradientCollector implements GradientCollector {
  /** How long an interrupted loop gets to finish the step that it is in. */
  private static final long WIND_DOWN_NANOS = TimeUnit.MINUTES.toNanos(1);

  private static final Object LOCK = new Object();

  /** The open collector, or null. It is weak so that one which nobody can close is noticed. */
  private static WeakReference<TenonGradientCollector> current;

  private final Thread opener = Thread.currentThread();
  private boolean closed;

  private TenonGradientCollector() {}

  static GradientCollector open() {
    // DJL's training loop never looks at the flag, so a notebook could not stop it otherwise.
    if (Thread.currentThread().isInterrupted()) {
      throw interrupted();
    }
    synchronized (LOCK) {
      awaitInterruptedLoop();
      closeIfAbandoned();
      Gradients.startCollecting();
      TenonGradientCollector collector = new TenonGradientCollector();
      current = new WeakReference<>(collector);
      return collector;
    }
  }

  private static EngineException interrupted() {
    return new EngineException("training stopped, because its thread was interrupted");
  }

  /** A notebook starts the next cell without waiting for the one that it interrupted. */
  private static void awaitInterruptedLoop() {
    long deadline = System.nanoTime() + WIND_DOWN_NANOS;
    try {
      while (isHeldByInterruptedThread() && deadline - System.nanoTime() > 0) {
        LOCK.wait(100);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw interrupted();
    }
  }

  private static boolean isHeldByInterruptedThread() {
    TenonGradientCollector holder = current == null ? null : current.get();
    return holder != null && holder.opener.isAlive() && holder.opener.isInterrupted();
  }

  /** A cell that failed outside a try-with-resources would otherwise block training for good. */
  private static void closeIfAbandoned() {
    if (current != null) {
      System.gc();
      if (current.get() == null) {
        release();
      }
    }
  }

  private static void release() {
    current = null;
    Gradients.stopCollecting();
    LOCK.notifyAll();
  }

  @Override
  public void backward(NDArray target) {
    Gradients.backward(target);
  }

  @Override
  public void zeroGradients() {
    Gradients.zeroAll();
  }

  @Override
  public void close() {
    synchronized (LOCK) {
      if (!closed) {
        closed = true;
        release();
      }
    }
  }
}
