package dev.tenon;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;

/**
 * An n-dimensional array in native memory. Its dtype, device and shape never change.
 *
 * <p>Arrays are values: writing to one never changes another, even one that was reshaped or sliced
 * from it. Shapes and broadcasting follow NumPy, and type promotion follows PyTorch.
 *
 * <p>The caller owns every array that a method makes. Close it, or make it in a {@link Scope}; one
 * that nobody closes is freed some time after it becomes unreachable.
 *
 * <p>The common ops are methods here and in {@link Layers}; {@link Op} reaches them all. An op is
 * recorded for {@link #backward()} whenever an input needs a gradient.
 */
public final class NDArray implements AutoCloseable {
  /** The longest array that every JVM can allocate. */
  private static final int MOST_JAVA_ELEMENTS = Integer.MAX_VALUE - 8;

  private static final LongConsumer FREE = CApi.LIB::tn_array_free;

  private final DType dtype;
  private final Device device;
  private final long[] shape;
  private final Handle handle;

  /** The scope that will close this array, or null. */
  Scope scope;

  private NDArray(long handle, DType dtype, Device device, long[] shape) {
    this.dtype = dtype;
    this.device = device;
    this.shape = shape;
    this.handle = new Handle(this, handle, FREE);
    Scope.adopt(this);
    Garbage.noteNewArray(device, size() * dtype.bytes());
  }

  /** Takes over the array that the {@code tn_array_info} at {@code offset} describes. */
  static NDArray described(Frame frame, int offset) {
    return described(frame, offset, true);
  }

  private static NDArray described(Frame frame, int offset, boolean owned) {
    ByteBuffer info = frame.bytes;
    long handle = info.getLong(offset);
    DType dtype = DType.of(info.getInt(offset + CApi.INFO_DTYPE));
    if (dtype == null) {
      if (owned) {
        CApi.LIB.tn_array_free(handle);
      }
      throw new UnsupportedException("a result's dtype is newer than this jar; update the jar");
    }
    long[] shape = new long[info.getInt(offset + CApi.INFO_RANK)];
    for (int axis = 0; axis < shape.length; axis++) {
      shape[axis] = info.getLong(offset + CApi.INFO_SHAPE + axis * Long.BYTES);
    }
    return new NDArray(handle, dtype, Device.of(info.getInt(offset + CApi.INFO_DEVICE)), shape);
  }

