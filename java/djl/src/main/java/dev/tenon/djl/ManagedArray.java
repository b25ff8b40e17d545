package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import dev.tenon.DType;
import dev.tenon.Round;
import dev.tenon.Scope;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;

/** The half of {@link TenonNDArray} that is not ops: identity, ownership, data and gradients. */
abstract class ManagedArray implements NDArray {
  private static final AtomicLong LATEST_UID = new AtomicLong();

  private final String uid = "tenon-" + LATEST_UID.incrementAndGet();
  private dev.tenon.NDArray value;
  private NDManager manager;
  private String name;

  /** Made on demand, as most arrays are never asked, and DJL's Shape is slow to make. */
  private Shape shape;

  /** For a gradient: the array that it belongs to, and the round in which it was last used. */
  private ManagedArray gradientOf;

  private Round gradientRound;

  /** Set on a parameter that is trained through a copy, and on that copy. */
  private volatile Mirror mirror;

  /** Whether it is a recorded copy of an array that collects a gradient. */
  private boolean copiesVariable;

  /** Where the array was closed, if that was being noted. */
  private volatile Throwable closing;

  ManagedArray(NDManager manager, dev.tenon.NDArray value) {
    this.manager = manager;
    this.value = value.keep();
  }

  /** Hands a new array to its manager, or frees it if the manager is closed or capped. */
  final void register() {
    try {
      manager.attachInternal(uid, this);
    } catch (RuntimeException e) {
      value.close();
      throw e;
    }
    tellManager();
    NDScope.register(this);
  }

  private void tellManager() {
    if (manager instanceof TenonNDManager) {
      ((TenonNDManager) manager).noteAttached(this);
    }
  }

  final long bytes() {
    return value.size() * value.dtype().bytes();
  }

  /** The Tenon array, for use in an op. */
  final dev.tenon.NDArray value() {
    if (value.isClosed()) {
      throw usedAfterClose();
    }
    Mirror link = mirror;
    if (link != null) {
      link.noteUse(this);
    }
    if (gradientOf != null && gradientRound != Gradients.round()) {
      catchUpWithRound();
    }
    return value;
  }

  /** The Tenon array, even if it is closed or out of date. */
  final dev.tenon.NDArray valueAsItIs() {
    return value;
  }

  final void setMirror(Mirror mirror) {
    this.mirror = mirror;
  }

  /** Names a copy after this array. */
  final NDArray copied(ManagedArray copy) {
    copy.name = name;
    copy.copiesVariable = Gradients.isRecording() && hasGradient();
    Mirror link = mirror;
    if (link != null) {
      link.noteCopy(this, copy);
    }
    return copy;
  }

  private IllegalStateException usedAfterClose() {
    Throwable trace = closing;
    return new IllegalStateException(
        describe() + " was used after it, or its manager, was closed" + Closing.place(trace),
        trace);
  }

  /**
   * A gradient that a program holds on to starts from zero in each collector, as a new one does.
   */
  private void catchUpWithRound() {
    gradientRound = Gradients.round();
    if (!gradientOf.isReleased() && gradientOf.hasGradient()) {
      Errors.run(() -> gradientOf.value.grad(gradientRound).close());
    }
  }

  final String describe() {
    String named = name == null || name.isEmpty() ? "" : "\"" + name + "\" ";
    return "the array " + named + getShape() + " " + getDevice() + " " + getDataType();
  }

  // ---- Identity

  @Override
  public String getName() {
    return name;
  }

  @Override
  public void setName(String name) {
    this.name = name;
  }

  @Override
  public String getUid() {
    return uid;
  }

  @Override
  public DataType getDataType() {
    return Types.toDjl(value.dtype());
  }

  @Override
  public Device getDevice() {
    return Types.toDjl(value.device());
  }

  @Override
  public Shape getShape() {
    Shape known = shape;
    if (known == null) {
      known = new Shape(value.shape());
      shape = known;
    }
    return known;
  }

  @Override
  public long size() {
    return value.size();
  }

  @Override
  public SparseFormat getSparseFormat() {
    return SparseFormat.DENSE;
  }

  @Override
  public boolean contentEquals(Number number) {
    // To DJL, true is not the number 1.
    return value.dtype() != DType.BOOL && allEqual(number);
  }

  @Override
  public boolean contentEquals(NDArray other) {
    return other != null
        && shapeEquals(other)
        && getDataType() == other.getDataType()
        && Scope.call(() -> allEqual(Ops.op("to_device", other, getDevice())));
  }

  private boolean allEqual(Object other) {
    return Scope.call(() -> Errors.get(Ops.op("all", Ops.op("equal", this, other))::item) != 0);
  }

  @Override
  public boolean equals(Object other) {
    return other == this || (other instanceof ManagedArray && contentEquals((NDArray) other));
  }

