package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import dev.tenon.Scope;
import dev.tenon.djl.workarounds.Callers;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;

/** DJL's array: each method here is one op, or a composition of a few. */
final class TenonNDArray extends ManagedArray {
  private TenonNDArray(NDManager manager, dev.tenon.NDArray value) {
    super(manager, value);
  }

  /** Wraps a Tenon array, which {@code manager} owns from then on. */
  static TenonNDArray own(NDManager manager, dev.tenon.NDArray value) {
    TenonNDArray array = new TenonNDArray(manager, value);
    array.register();
    return array;
  }

  static NDList ownAll(NDManager manager, List<dev.tenon.NDArray> values) {
    NDList arrays = new NDList(values.size());
    try {
      values.forEach(value -> arrays.add(own(manager, value)));
    } catch (RuntimeException e) {
      values.forEach(dev.tenon.NDArray::close);
      throw e;
    }
    return arrays;
  }

  /** Runs an op, and gives the result to this array's manager. */
  TenonNDArray op(String name, Object... arguments) {
    return own(getManager(), Ops.op(name, arguments));
  }

  NDList opAll(String name, Object... arguments) {
    return ownAll(getManager(), Ops.opAll(name, arguments));
  }

  /** Runs an op whose first array argument is this array, and stores the result here. */
  NDArray inPlace(String name, Object... arguments) {
    Ops.inPlace(name, arguments);
    return this;
  }

  /** Runs several ops on this array, and keeps only the last result, which must be a new array. */
  NDArray compose(UnaryOperator<dev.tenon.NDArray> function) {
    return own(getManager(), Scope.call(() -> function.apply(value())));
  }

  @Override
  public NDArrayEx getNDArrayInternal() {
    return new TenonNDArrayEx(this);
  }

  // ---- Copies

  @Override
  public NDArray duplicate() {
    return copied(op("copy", this));
  }

  @Override
  public NDArray toDevice(Device device, boolean copy) {
    return !copy && device.equals(getDevice()) ? this : copied(op("to_device", this, device));
  }

  @Override
  public NDArray toType(DataType dataType, boolean copy) {
    return !copy && dataType == getDataType() ? this : op("astype", this, dataType);
  }

  @Override
  public NDArray stopGradient() {
    return op("stop_gradient", this);
  }

  @Override
  public NDArray toDense() {
    return duplicate();
  }

  /** DJL's Adagrad asks for a sparse gradient, and a dense one serves it as well. */
  @Override
  public NDArray toSparse(SparseFormat format) {
    if (format == SparseFormat.DENSE) {
      return duplicate();
    }
    if (Gradients.isUpdating() || Callers.isAdagrad()) {
      return this;
    }
    throw Errors.unsupported("sparse arrays (NDArray.toSparse)");
  }

  @Override
  public NDArray like() {
    return op("zeros", getShape(), getDataType(), getDevice());
  }

  @Override
  public NDArray zerosLike() {
    return op("zeros", getShape(), getDataType(), getDevice());
  }

  @Override
  public NDArray onesLike() {
    return op("ones", getShape(), getDataType(), getDevice());
  }

  // ---- Arithmetic and comparisons

  @Override
  public NDArray add(Number n) {
    return op("add", this, n);
  }

  @Override
  public NDArray add(NDArray other) {
    return op("add", this, other);
  }

  @Override
  public NDArray addi(Number n) {
    return inPlace("add", this, n);
  }

  @Override
  public NDArray addi(NDArray other) {
    return inPlace("add", this, other);
  }

  @Override
  public NDArray sub(Number n) {
    return op("subtract", this, n);
  }

  @Override
  public NDArray sub(NDArray other) {
    return op("subtract", this, other);
  }

  @Override
  public NDArray subi(Number n) {
    return inPlace("subtract", this, n);
  }

  @Override
  public NDArray subi(NDArray other) {
    return inPlace("subtract", this, other);
  }

  @Override
  public NDArray mul(Number n) {
    return op("multiply", this, n);
  }

