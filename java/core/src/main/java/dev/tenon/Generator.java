package dev.tenon;

import java.lang.ref.Reference;

/**
 * A stream of random numbers: a seed, and a position that each draw advances. The same seed and
 * draws give the same values with any number of threads. For other dtypes and devices, pass a
 * generator to a random {@link Op}.
 */
public final class Generator implements AutoCloseable {
  /**
   * The one that ops use when given none. Its first seed is unpredictable. Closing it is ignored.
   */
  public static final Generator DEFAULT = new Generator();

  private final Handle handle;

  private Generator() {
    handle = null;
  }

  /** Makes a generator at position 0 of {@code seed}. */
  public Generator(long seed) {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_generator_create(seed, frame.address));
    handle = new Handle(this, frame.bytes.getLong(0), CApi.LIB::tn_generator_free);
  }

  /** Draws float32 values evenly from [low, high). */
  public NDArray uniform(double low, double high, long... shape) {
    return Op.named("random_uniform").invoke(shape, low, high, null, null, this);
  }

  /** Draws float32 values from a normal distribution. */
  public NDArray normal(double mean, double standardDeviation, long... shape) {
    return Op.named("random_normal").invoke(shape, mean, standardDeviation, null, null, this);
  }

  /** Draws int64 values evenly from [low, high). */
  public NDArray integers(long low, long high, long... shape) {
    return Op.named("random_integers").invoke(shape, low, high, null, null, this);
  }

  /** The seed. */
  public long seed() {
    return state(0);
  }

  /** How far the draws have advanced. With {@link #seed()}, it lets a run be replayed. */
  public long position() {
    return state(Long.BYTES);
  }

  /** Moves to position 0 of {@code seed}. */
  public void setSeed(long seed) {
    setState(seed, 0);
  }

  /** Restores what {@link #seed()} and {@link #position()} gave. */
  public void setState(long seed, long position) {
    LibraryLoader.load();
    check(CApi.LIB.tn_generator_set_state(handle(), seed, position));
  }

  private long state(int offset) {
    Frame frame = Frame.open();
    check(CApi.LIB.tn_generator_state(handle(), frame.address, frame.address + Long.BYTES));
    return frame.bytes.getLong(offset);
  }

  long handle() {
    if (handle == null) {
      return CApi.DEFAULT_GENERATOR;
    }
    if (handle.isClosed()) {
      throw new InvalidHandleException("the generator is closed");
    }
    return handle.value;
  }

  /** Checks a call that used {@link #handle()}, and keeps the Cleaner away until it is over. */
  private void check(int status) {
    Reference.reachabilityFence(this);
    CApi.check(status);
  }

  /** Frees the generator. Closing it again does nothing. */
  @Override
  public void close() {
    if (handle != null) {
      handle.close();
    }
  }
}