  /** Equal arrays must hash alike, and their content can change. */
  @Override
  public int hashCode() {
    return 0;
  }

  @Override
  public String toString() {
    return ArrayText.of(this);
  }

  // ---- Ownership

  @Override
  public NDManager getManager() {
    return manager;
  }

  @Override
  public void attach(NDManager owner) {
    if (owner != manager) {
      owner.attachInternal(uid, this);
      leaveFor(owner);
    }
  }

  @Override
  public void returnResource(NDManager owner) {
    if (owner != manager) {
      owner.attachUncappedInternal(uid, this);
      leaveFor(owner);
    }
  }

  @Override
  public void tempAttach(NDManager borrower) {
    if (borrower != manager) {
      borrower.tempAttachInternal(manager, uid, this);
      leaveFor(borrower);
    }
  }

  @Override
  public void detach() {
    leaveFor(TenonNDManager.system());
  }

  private void leaveFor(NDManager next) {
    manager.detachInternal(uid);
    manager = next;
    tellManager();
  }

  @Override
  public void intern(NDArray replacement) {
    if (replacement == this) {
      return;
    }
    if (ForeignArrays.isForeign(replacement)) {
      intern(TenonNDArray.own(manager, ForeignArrays.read(replacement, value.device())));
      replacement.close();
      return;
    }
    dev.tenon.NDArray old = value();
    value = Ops.value(replacement);
    shape = null;
    gradientOf = null;
    ManagedArray donor = (ManagedArray) replacement;
    donor.value = old;
    donor.close();
    Mirror link = mirror;
    if (link != null) {
      link.noteReplacement(this);
    }
  }

  @Override
  public boolean isReleased() {
    return value.isClosed();
  }

  @Override
  public void close() {
    Throwable trace = Closing.trace();
    if (trace != null && closing == null) {
      closing = trace;
    }
    value.close();
    manager.detachInternal(uid);
  }

  // ---- Data

  @Override
  public ByteBuffer toByteBuffer(boolean tryDirect) {
    return Buffers.read(value());
  }

  /** DJL's trainer reads every loss and gradient as a float, so FLOAT64 is rounded too. */
  @Override
  public float[] toFloatArray() {
    return value.dtype().isFloating()
        ? Errors.get(value()::toFloatArray)
        : NDArray.super.toFloatArray();
  }

  /** DJL's {@code toArray} reads UINT64 through this method, whose default refuses it. */
  @Override
  public long[] toLongArray() {
    if (value.dtype() != DType.UINT64) {
      return NDArray.super.toLongArray();
    }
    long[] bits = new long[Math.toIntExact(size())];
    toByteBuffer().asLongBuffer().get(bits);
    return bits;
  }

  @Override
  public String[] toStringArray(Charset charset) {
    throw new IllegalStateException("toStringArray: " + describe() + " holds no strings");
  }

  @Override
  public Number[] toArray() {
    if (value.dtype() != DType.BFLOAT16) {
      return NDArray.super.toArray();
    }
    return Arrays.stream(Errors.get(value()::toDoubleArray))
        .mapToObj(x -> (float) x)
        .toArray(Number[]::new);
  }

  // Losses and evaluators read these at every step, so a lone element is read without indexing.
  @Override
  public float getFloat(long... indices) {
    return indices.length == 0 && size() == 1 ? toFloatArray()[0] : NDArray.super.getFloat(indices);
  }

  @Override
  public long getLong(long... indices) {
    return indices.length == 0 && size() == 1 ? toLongArray()[0] : NDArray.super.getLong(indices);
  }

  @Override
  public void set(Buffer data) {
    Errors.run(() -> value().write(Buffers.elements(data, value.dtype(), size())));
  }

  @Override
  public void copyTo(NDArray target) {
    if (target instanceof ManagedArray) {
      dev.tenon.NDArray destination = Ops.value(target);
      Errors.run(() -> Scope.run(() -> destination.assign(value().reshape(destination.shape()))));
    } else {
      Scope.run(() -> ForeignArrays.write(target, Ops.op("reshape", this, target.getShape())));
    }
  }

  // ---- Gradients

  @Override
  public void setRequiresGradient(boolean required) {
    // DJL copies a parameter to each device and marks the copies, which must then stand alone.
    if (required && !copiesVariable) {
      Errors.run(value()::retainGrad);
    } else {
      Errors.run(() -> value().setRequiresGrad(required));
    }
  }

  @Override
  public boolean hasGradient() {
    return Errors.get(value()::requiresGrad);
  }

  @Override
  public NDArray getGradient() {
    Round round = Gradients.round();
    ManagedArray gradient = TenonNDArray.own(manager, Errors.get(() -> value().grad(round)));
    gradient.gradientRound = round;
    gradient.gradientOf = this;
    CheckedGradients.note(gradient);
    return gradient;
  }
}
