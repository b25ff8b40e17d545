package dev.tenon.djl;

import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.dataset.RandomSampler;
import ai.djl.training.dataset.Sampler;
import dev.tenon.Job;
import dev.tenon.NDArray;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Gives each rank its share of every batch. The batches are those that {@code
 * setSampling(batchSize, random)} would give one process, so a run takes the same steps on any
 * number of ranks.
 *
 * <p>Making one {@linkplain Distributed#join joins the job}. All ranks must hold the same data, and
 * start each pass over it together.
 */
public final class DistributedSampler implements Sampler {
  private final Job job;
  private final int batchSize;
  private final boolean random;
  private final boolean dropLast;

  /** Samples batches of {@code batchSize} examples in all, shuffled if {@code random} is set. */
  public DistributedSampler(int batchSize, boolean random) {
    this(batchSize, random, false);
  }

  /** The same, but with {@code dropLast} a last batch that is not full is left out. */
  public DistributedSampler(int batchSize, boolean random, boolean dropLast) {
    job = Distributed.join();
    if (batchSize < job.size()) {
      throw Errors.badArgument(
          "the batch size is %d, but must be at least the number of ranks, %d, as they share it",
          batchSize, job.size());
    }
    this.batchSize = batchSize;
    this.random = random;
    this.dropLast = dropLast;
  }

  @Override
  public Iterator<List<Long>> sample(RandomAccessDataset dataset) {
    long count = dataset.size();
    Errors.run(
        () ->
            job.barrier(
                String.format(
                    "a pass over a dataset\n%d examples in batches of %d, random %b, dropLast %b",
                    count, batchSize, random, dropLast)));
    long[] order = random ? shuffled(dataset) : null;
    Shares shares =
        new Shares(dropLast ? count - count % batchSize : count, batchSize, job.rank(), job.size());
    shares.announce();
    return LongStream.range(0, shares.batches())
        .mapToObj(
            batch ->
                shares
                    .places(batch)
                    .mapToObj(place -> order == null ? place : order[(int) place])
                    .collect(Collectors.toList()))
        .iterator();
  }

  /** Rank 0 shuffles for all, with the generator that a checkpoint restores. */
  private long[] shuffled(RandomAccessDataset dataset) {
    long[] order = new long[Math.toIntExact(dataset.size())];
    if (job.rank() == 0) {
      Iterator<Long> drawn = new RandomSampler().sample(dataset);
      Arrays.setAll(order, i -> drawn.next());
    }
    return Errors.get(
        () -> {
          try (NDArray sent = NDArray.of(order)) {
            job.broadcast(List.of(sent), 0);
            return sent.toLongArray();
          }
        });
  }

  /** The examples in a batch over all ranks. */
  @Override
  public int getBatchSize() {
    return batchSize;
  }
}