  private static NDArray describe(long handle, boolean owned) {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_array_describe(handle, frame.address));
    return described(frame, 0, owned);
  }

  /** See {@link Lifetimes#closerOf}. */
  Runnable closer() {
    return handle::close;
  }

  /** Takes over new handles. The handle 0 becomes null. */
  static List<NDArray> adoptAll(long[] handles) {
    return Arrays.stream(handles)
        .mapToObj(handle -> handle == 0 ? null : describe(handle, true))
        .collect(Collectors.toList());
  }

  /** A recorded copy of the array behind a handle that stays someone else's. */
  static NDArray copyOfLent(long handle) {
    NDArray lent = describe(handle, false);
    try {
      return lent.copy();
    } finally {
      lent.giveAway();
    }
  }

  // ---- Creation

  /** Copies row-major values to a float32 array on the CPU. With no shape, it is a vector. */
  public static NDArray of(float[] values, long... shape) {
    return shapedOrVector(FloatBuffer.wrap(values), DType.FLOAT32, shape);
  }

  /** Copies row-major values to a float64 array on the CPU. With no shape, it is a vector. */
  public static NDArray of(double[] values, long... shape) {
    return shapedOrVector(DoubleBuffer.wrap(values), DType.FLOAT64, shape);
  }

  /** Copies row-major values to an int32 array on the CPU. With no shape, it is a vector. */
  public static NDArray of(int[] values, long... shape) {
    return shapedOrVector(IntBuffer.wrap(values), DType.INT32, shape);
  }

  /** Copies row-major values to an int64 array on the CPU. With no shape, it is a vector. */
  public static NDArray of(long[] values, long... shape) {
    return shapedOrVector(LongBuffer.wrap(values), DType.INT64, shape);
  }

  private static NDArray shapedOrVector(Buffer values, DType dtype, long[] shape) {
    return from(
        values, dtype, Device.CPU, shape.length == 0 ? new long[] {values.remaining()} : shape);
  }

  /**
   * Copies a buffer's remaining elements, which must fill the shape exactly. With no shape, the
   * array is a scalar.
   *
   * @param values a buffer of the dtype's Java type (a ShortBuffer for 16-bit floats), or a
   *     ByteBuffer, which is read in its own {@link ByteBuffer#order()}. Its position does not
   *     move.
   */
  public static NDArray from(Buffer values, DType dtype, Device device, long... shape) {
    Garbage.keepUp();
    long[] sizes = shape.clone();
    long[] created = new long[1];
    new Transfer(values, dtype)
        .toNative(
            (long) sizes.length * Long.BYTES,
            (frame, data, bytes) -> {
              long axes = frame.put(sizes);
              int status =
                  Garbage.retrying(
                      () ->
                          CApi.LIB.tn_array_create(
                              dtype.code(),
                              axes,
                              sizes.length,
                              data,
                              bytes,
                              device.code(),
                              frame.address));
              created[0] = frame.bytes.getLong(0);
              return status;
            });
    return new NDArray(created[0], dtype, device, sizes);
  }

  /** Float32 zeros on the CPU. */
  public static NDArray zeros(long... shape) {
    return Op.named("zeros").invoke(shape);
  }

  /** Float32 ones on the CPU. */
  public static NDArray ones(long... shape) {
    return Op.named("ones").invoke(shape);
  }

  /** An array that holds {@code value} everywhere. With no shape, it is a scalar. */
  public static NDArray full(Number value, DType dtype, Device device, long... shape) {
    return Op.named("full").invoke(shape, value, dtype, device);
  }

  /** The int64 values from {@code start} up to, but not including, {@code stop}. */
  public static NDArray arange(long start, long stop) {
    return Op.named("arange").invoke(start, stop);
  }

  /** Joins arrays along an existing axis. */
  public static NDArray concatenate(List<NDArray> arrays, int axis) {
    return Op.named("concatenate").invoke(arrays, axis);
  }

  /** Joins arrays of one shape along a new axis. */
  public static NDArray stack(List<NDArray> arrays, int axis) {
    return Op.named("stack").invoke(arrays, axis);
  }

  // ---- Description

  /** The type of the elements. */
  public DType dtype() {
    return dtype;
  }

  /** Where the elements are. */
  public Device device() {
    return device;
  }

  /** A copy of the sizes of the axes. */
  public long[] shape() {
    return shape.clone();
  }

  /** The number of axes. */
  public int rank() {
    return shape.length;
  }

  /** The number of elements. */
  public long size() {
    long size = 1;
    for (long axisSize : shape) {
      size *= axisSize;
    }
    return size;
  }

  /** The size of one axis. A negative axis counts from the end. */
  public long size(int axis) {
    return shape[position(axis)];
  }

  private int position(int axis) {
    if (axis < -shape.length || axis >= shape.length) {
      throw new InvalidArgumentException("axis " + axis + " is out of range for " + description());
    }
    return axis < 0 ? axis + shape.length : axis;
  }

  // ---- Reading and writing

  /** Copies the elements out in row-major order, to a buffer as {@link #from} describes it. */
  public void read(Buffer target) {
    BackwardPass.noteRead(this);
    new Transfer(target, dtype)
        .fromNative(
            (frame, data, bytes) ->
                Garbage.retrying(() -> CApi.LIB.tn_array_read(handle(), data, bytes)));
    Reference.reachabilityFence(this);
  }

  /** Replaces the elements, from a buffer as {@link #from} describes it. This is not recorded. */
  public void write(Buffer values) {
    new Transfer(values, dtype)
        .toNative(
            0,
            (frame, data, bytes) ->
                Garbage.retrying(() -> CApi.LIB.tn_array_write(handle(), data, bytes)));
    Reference.reachabilityFence(this);
  }

  /**
   * Replaces the elements with {@code value}, broadcast and converted, and returns this array. This
   * is not recorded, so it is the way to update a weight by hand.
   */
  public NDArray assign(NDArray value) {
    return Op.named("assign").inPlace().unrecorded().invoke(this, value);
  }

  /** The elements in row-major order, converted to float32. */
  public float[] toFloatArray() {
    return readAs(DType.FLOAT32, FloatBuffer::allocate).array();
  }

  /** The elements in row-major order, converted to float64. */
  public double[] toDoubleArray() {
    return readAs(DType.FLOAT64, DoubleBuffer::allocate).array();
  }

  /** The elements in row-major order, converted to int32. */
  public int[] toIntArray() {
    return readAs(DType.INT32, IntBuffer::allocate).array();
  }

  /** The elements in row-major order, converted to int64. */
  public long[] toLongArray() {
    return readAs(DType.INT64, LongBuffer::allocate).array();
  }

  /** The value of an array that has one element. */
  public double item() {
    if (size() != 1) {
      throw new InvalidArgumentException("item: needs one element, but this is " + description());
    }
    return dtype == DType.FLOAT32 ? toFloatArray()[0] : toDoubleArray()[0];
  }

  private <T extends Buffer> T readAs(DType wanted, IntFunction<T> allocate) {
    if (size() > MOST_JAVA_ELEMENTS) {
      throw new InvalidArgumentException(
          description() + " is too large for a Java array; read it in slices");
    }
    T target = allocate.apply((int) size());
    if (dtype == wanted) {
      read(target);
    } else {
      BackwardPass.noteRead(this);
      try (NDArray converted = Op.named("astype").unrecorded().invoke(this, wanted)) {
        converted.read(target);
      }
    }
    return target;
  }

  // ---- Gradients

  /**
   * Makes a floating array collect a gradient, which starts as zeros, or drops its gradient. Either
   * way its history is dropped. Returns this array.
   */
  public NDArray setRequiresGrad(boolean on) {
    if (on) {
      BackwardPass.noteNewGraph();
    }
    check(Garbage.retrying(() -> CApi.LIB.tn_array_set_requires_grad(handle(), on ? 1 : 0)));
    return this;
  }

  /**
   * Makes a floating array collect a gradient, and keeps its history, so that the gradient also
   * flows on to the arrays that it was computed from. Returns this array.
   */
  public NDArray retainGrad() {
    BackwardPass.noteNewGraph();
    check(Garbage.retrying(() -> CApi.LIB.tn_array_retain_grad(handle())));
    return this;
  }

  /** Whether the array collects a gradient. */
  public boolean requiresGrad() {
    return (flags() & CApi.ARRAY_REQUIRES_GRAD) != 0;
  }

  /** Whether gradients can pass through the array: it collects one, or a recorded op made it. */
  public boolean isTracked() {
    return (flags() & (CApi.ARRAY_REQUIRES_GRAD | CApi.ARRAY_RECORDED)) != 0;
  }

  private int flags() {
    Frame frame = Frame.open();
    check(CApi.LIB.tn_array_describe(handle(), frame.address));
    return frame.bytes.getInt(CApi.INFO_FLAGS);
  }

  /** Replaces the gradient of each array in this one's history with that of this array's sum. */
  public void backward() {
    backward(null, Round.REPLACE, false);
  }

  /**
   * Computes the gradient of each array in this one's history that requires one.
   *
   * @param seed the gradient of this array itself, or null for ones
   * @param round whether gradients add up or start afresh
   * @param keepGraph whether another pass may go over the same ops; otherwise their saved values
   *     are released on the way
   */
  public void backward(NDArray seed, Round round, boolean keepGraph) {
    backward(seed, null, round, keepGraph ? CApi.KEEP_GRAPH : 0);
  }

  void requireTracked(String caller) {
    if (!isTracked()) {
      throw new InvalidStateException(
          caller
              + ": nothing was recorded for "
              + description()
              + ": compute it from an array on which setRequiresGrad(true) was called, outside any"
              + " scope without recording");
    }
  }

  /** The seed and the loss scale may be null. */
  void backward(NDArray seed, NDArray scale, Round round, int flags) {
    requireTracked("backward");
    long seedHandle = seed == null ? 0 : seed.handle();
    // A pass uses its graph up, so it cannot be tried again.
    Garbage.makeRoom(device);
    BackwardPass.run(
        () ->
            scale == null
                ? CApi.LIB.tn_backward(handle(), seedHandle, round.id(), flags)
                : CApi.LIB.tn_backward_scaled(
                    handle(), seedHandle, scale.handle(), round.id(), flags));
    Reference.reachabilityFence(scale);
    Reference.reachabilityFence(this);
    Reference.reachabilityFence(seed);
  }

  /**
   * The gradient itself, not a copy: later passes show in it, and a write to it changes the
   * gradient. Closing the result harms nothing.
   */
  public NDArray grad() {
    return grad(Round.REPLACE);
  }

  /** Like {@link #grad()}, but a gradient that {@code round} has not reached is zeroed first. */
  public NDArray grad(Round round) {
    Frame frame = Frame.open();
    check(
        Garbage.retrying(
            () -> CApi.LIB.tn_array_grad_in_round(handle(), round.id(), frame.address)));
    return new NDArray(frame.bytes.getLong(0), dtype, device, shape);
  }

  /** Sets the gradient to zeros. */
  public void zeroGrad() {
    check(Garbage.retrying(() -> CApi.LIB.tn_array_zero_grad(handle())));
  }

  // ---- Ops

  /** The same value, as a constant to a backward pass. */
  public NDArray stopGradient() {
    return Op.named("stop_gradient").invoke(this);
  }

  /** An independent array with the same value. Memory is copied only at the first write. */
  public NDArray copy() {
    return Op.named("copy").invoke(this);
  }

  /** A copy with elements of another type. */
  public NDArray to(DType target) {
    return Op.named("astype").invoke(this, target);
  }

  /** A copy on another device. */
  public NDArray to(Device target) {
    return Op.named("to_device").invoke(this, target);
  }

  /** The element-wise sum. */
  public NDArray add(NDArray other) {
    return Op.named("add").invoke(this, other);
  }

  /** The element-wise sum. */
  public NDArray add(Number other) {
    return Op.named("add").invoke(this, other);
  }

  /** The element-wise difference. */
  public NDArray subtract(NDArray other) {
    return Op.named("subtract").invoke(this, other);
  }

  /** The element-wise difference. */
  public NDArray subtract(Number other) {
    return Op.named("subtract").invoke(this, other);
  }

  /** The element-wise product. */
  public NDArray multiply(NDArray other) {
    return Op.named("multiply").invoke(this, other);
  }

  /** The element-wise product. */
  public NDArray multiply(Number other) {
    return Op.named("multiply").invoke(this, other);
  }

  /** The element-wise true quotient. */
  public NDArray divide(NDArray other) {
    return Op.named("divide").invoke(this, other);
  }

  /** The element-wise true quotient. */
  public NDArray divide(Number other) {
    return Op.named("divide").invoke(this, other);
  }

  /** The element-wise power. */
  public NDArray power(NDArray other) {
    return Op.named("power").invoke(this, other);
  }

  /** The element-wise power. */
  public NDArray power(Number other) {
    return Op.named("power").invoke(this, other);
  }

  /** True where an element equals the other. */
  public NDArray equal(NDArray other) {
    return Op.named("equal").invoke(this, other);
  }

  /** True where an element equals the number. */
  public NDArray equal(Number other) {
    return Op.named("equal").invoke(this, other);
  }

  /** True where an element is less than the other. */
  public NDArray less(NDArray other) {
    return Op.named("less").invoke(this, other);
  }

  /** True where an element is less than the number. */
  public NDArray less(Number other) {
    return Op.named("less").invoke(this, other);
  }

  /** True where an element is greater than the other. */
  public NDArray greater(NDArray other) {
    return Op.named("greater").invoke(this, other);
  }

  /** True where an element is greater than the number. */
  public NDArray greater(Number other) {
    return Op.named("greater").invoke(this, other);
  }

  /** The element-wise negation. */
  public NDArray negative() {
    return Op.named("negative").invoke(this);
  }

  /** The element-wise absolute value. */
  public NDArray abs() {
    return Op.named("abs").invoke(this);
  }

  /** The element-wise square. */
  public NDArray square() {
    return Op.named("square").invoke(this);
  }

  /** The element-wise square root. */
  public NDArray sqrt() {
    return Op.named("sqrt").invoke(this);
  }

  /** The element-wise exponential. */
  public NDArray exp() {
    return Op.named("exp").invoke(this);
  }

  /** The element-wise natural logarithm. */
  public NDArray log() {
    return Op.named("log").invoke(this);
  }

  /** The element-wise hyperbolic tangent. */
  public NDArray tanh() {
    return Op.named("tanh").invoke(this);
  }

  /** The element-wise logistic function. */
  public NDArray sigmoid() {
    return Op.named("sigmoid").invoke(this);
  }

  /** The element-wise maximum with 0. */
  public NDArray relu() {
    return Op.named("relu").invoke(this);
  }

  /** The softmax along an axis. */
  public NDArray softmax(int axis) {
    return Op.named("softmax").invoke(this, axis);
  }

  /** The logarithm of the softmax along an axis. */
  public NDArray logSoftmax(int axis) {
    return Op.named("log_softmax").invoke(this, axis);
  }

  /** The matrix product, over the last two axes. */
  public NDArray matmul(NDArray other) {
    return Op.named("matmul").invoke(this, other);
  }

  /** The sum over the given axes, or over all if none is given. */
  public NDArray sum(int... axes) {
    return Op.named("sum").invoke(this, orAll(axes));
  }

  /** The mean over the given axes, or over all if none is given. */
  public NDArray mean(int... axes) {
    return Op.named("mean").invoke(this, orAll(axes));
  }

  /** The maximum over the given axes, or over all if none is given. */
  public NDArray max(int... axes) {
    return Op.named("max").invoke(this, orAll(axes));
  }

  /** The minimum over the given axes, or over all if none is given. */
  public NDArray min(int... axes) {
    return Op.named("min").invoke(this, orAll(axes));
  }

  /** The int64 position of the first maximum along an axis. */
  public NDArray argmax(int axis) {
    return Op.named("argmax").invoke(this, axis);
  }

  /** The same elements in another shape. One size may be -1, to be inferred. */
  public NDArray reshape(long... sizes) {
    return Op.named("reshape").invoke(this, sizes);
  }

  /** The axes in the given order, or reversed if none is given. */
  public NDArray transpose(int... axes) {
    return Op.named("transpose").invoke(this, orAll(axes));
  }

  /** Positions {@code start} up to {@code stop} of the first axis, as in a Python slice. */
  public NDArray slice(long start, long stop) {
    return Op.named("slice").invoke(this, start, stop);
  }

  /** Positions {@code start} up to {@code stop} of an axis, as in a Python slice. */
  public NDArray slice(int axis, long start, long stop) {
    return slice(axis, start, stop, 1);
  }

  /**
   * Every {@code step}th position from {@code start} up to {@code stop} of an axis, as in a Python
   * slice. Negative numbers count from the end, and an end beyond the axis is clamped, so {@code
   * slice(axis, -1, Long.MIN_VALUE, -1)} reverses it.
   */
  public NDArray slice(int axis, long start, long stop, long step) {
    int last = position(axis);
    long[] starts = new long[last + 1];
    long[] stops = Arrays.copyOf(shape, last + 1);
    long[] steps = new long[last + 1];
    Arrays.fill(steps, 1);
    starts[last] = start;
    stops[last] = stop;
    steps[last] = step;
    return Op.named("slice").invoke(this, starts, stops, steps);
  }

  /** The entries at {@code indices} along an axis. */
  public NDArray take(NDArray indices, int axis) {
    return Op.named("take").invoke(this, indices, axis);
  }

  private static int[] orAll(int[] axes) {
    return axes.length == 0 ? null : axes;
  }

  // ---- Lifetime

  /**
   * A second object for this very array: both see a write, and have one gradient and one history.
   * Each is closed by itself. {@link #copy()} makes an independent array.
   */
  public NDArray share() {
    Frame frame = Frame.open();
    check(CApi.LIB.tn_array_share(handle(), frame.address));
    return new NDArray(frame.bytes.getLong(0), dtype, device, shape);
  }

  /** Takes the array out of every {@link Scope}, leaving it to the caller, and returns it. */
  public NDArray keep() {
    scope = null;
    return this;
  }

  /** Whether {@link #close()} has been called. */
  public boolean isClosed() {
    return handle.isClosed();
  }

  /**
   * Frees the array. Its memory stays for as long as another array, a graph or a running op needs
   * it. Closing never fails, and closing again does nothing.
   */
  @Override
  public void close() {
    handle.close();
  }

  long handle() {
    if (handle.isClosed()) {
      throw new InvalidHandleException(description() + " was used after it was closed");
    }
    return handle.value;
  }

  /** The caller keeps {@code arrays} reachable while it uses these. */
  static long[] handles(List<NDArray> arrays) {
    return arrays.stream().mapToLong(NDArray::handle).toArray();
  }

  /** Closes this object, and gives its handle, which someone else will free. */
  long giveAway() {
    long value = handle();
    handle.disown();
    Reference.reachabilityFence(this);
    return value;
  }

  /** Checks a call that used {@link #handle()}, and keeps the Cleaner away until it is over. */
  private void check(int status) {
    Reference.reachabilityFence(this);
    CApi.check(status);
  }

  String description() {
    String sizes =
        Arrays.stream(shape).mapToObj(Long::toString).collect(Collectors.joining(", ", "(", ")"));
    return "the " + dtype + " array " + sizes + " on " + device;
  }

  /** The elements in nested brackets, with the middle left out of a large array. */
  @Override
  public String toString() {
    if (isClosed()) {
      return description() + ", closed";
    }
    return Frame.text(
        (text, capacity, length) ->
            check(CApi.LIB.tn_array_format(handle(), text, capacity, length)));
  }
}