  @Override
  public NDArray mul(NDArray other) {
    return op("multiply", this, other);
  }

  @Override
  public NDArray muli(Number n) {
    return inPlace("multiply", this, n);
  }

  @Override
  public NDArray muli(NDArray other) {
    return inPlace("multiply", this, other);
  }

  @Override
  public NDArray div(Number n) {
    return op("divide", this, n);
  }

  @Override
  public NDArray div(NDArray other) {
    return op("divide", this, other);
  }

  @Override
  public NDArray divi(Number n) {
    return inPlace("divide", this, n);
  }

  @Override
  public NDArray divi(NDArray other) {
    return inPlace("divide", this, other);
  }

  @Override
  public NDArray mod(Number n) {
    return op("remainder", this, n);
  }

  @Override
  public NDArray mod(NDArray other) {
    return op("remainder", this, other);
  }

  @Override
  public NDArray modi(Number n) {
    return inPlace("remainder", this, n);
  }

  @Override
  public NDArray modi(NDArray other) {
    return inPlace("remainder", this, other);
  }

  @Override
  public NDArray pow(Number n) {
    return op("power", this, n);
  }

  @Override
  public NDArray pow(NDArray other) {
    return op("power", this, other);
  }

  @Override
  public NDArray powi(Number n) {
    return inPlace("power", this, n);
  }

  @Override
  public NDArray powi(NDArray other) {
    return inPlace("power", this, other);
  }

  @Override
  public NDArray maximum(Number n) {
    return op("maximum", this, n);
  }

  @Override
  public NDArray maximum(NDArray other) {
    return op("maximum", this, other);
  }

  @Override
  public NDArray minimum(Number n) {
    return op("minimum", this, n);
  }

  @Override
  public NDArray minimum(NDArray other) {
    return op("minimum", this, other);
  }

  @Override
  public NDArray eq(Number n) {
    return op("equal", this, n);
  }

  @Override
  public NDArray eq(NDArray other) {
    return op("equal", this, other);
  }

  @Override
  public NDArray neq(Number n) {
    return op("not_equal", this, n);
  }

  @Override
  public NDArray neq(NDArray other) {
    return op("not_equal", this, other);
  }

  @Override
  public NDArray gt(Number n) {
    return op("greater", this, n);
  }

  @Override
  public NDArray gt(NDArray other) {
    return op("greater", this, other);
  }

  @Override
  public NDArray gte(Number n) {
    return op("greater_equal", this, n);
  }

  @Override
  public NDArray gte(NDArray other) {
    return op("greater_equal", this, other);
  }

  @Override
  public NDArray lt(Number n) {
    return op("less", this, n);
  }

  @Override
  public NDArray lt(NDArray other) {
    return op("less", this, other);
  }

  @Override
  public NDArray lte(Number n) {
    return op("less_equal", this, n);
  }

  @Override
  public NDArray lte(NDArray other) {
    return op("less_equal", this, other);
  }

  @Override
  public NDArray logicalAnd(NDArray other) {
    return op("logical_and", this, other);
  }

  @Override
  public NDArray logicalOr(NDArray other) {
    return op("logical_or", this, other);
  }

  @Override
  public NDArray logicalXor(NDArray other) {
    return op("logical_xor", this, other);
  }

  @Override
  public NDArray xlogy(NDArray other) {
    return op("xlogy", this, other);
  }

  @Override
  public NDArray atan2(NDArray other) {
    return op("atan2", this, other);
  }

  @Override
  public NDArray clip(Number low, Number high) {
    return op("clip", this, low, high);
  }

  // ---- Functions of one element

  @Override
  public NDArray logicalNot() {
    return op("logical_not", this);
  }

  @Override
  public NDArray isNaN() {
    return op("isnan", this);
  }

  @Override
  public NDArray isInfinite() {
    return op("isinf", this);
  }

  @Override
  public NDArray neg() {
    return op("negative", this);
  }

  @Override
  public NDArray sign() {
    return op("sign", this);
  }

  @Override
  public NDArray abs() {
    return op("abs", this);
  }

