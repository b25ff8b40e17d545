package dev.tenon;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * One of the engine's operations, found by name. Instances are immutable.
 *
 * <pre>{@code
 * NDArray rows = Op.named("sum").invoke(x, 1, true);
 * Op.named("subtract").inPlace().unrecorded().invoke(weight, step);
 * }</pre>
 *
 * <p>An op is recorded for {@link NDArray#backward()} whenever an input needs a gradient, unless it
 * is called through {@link #unrecorded()} or inside {@link Scope#runWithoutRecording}.
 */
public final class Op {
  private static final Map<String, Op> FOUND = new ConcurrentHashMap<>();
  private static final int FLAG_COMBINATIONS = 4;
  private static final int GUESSED_RESULTS = 16;

  /** Where a call's tn_invocation goes in its frame: after the place for a single result. */
  private static final int INVOCATION = CApi.INFO_BYTES;

  private final Description description;
  private final int flags;

  /** This op under each combination of flags, so that choosing one allocates nothing. */
  private final Op[] variants;

  private Op(Description description, int flags, Op[] variants) {
    this.description = description;
    this.flags = flags;
    this.variants = variants;
  }

  /** Finds an op. For an unknown name, the exception suggests the nearest one. */
  public static Op named(String name) {
    Op op = FOUND.get(name);
    if (op != null) {
      return op;
    }
    Frame frame = Frame.open(Frame.sizeOf(name));
    CApi.check(CApi.LIB.tn_op_find(frame.put(name), frame.address));
    return withId(frame.bytes.getInt(0));
  }

  /** Every op, in order of name. */
  public static List<Op> all() {
    Frame frame = Frame.open();
    CApi.check(CApi.LIB.tn_op_count(frame.address));
    int count = frame.bytes.getInt(0);
    List<Op> ops = new ArrayList<>();
    for (int index = 0; index < count; index++) {
      frame = Frame.open();
      CApi.check(CApi.LIB.tn_op_at(index, frame.address));
      ops.add(withId(frame.bytes.getInt(0)));
    }
    return List.copyOf(ops);
  }

  private static Op withId(int id) {
    Description description = new Description(id);
    Op[] variants = new Op[FLAG_COMBINATIONS];
    for (int flags = 0; flags < variants.length; flags++) {
      variants[flags] = new Op(description, flags, variants);
    }
    return FOUND.computeIfAbsent(description.name, name -> variants[CApi.RECORD]);
  }

  /** The name, such as "sum". */
  public String name() {
    return description.name;
  }

  /** The signature: "sum(x: array, axes: ints = none, keepdims: bool = false) -&gt; array". */
  public String schema() {
    return description.schema;
  }

  /** What the op computes, in a sentence or two. */
  public String summary() {
    return description.summary;
  }

  /** The parameters, in the order in which arguments are passed. */
  public List<Parameter> parameters() {
    return description.parameters;
  }

  /** Whether gradients flow through the op. */
  public boolean isDifferentiable() {
    return description.differentiable;
  }

  /** This op, never recorded: its results are constants to a backward pass. */
  public Op unrecorded() {
    return variants[flags & ~CApi.RECORD];
  }

  /**
   * This op, storing its result in its first array argument. Recorded, that extends the array's
   * history. Unrecorded, it drops the history, and a weight keeps its gradient.
   */
  public Op inPlace() {
    return variants[flags | CApi.IN_PLACE];
  }

  /**
   * Runs an op that has one result. The caller owns the result, except that an in-place op returns
   * the argument it wrote to.
   *
   * @param arguments by position; trailing ones with defaults may be left out. Each is an {@link
   *     NDArray}, a {@code List} of them, a {@link Number}, {@link Boolean} or {@link String}, a
   *     {@code long[]}, {@code int[]}, {@code double[]} or {@code float[]}, a {@link DType}, {@link
   *     Device} or {@link Generator}, or null for the default.
   */
  public NDArray invoke(Object... arguments) {
    if (description.results != 1) {
      throw new InvalidArgumentException(
          name() + ": invoke() is for ops with one result; use invokeAll() for " + schema());
    }
    Garbage.keepUp();
    Frame frame = Frame.open(Arguments.sizeOf(arguments));
    CApi.check(call(frame, arguments, frame.address, 1));
    return (flags & CApi.IN_PLACE) == 0 ? NDArray.described(frame, 0) : firstArray(arguments);
  }

  /** Like {@link #invoke}, for an op with any number of results, even none. */
  public List<NDArray> invokeAll(Object... arguments) {
    if (description.results == 1) {
      return List.of(invoke(arguments));
    }
    Garbage.keepUp();
    int capacity = description.results == CApi.VARIADIC ? GUESSED_RESULTS : description.results;
    while (true) {
      Frame frame = Frame.open(Arguments.sizeOf(arguments) + (long) capacity * CApi.INFO_BYTES);
      int results = frame.reserve(capacity * CApi.INFO_BYTES);
      int status = call(frame, arguments, frame.address + results, capacity);
      int count = frame.bytes.getInt(INVOCATION + CApi.CALL_RESULT_COUNT);
      if (count <= capacity) {
        CApi.check(status);
        NDArray[] arrays = new NDArray[count];
        for (int i = 0; i < count; i++) {
          arrays[i] = NDArray.described(frame, results + i * CApi.INFO_BYTES);
        }
        return List.of(arrays);
      }
      capacity = count;
    }
  }

  private int call(Frame frame, Object[] arguments, long results, int capacity) {
    try {
      frame
          .bytes
          .putLong(INVOCATION + CApi.CALL_ARGS, Arguments.encode(frame, name(), arguments))
          .putInt(INVOCATION, description.id)
          .putInt(INVOCATION + CApi.CALL_FLAGS, Scope.allowed(flags) | MixedPrecision.flag())
          .putLong(INVOCATION + CApi.CALL_RESULTS, results)
          .putInt(INVOCATION + CApi.CALL_ARG_COUNT, arguments.length)
          .putInt(INVOCATION + CApi.CALL_CAPACITY, capacity)
          .putInt(INVOCATION + CApi.CALL_RESERVED, 0);
      return Garbage.retrying(() -> CApi.LIB.tn_invoke_described(frame.address + INVOCATION));
    } finally {
      // Only numbers cross over, so the Cleaner could otherwise free an argument under the call.
      Reference.reachabilityFence(arguments);
    }
  }

  private static NDArray firstArray(Object[] arguments) {
    for (Object argument : arguments) {
      if (argument instanceof NDArray) {
        return (NDArray) argument;
      }
    }
    throw new InternalException("an in-place op succeeded with no array to write to");
  }

  @Override
  public String toString() {
    return schema();
  }

  /** What a parameter takes. */
  public enum Kind {
    // In the order of tn_kind.
    /** Nothing, or a kind that is newer than this jar. */
    NONE,
    /** An {@link NDArray}. */
    ARRAY,
    /** An integer. */
    INT,
    /** Any number. */
    FLOAT,
    /** A boolean. */
    BOOL,
    /** A {@code long[]}, an {@code int[]} or one integer. */
    INTS,
    /** A {@code double[]} or a {@code float[]}. */
    FLOATS,
    /** A list of {@link NDArray}s. */
    ARRAYS,
    /** A string. */
    STRING,
    /** A {@link DType}. */
    DTYPE,
    /** A {@link Device}. */
    DEVICE,
    /** A {@link Generator}. */
    GENERATOR,
    /** A number or a boolean. */
    SCALAR,
    /** An {@link NDArray}, a number or a boolean. */
    OPERAND
  }

  /** One parameter of an op. */
  public static final class Parameter {
    private final String name;
    private final Kind kind;
    private final boolean required;
    private final boolean written;

    private Parameter(int op, int index) {
      Frame frame = Frame.open();
      CApi.check(CApi.LIB.tn_op_describe_param(op, index, frame.address));
      name = frame.stringAt(0);
      int code = frame.bytes.getInt(CApi.PARAM_KIND);
      kind = code < Kind.values().length ? Kind.values()[code] : Kind.NONE;
      required = frame.stringAt(CApi.PARAM_DEFAULT) == null;
      written = (frame.bytes.getInt(CApi.PARAM_FLAGS) & CApi.PARAM_WRITTEN) != 0;
    }

    /** The name in the schema. */
    public String name() {
      return name;
    }

    /** What it takes. */
    public Kind kind() {
      return kind;
    }

    /** Whether it has no default. */
    public boolean isRequired() {
      return required;
    }

    /** Whether the op writes to this array, as an optimiser does to a weight. */
    public boolean isWritten() {
      return written;
    }

    @Override
    public String toString() {
      return name;
    }
  }

  private static final class Description {
    final int id;
    final String name;
    final String schema;
    final String summary;
    final int results;
    final boolean differentiable;
    final List<Parameter> parameters;

    Description(int id) {
      this.id = id;
      Frame frame = Frame.open();
      CApi.check(CApi.LIB.tn_op_describe(id, frame.address));
      name = frame.stringAt(0);
      schema = frame.stringAt(CApi.OP_SCHEMA);
      summary = frame.stringAt(CApi.OP_SUMMARY);
      results = frame.bytes.getInt(CApi.OP_RESULTS);
      differentiable = (frame.bytes.getInt(CApi.OP_FLAGS) & CApi.OP_DIFFERENTIABLE) != 0;
      Parameter[] found = new Parameter[frame.bytes.getInt(CApi.OP_PARAMS)];
      for (int index = 0; index < found.length; index++) {
        found[index] = new Parameter(id, index);
      }
      parameters = List.of(found);
    }
  }
}
