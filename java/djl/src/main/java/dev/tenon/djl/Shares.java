package dev.tenon.djl;

import ai.djl.training.dataset.Batch;
import ai.djl.translate.TranslateException;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/** How the batches of one pass over a dataset are cut among the ranks. */
final class Shares {
  /** DJL calls a sampler from inside the dataset, so only the thread links it to the trainer. */
  private static final ThreadLocal<Consumer<Shares>> LISTENER = new ThreadLocal<>();

  private final long examples;
  private final int batchSize;
  private final int rank;
  private final int ranks;

  Shares(long examples, int batchSize, int rank, int ranks) {
    this.examples = examples;
    this.batchSize = batchSize;
    this.rank = rank;
    this.ranks = ranks;
  }

  /** Opens a dataset, and hears if its batches are shared among several ranks. */
  static Iterable<Batch> listen(Consumer<Shares> listener, Progress.Source source)
      throws IOException, TranslateException {
    LISTENER.set(listener);
    try {
      return source.open();
    } finally {
      LISTENER.remove();
    }
  }

  /** Tells the trainer that is opening the dataset, if any. */
  void announce() {
    Consumer<Shares> listener = LISTENER.get();
    if (listener != null && ranks > 1) {
      listener.accept(this);
    }
  }

  long batches() {
    return (examples + batchSize - 1) / batchSize;
  }

  /**
   * This rank's places in the order of the pass. If the last batch has no example left for it, it
   * repeats one with a weight of 0, because all ranks must take each step.
   */
  LongStream places(long batch) {
    long first = batch * batchSize + Math.min(cut(batch, rank), sizeOf(batch) - 1);
    return LongStream.range(first, first + Math.max(1, share(batch)));
  }

  /** The factor that makes the mean of the ranks' means the mean of the whole batch. */
  double weight(long batch) {
    return batch < batches() ? (double) share(batch) * ranks / sizeOf(batch) : 1;
  }

  private long sizeOf(long batch) {
    return Math.min(batchSize, examples - batch * batchSize);
  }

  private long share(long batch) {
    return cut(batch, rank + 1) - cut(batch, rank);
  }

  /** Rounds up, so that rank 0, whose running statistics are kept, always has a real share. */
  private long cut(long batch, int before) {
    return (sizeOf(batch) * before + ranks - 1) / ranks;
  }
}