  @Override
  public NDArray square() {
    return op("square", this);
  }

  @Override
  public NDArray sqrt() {
    return op("sqrt", this);
  }

  @Override
  public NDArray floor() {
    return op("floor", this);
  }

  @Override
  public NDArray ceil() {
    return op("ceil", this);
  }

  @Override
  public NDArray round() {
    return op("round", this);
  }

  @Override
  public NDArray trunc() {
    return op("trunc", this);
  }

  @Override
  public NDArray exp() {
    return op("exp", this);
  }

  @Override
  public NDArray log() {
    return op("log", this);
  }

  @Override
  public NDArray sin() {
    return op("sin", this);
  }

  @Override
  public NDArray cos() {
    return op("cos", this);
  }

  @Override
  public NDArray tanh() {
    return op("tanh", this);
  }

  @Override
  public NDArray erf() {
    return op("erf", this);
  }

  @Override
  public NDArray negi() {
    return inPlace("negative", this);
  }

  @Override
  public NDArray signi() {
    return inPlace("sign", this);
  }

  @Override
  public NDArray cbrt() {
    return op("cbrt", this);
  }

  @Override
  public NDArray tan() {
    return op("tan", this);
  }

  @Override
  public NDArray sinh() {
    return op("sinh", this);
  }

  @Override
  public NDArray cosh() {
    return op("cosh", this);
  }

  @Override
  public NDArray acosh() {
    return op("acosh", this);
  }

  @Override
  public NDArray atanh() {
    return op("atanh", this);
  }

  @Override
  public NDArray log2() {
    return op("log2", this);
  }

  @Override
  public NDArray log10() {
    return op("log10", this);
  }

  @Override
  public NDArray asin() {
    return op("asin", this);
  }

  @Override
  public NDArray acos() {
    return op("acos", this);
  }

  @Override
  public NDArray atan() {
    return op("atan", this);
  }

  @Override
  public NDArray asinh() {
    return op("asinh", this);
  }

  @Override
  public NDArray gammaln() {
    return op("gammaln", this);
  }

  @Override
  public NDArray erfinv() {
    return op("erfinv", this);
  }

  @Override
  public NDArray toDegrees() {
    return mul(180 / Math.PI);
  }

  @Override
  public NDArray toRadians() {
    return mul(Math.PI / 180);
  }

  // ---- Reductions

  @Override
  public NDArray max() {
    return op("max", this);
  }

  @Override
  public NDArray max(int[] axes, boolean keepDims) {
    return op("max", this, axesUnlessScalar(axes), keepDims);
  }

  @Override
  public NDArray min() {
    return op("min", this);
  }

  @Override
  public NDArray min(int[] axes, boolean keepDims) {
    return op("min", this, axesUnlessScalar(axes), keepDims);
  }

  @Override
  public NDArray sum() {
    return op("sum", this);
  }

  @Override
  public NDArray sum(int[] axes, boolean keepDims) {
    return op("sum", this, axesUnlessScalar(axes), keepDims);
  }

  @Override
  public NDArray prod() {
    return op("prod", this);
  }

  @Override
  public NDArray prod(int[] axes, boolean keepDims) {
    return op("prod", this, axesUnlessScalar(axes), keepDims);
  }

  @Override
  public NDArray mean() {
    return op("mean", this);
  }

  @Override
  public NDArray mean(int[] axes, boolean keepDims) {
    return op("mean", this, axesUnlessScalar(axes), keepDims);
  }

  @Override
  public NDArray argMax() {
    return op("argmax", this);
  }

  @Override
  public NDArray argMax(int axis) {
    return op("argmax", this, axisUnlessScalar(axis));
  }

  @Override
  public NDArray argMin() {
    return op("argmin", this);
  }

  @Override
  public NDArray argMin(int axis) {
    return op("argmin", this, axisUnlessScalar(axis));
  }

  /** DJL lets a scalar be addressed as if it had one axis. */
  private Integer axisUnlessScalar(int axis) {
    return value().rank() == 0 && (axis == 0 || axis == -1) ? null : axis;
  }

