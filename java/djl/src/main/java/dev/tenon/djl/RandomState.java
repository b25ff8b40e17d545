package dev.tenon.djl;

import ai.djl.util.RandomUtils;
import dev.tenon.Generator;
import dev.tenon.Job;
import dev.tenon.NDArray;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** The two generators that training draws from: Tenon's, and the one with which DJL shuffles. */
final class RandomState {
  /** {@link Random#setSeed} is specified to mix its argument with this. */
  private static final long SEED_SCRAMBLER = 0x5DEECE66DL;

  private final long seed;
  private final long position;
  private final long djlSeed;

  private RandomState(long seed, long position, long djlSeed) {
    this.seed = seed;
    this.position = position;
    this.djlSeed = djlSeed;
  }

  static RandomState now() {
    return new RandomState(
        Errors.get(Generator.DEFAULT::seed),
        Errors.get(Generator.DEFAULT::position),
        seedOf(RandomUtils.RANDOM));
  }

  /** Reads what {@link #toString} wrote. */
  static RandomState parse(String text) {
    String[] words = text.split(" ");
    if (words.length != 3) {
      throw new NumberFormatException("\"" + text + "\" is not three numbers");
    }
    return new RandomState(
        Long.parseLong(words[0]), Long.parseLong(words[1]), Long.parseLong(words[2]));
  }

  /** A state of its own for each rank. Rank 0 keeps this one. */
  RandomState forRank(int rank) {
    long mixed = rank == 0 ? 0 : new SplittableRandom(rank).nextLong();
    return new RandomState(seed + mixed, position, djlSeed + mixed);
  }

  /** Each rank's state, in their order. */
  List<RandomState> ofAllRanks(Job job) {
    long[] all =
        Errors.get(
            () -> {
              try (NDArray mine = NDArray.of(new long[] {seed, position, djlSeed});
                  NDArray gathered = job.allGather(mine)) {
                return gathered.toLongArray();
              }
            });
    List<RandomState> states = new ArrayList<>();
    for (int i = 0; i < all.length; i += 3) {
      states.add(new RandomState(all[i], all[i + 1], all[i + 2]));
    }
    return states;
  }

  void restore() {
    Errors.run(() -> Generator.DEFAULT.setState(seed, position));
    RandomUtils.RANDOM.setSeed(djlSeed);
  }

  /** Only its serialized form shows a Random's state. That ends with the state and one byte. */
  private static long seedOf(Random random) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(random);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return ByteBuffer.wrap(bytes.toByteArray()).getLong(bytes.size() - 1 - Long.BYTES)
        ^ SEED_SCRAMBLER;
  }

  @Override
  public String toString() {
    return seed + " " + position + " " + djlSeed;
  }
}
