package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.BaseNDManager;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.util.PairList;
import dev.tenon.DType;
import dev.tenon.Scope;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Makes arrays on one device, and closes them with itself. */
class TenonNDManager extends BaseNDManager {
  private final LooseHold looseHold = new LooseHold(resources);

  TenonNDManager(NDManager parent, Device device) {
    super(parent, Devices.resolve(device));
  }

  /** The parent of base managers and the manager of detached arrays. It owns nothing. */
  static NDManager system() {
    return SystemManager.INSTANCE;
  }

  @Override
  public Engine getEngine() {
    return TenonEngine.INSTANCE;
  }

  @Override
  public NDManager newSubManager(Device subDevice) {
    TenonNDManager child = new TenonNDManager(this, subDevice);
    attachUncappedInternal(child.uid, child);
    return child;
  }

  void noteAttached(ManagedArray array) {
    looseHold.noteAttached(array);
  }

  @Override
  public List<NDArray> getManagedArrays() {
    List<NDArray> arrays = new ArrayList<>(super.getManagedArrays());
    looseHold.addTo(arrays);
    return arrays;
  }

  @Override
  public ByteBuffer allocateDirect(int capacity) {
    return ByteBuffer.allocateDirect(capacity).order(ByteOrder.nativeOrder());
  }

  @Override
  public NDArray from(NDArray array) {
    if (array == null || array instanceof TenonNDArray || array instanceof StringArray) {
      return array;
    }
    NDArray copy =
        array.getDataType() == DataType.STRING
            ? StringArray.of(this, array.toStringArray(), array.getShape())
            : own(ForeignArrays.read(array, Types.toTenon(device)));
    copy.setName(array.getName());
    return copy;
  }

  @Override
  public NDArray create(Buffer data, Shape shape, DataType dataType) {
    DType dtype = Types.toTenon(dataType);
    Buffer elements = Buffers.elements(data, dtype, shape.size());
    return own(
        Errors.get(
            () ->
                dev.tenon.NDArray.from(elements, dtype, Types.toTenon(device), shape.getShape())));
  }

  @Override
  public NDArray create(String[] data, Charset charset, Shape shape) {
    return StringArray.of(this, data, shape);
  }

  @Override
  public NDArray zeros(Shape shape, DataType dataType) {
    return make("zeros", shape, dataType, device);
  }

  @Override
  public NDArray ones(Shape shape, DataType dataType) {
    return make("ones", shape, dataType, device);
  }

  // DJL's int forms of full and arange go through a float, which rounds above 2^24.
  @Override
  public NDArray full(Shape shape, int value) {
    return make("full", shape, value, DataType.INT32, device);
  }

  @Override
  public NDArray full(Shape shape, float value, DataType dataType) {
    return make("full", shape, value, dataType, device);
  }

  @Override
  public NDArray arange(int start, int stop, int step, DataType dataType) {
    return make("arange", start, stop, step, dataType, device);
  }

  @Override
  public NDArray arange(float start, float stop, float step, DataType dataType) {
    return make("arange", start, Floats.openEnd(start, stop, step), step, dataType, device);
  }

  @Override
  public NDArray eye(int rows, int columns, int k, DataType dataType) {
    return make("eye", rows, columns, k, dataType, device);
  }

  @Override
  public NDArray linspace(float start, float stop, int count, boolean endpoint) {
    return make("linspace", start, stop, count, endpoint, DataType.FLOAT32, device);
  }

  @Override
  public NDArray randomInteger(long low, long high, Shape shape, DataType dataType) {
    return make("random_integers", shape, low, high, dataType, device);
  }

  @Override
  public NDArray randomUniform(float low, float high, Shape shape, DataType dataType) {
    return make(
        "random_uniform", shape, Math.min(low, high), Math.max(low, high), dataType, device);
  }

  @Override
  public NDArray randomNormal(float mean, float deviation, Shape shape, DataType dataType) {
    return make("random_normal", shape, mean, deviation, dataType, device);
  }