  private int[] axesUnlessScalar(int[] axes) {
    return axes != null && axes.length == 1 && axisUnlessScalar(axes[0]) == null ? null : axes;
  }

  @Override
  public NDArray all() {
    return op("all", this);
  }

  @Override
  public NDArray any() {
    return op("any", this);
  }

  @Override
  public NDArray none() {
    return compose(x -> Ops.op("logical_not", Ops.op("any", x)));
  }

  @Override
  public NDArray countNonzero() {
    return compose(x -> Ops.op("sum", Ops.op("not_equal", x, 0)));
  }

  @Override
  public NDArray countNonzero(int axis) {
    return compose(x -> Ops.op("sum", Ops.op("not_equal", x, 0), axisUnlessScalar(axis)));
  }

  @Override
  public NDArray norm(boolean keepDims) {
    return norm(2, null, keepDims);
  }

  @Override
  public NDArray norm(int order, int[] axes, boolean keepDims) {
    int[] chosen = axes == null || axes.length == 0 ? null : axesUnlessScalar(axes);
    return op("vector_norm", this, order, chosen, keepDims);
  }

  @Override
  public NDArray normalize(double exponent, long axis, double epsilon) {
    return alongAxis("normalize", exponent, axis, epsilon);
  }

  @Override
  public NDArray trace(int offset, int axis1, int axis2) {
    return op("trace", this, offset, axis1, axis2);
  }

  @Override
  public NDArray diff(int order, int axis) {
    return op("diff", this, order, axis);
  }

  @Override
  public NDArray softmax(int axis) {
    return alongAxis("softmax", axis);
  }

  @Override
  public NDArray logSoftmax(int axis) {
    return alongAxis("log_softmax", axis);
  }

  private NDArray alongAxis(String name, Object... settings) {
    return alongAxisAll(name, settings).head();
  }

  private NDList alongAxisAll(String name, Object... settings) {
    return ownAll(getManager(), Shapes.alongAxis(name, value(), settings));
  }

  // ---- Scans and ordering

  @Override
  public NDArray cumSum() {
    return op("cumsum", this);
  }

  @Override
  public NDArray cumSum(int axis) {
    return op("cumsum", this, axisUnlessScalar(axis));
  }

  @Override
  public NDArray cumProd(int axis) {
    return cumProd(axis, null);
  }

  @Override
  public NDArray cumProd(int axis, DataType dataType) {
    return op("cumprod", this, axisUnlessScalar(axis), dataType);
  }

  @Override
  public NDArray sort() {
    return sort(-1);
  }

  /** DJL specifies this class of exception for a scalar. */
  @Override
  public NDArray sort(int axis) {
    if (isScalar()) {
      throw new EngineException("sort: a scalar has no axis " + axis);
    }
    return op("sort", this, axis);
  }

  @Override
  public NDArray argSort(int axis, boolean ascending) {
    return alongAxis("argsort", axis, !ascending);
  }

  @Override
  public NDList topK(int k, int axis, boolean largest, boolean sorted) {
    return alongAxisAll("top_k", k, axis, largest);
  }

  @Override
  public NDList unique(Integer axis, boolean sorted, boolean inverse, boolean counts) {
    return ownAll(getManager(), Scope.call(() -> Selection.unique(value(), axis, inverse, counts)));
  }

  @Override
  public NDArray median() {
    return op("median", this);
  }

  @Override
  public NDArray median(int[] axes) {
    return op("median", this, axesUnlessScalar(axes));
  }

  @Override
  public NDArray percentile(Number percent) {
    return op("percentile", this, percent);
  }

  @Override
  public NDArray percentile(Number percent, int[] axes) {
    return op("percentile", this, percent, axesUnlessScalar(axes));
  }

  // ---- Complex numbers and Fourier transforms

  @Override
  public NDArray complex() {
    return op("view_as_complex", this);
  }