  @Override
  public NDArray sampleNormal(NDArray mean, NDArray deviation) {
    return sampleNormal(mean, deviation, null);
  }

  @Override
  public NDArray sampleNormal(NDArray mean, NDArray deviation, Shape draws) {
    return make("sample_normal", mean, deviation, draws, DataType.FLOAT32);
  }

  @Override
  public NDArray samplePoisson(NDArray rate) {
    return samplePoisson(rate, null);
  }

  @Override
  public NDArray samplePoisson(NDArray rate, Shape draws) {
    return make("sample_poisson", rate, draws, DataType.FLOAT32);
  }

  @Override
  public NDArray sampleGamma(NDArray alpha, NDArray scale) {
    return sampleGamma(alpha, scale, null);
  }

  @Override
  public NDArray sampleGamma(NDArray alpha, NDArray scale, Shape draws) {
    return make("sample_gamma", alpha, scale, draws, DataType.FLOAT32);
  }

  @Override
  public NDArray randomMultinomial(int trials, NDArray probabilities) {
    return randomMultinomial(trials, probabilities, null);
  }

  @Override
  public NDArray randomMultinomial(int trials, NDArray probabilities, Shape draws) {
    return make("random_multinomial", trials, probabilities, draws);
  }

  @Override
  public NDArray randomPermutation(long n) {
    return make("random_permutation", n, DataType.INT64, device);
  }

  @Override
  public NDList load(Path path) {
    try {
      return ArrayFiles.load(this, path);
    } catch (IOException e) {
      throw new UncheckedIOException("cannot read " + path + ": " + e, e);
    }
  }

  @Override
  public NDList invoke(String operation, NDList inputs, PairList<String, ?> parameters) {
    Object[] arguments = NamedArguments.arrange(operation, inputs, parameters, device);
    return TenonNDArray.ownAll(this, Ops.opAll(operation, arguments));
  }

  @Override
  public void invoke(
      String operation, NDArray[] inputs, NDArray[] outputs, PairList<String, ?> parameters) {
    Object[] arguments = NamedArguments.arrange(operation, new NDList(inputs), parameters, device);
    Scope.run(
        () -> {
          List<dev.tenon.NDArray> results = Ops.opAll(operation, arguments);
          if (results.size() != outputs.length) {
            throw Errors.badArgument(
                "%s has %d results, but got %d outputs", operation, results.size(), outputs.length);
          }
          for (int i = 0; i < outputs.length; i++) {
            ForeignArrays.write(outputs[i], results.get(i));
          }
        });
  }

  private NDArray make(String op, Object... arguments) {
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof Float) {
        arguments[i] = Floats.asWritten((Float) arguments[i]);
      }
    }
    return own(Ops.op(op, arguments));
  }

  private NDArray own(dev.tenon.NDArray value) {
    return TenonNDArray.own(this, value);
  }

  // DJL's defaults for these throw too, but without saying which method was called.

  @Override
  public NDArray createCSR(Buffer data, long[] indptr, long[] indices, Shape shape) {
    throw Errors.unsupported("sparse arrays (NDManager.createCSR)");
  }

  @Override
  public NDArray createRowSparse(Buffer data, Shape dataShape, long[] indices, Shape shape) {
    throw Errors.unsupported("sparse arrays (NDManager.createRowSparse)");
  }

  @Override
  public NDArray createCoo(Buffer data, long[][] indices, Shape shape) {
    throw Errors.unsupported("sparse arrays (NDManager.createCoo)");
  }

  /** Holds no references, so the Cleaner can free what a program drops without closing. */
  private static final class SystemManager extends TenonNDManager implements SystemNDManager {
    static final NDManager INSTANCE = new SystemManager();

    private SystemManager() {
      super(null, Device.cpu());
    }

    @Override
    void noteAttached(ManagedArray array) {}

    @Override
    public void attachInternal(String id, AutoCloseable... arrays) {}

    @Override
    public void attachUncappedInternal(String id, AutoCloseable resource) {}

    @Override
    public void detachInternal(String id) {}
  }
}