  /** To DJL this is both parts, along a new last axis. */
  @Override
  public NDArray real() {
    return op("view_as_real", this);
  }

  @Override
  public NDArray conj() {
    return op("conj", this);
  }

  @Override
  public NDArray fft(long length, long axis) {
    return op("fft", this, length, axis);
  }

  @Override
  public NDArray ifft(long length, long axis) {
    return op("ifft", this, length, axis);
  }

  @Override
  public NDArray rfft(long length, long axis) {
    return op("rfft", this, length, axis);
  }

  @Override
  public NDArray irfft(long length, long axis) {
    return op("irfft", this, length, axis);
  }

  @Override
  public NDArray fft2(long[] sizes, long[] axes) {
    return transform("fft", sizes, axes);
  }

  @Override
  public NDArray ifft2(long[] sizes, long[] axes) {
    return transform("ifft", sizes, axes);
  }

  /** As on DJL's PyTorch engine, the two axes may be just one. */
  private NDArray transform(String name, long[] sizes, long[] axes) {
    if (sizes == null || axes == null) {
      return op(name + "2", this, sizes, axes);
    }
    long[] lengths = Shapes.lengthsAlong(name + "2", value(), sizes, axes);
    return lengths.length == 1
        ? op(name, this, lengths[0], axes[0])
        : op(name + "2", this, lengths, axes);
  }

  @Override
  public NDArray stft(
      long length, long hop, boolean center, NDArray window, boolean normalize, boolean complex) {
    return compose(
        x -> {
          dev.tenon.NDArray spectra = Ops.op("stft", x, length, hop, window, center, normalize);
          return complex ? spectra : Ops.op("view_as_real", spectra);
        });
  }

  // ---- Products

  @Override
  public NDArray dot(NDArray other) {
    return op("dot", this, other);
  }

  @Override
  public NDArray matMul(NDArray other) {
    return op("matmul", this, other);
  }

  @Override
  public NDArray batchMatMul(NDArray other) {
    return matMul(other);
  }

  @Override
  public NDArray batchDot(NDArray other) {
    return matMul(other);
  }

  @Override
  public NDArray inverse() {
    return op("inv", this);
  }

  // ---- Shapes

  @Override
  public NDArray reshape(long... sizes) {
    return op("reshape", this, sizes);
  }

  @Override
  public NDArray reshape(Shape shape) {
    return op("reshape", this, shape);
  }

  @Override
  public NDArray flatten() {
    return reshape(size());
  }

  @Override
  public NDArray flatten(int firstAxis, int lastAxis) {
    return compose(x -> Shapes.flatten(x, firstAxis, lastAxis));
  }

  @Override
  public NDArray expandDims(int axis) {
    return op("expand_dims", this, axis);
  }

  @Override
  public NDArray squeeze(int[] axes) {
    return op("squeeze", this, Shapes.squeezable(value(), axesUnlessScalar(axes)));
  }

  @Override
  public NDArray transpose() {
    return op("transpose", this);
  }

  @Override
  public NDArray transpose(int... axes) {
    return op("transpose", this, axes);
  }

  /** DJL's default takes no negative axes, though its PyTorch engine does. */
  @Override
  public NDArray swapAxes(int axis1, int axis2) {
    if (axisUnlessScalar(axis1) == null && axisUnlessScalar(axis2) == null) {
      return transpose();
    }
    return super.swapAxes(
        Shapes.axis("swapAxes", value(), axis1), Shapes.axis("swapAxes", value(), axis2));
  }

  @Override
  public NDArray broadcast(Shape shape) {
    return op("broadcast_to", this, Shapes.withKeptSizes(value(), shape));
  }

  @Override
  public NDArray flip(int... axes) {
    return op("flip", this, axesUnlessScalar(axes));
  }

  @Override
  public NDList split(long parts, int axis) {
    if (parts <= 0) {
      throw Errors.badArgument("split: the number of parts must be positive, not %d", parts);
    }
    return super.split(parts, Shapes.axis("split", value(), axis));
  }

  /** DJL lists the start of the first part too, so a leading 0 makes no empty part. */
  @Override
  public NDList split(long[] indices, int axis) {
    if (indices.length == 0) {
      return opAll("copy", this);
    }
    int first = indices[0] == 0 ? 1 : 0;
    return opAll("split", this, Arrays.copyOfRange(indices, first, indices.length), axis);
  }

  @Override
  public NDArray rotate90(int times, int[] axes) {
    return op("rot90", this, times, axes);
  }

  @Override
  public NDArray pad(Shape widths, double fill) {
    return compose(x -> Shapes.pad(x, widths.getShape(), fill));
  }

  /** Has no {@code @Override}, as the oldest DJL that Tenon supports lacks this method. */
  public NDArray roll(long[] shifts, int[] axes) {
    return op("roll", this, shifts, axes == null || axes.length == 0 ? null : axes);
  }

  @Override
  public NDArray tile(long count) {
    return tile(Shapes.countsForAll(value(), count));
  }

  @Override
  public NDArray tile(int axis, long count) {
    return tile(Shapes.countsForAxis("tile", value(), axis, count));
  }

  @Override
  public NDArray tile(Shape wanted) {
    return tile(Shapes.countsToReach("tile", value(), wanted));
  }

  @Override
  public NDArray tile(long[] counts) {
    return op("tile", this, counts);
  }

  @Override
  public NDArray repeat(long count) {
    return repeat(Shapes.countsForAll(value(), count));
  }

  @Override
  public NDArray repeat(int axis, long count) {
    return op("repeat", this, count, axis);
  }

  @Override
  public NDArray repeat(Shape wanted) {
    return repeat(Shapes.countsToReach("repeat", value(), wanted));
  }

  @Override
  public NDArray repeat(long[] counts) {
    return compose(x -> Shapes.repeat(x, counts));
  }

  @Override
  public NDArray diagonal() {
    return diagonal(0);
  }

  @Override
  public NDArray diagonal(int offset) {
    return diagonal(offset, 0, 1);
  }

  @Override
  public NDArray diagonal(int offset, int axis1, int axis2) {
    return op("diagonal", this, offset, axis1, axis2);
  }

  // ---- Selection

  @Override
  public NDArray take(NDManager manager, NDArray index) {
    return own(
        manager, Scope.call(() -> Ops.op("take", this, Selection.positions(index, value()))));
  }

  @Override
  public NDArray put(NDArray index, NDArray values) {
    return compose(x -> Ops.op("put", x, Selection.positions(index, x), values));
  }

  @Override
  public NDArray gather(NDArray index, int axis) {
    return compose(x -> Selection.gather(x, Selection.positions(index, x), axis));
  }

  @Override
  public NDArray gatherNd(NDArray index) {
    return compose(x -> Ops.op("gather_nd", x, Selection.positions(index, x)));
  }

  @Override
  public NDArray scatter(NDArray index, NDArray values, int axis) {
    return compose(x -> Ops.op("scatter", x, Selection.positions(index, x), values, axis));
  }

  @Override
  public NDArray booleanMask(NDArray mask, int axis) {
    return compose(x -> Selection.masked(x, ForeignArrays.read(mask, x.device()), axis));
  }

  @Override
  public NDArray nonzero() {
    return compose(x -> Ops.op("nonzero", x.rank() == 0 ? Ops.op("reshape", x, 1) : x));
  }

  @Override
  public NDArray sequenceMask(NDArray lengths) {
    return sequenceMask(lengths, 0);
  }

  @Override
  public NDArray sequenceMask(NDArray lengths, float fill) {
    if (isEmpty()) {
      throw Errors.badArgument(
          "sequenceMask: DJL takes no empty array, and this is %s", getShape());
    }
    return compose(x -> Ops.op("sequence_mask", x, Selection.positions(lengths, x), fill));
  }

  @Override
  public NDArray oneHot(int depth, float on, float off, DataType dataType) {
    return compose(x -> Selection.oneHot(x, depth, on, off, Types.toTenon(dataType)));
  }
}
