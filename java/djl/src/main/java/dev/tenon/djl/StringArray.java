package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrayAdapter;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.function.UnaryOperator;

/** An array of strings, kept on the Java heap. It can be read, indexed and reshaped. */
final class StringArray extends NDArrayAdapter {
  private String[] strings;

  private StringArray(NDManager manager, String[] strings, Shape shape) {
    super(manager, null, shape, DataType.STRING, NDManager.nextUid());
    this.strings = strings;
  }

  static NDArray of(NDManager manager, String[] strings, Shape shape) {
    if (shape.size() != strings.length) {
      throw Errors.badArgument("%d strings do not fill the shape %s", strings.length, shape);
    }
    StringArray array = new StringArray(manager, strings.clone(), shape);
    manager.attachInternal(array.uid, array);
    NDScope.register(array);
    return array;
  }

  @Override
  public String[] toStringArray(Charset charset) {
    return open().clone();
  }

  @Override
  public ByteBuffer toByteBuffer(boolean tryDirect) {
    throw Errors.unsupported("string arrays as bytes; call toStringArray");
  }

  @Override
  public NDArray duplicate() {
    NDArray copy = of(manager, open(), shape);
    copy.setName(name);
    return copy;
  }

  @Override
  public NDArray toDevice(Device device, boolean copy) {
    return copy ? duplicate() : this;
  }

  @Override
  public NDArray get(NDIndex index) {
    return get(manager, index);
  }

  @Override
  public NDArray get(NDManager owner, NDIndex index) {
    return rearranged(owner, positions -> positions.get(index));
  }

  @Override
  public NDArray reshape(Shape newShape) {
    return rearranged(manager, positions -> positions.reshape(newShape));
  }

  @Override
  public NDArray flatten() {
    return reshape(new Shape(-1));
  }

  @Override
  public NDArray expandDims(int axis) {
    return rearranged(manager, positions -> positions.expandDims(axis));
  }

  @Override
  public NDArray squeeze(int[] axes) {
    return rearranged(manager, positions -> positions.squeeze(axes));
  }

  /** Applies an op to the strings' positions, so that it follows the rules of any other array. */
  private NDArray rearranged(NDManager owner, UnaryOperator<NDArray> op) {
    String[] all = open();
    try (NDManager scratch = TenonNDManager.system().newSubManager(getDevice())) {
      NDArray positions = op.apply(scratch.arange(all.length).reshape(shape));
      String[] chosen =
          Arrays.stream(positions.toIntArray()).mapToObj(i -> all[i]).toArray(String[]::new);
      return of(owner, chosen, positions.getShape());
    }
  }

  @Override
  public boolean contentEquals(NDArray other) {
    return other != null
        && other.getDataType() == DataType.STRING
        && shapeEquals(other)
        && Arrays.equals(open(), other.toStringArray());
  }

  @Override
  public void intern(NDArray replacement) {
    if (replacement != this) {
      strings = replacement.toStringArray();
      shape = replacement.getShape();
      replacement.close();
    }
  }

  @Override
  public void attach(NDManager owner) {
    super.attach(owner);
    // DJL would have the manager compute with this array, which only leads back here.
    alternativeManager = null;
  }

  @Override
  public void detach() {
    manager.detachInternal(uid);
    manager = TenonNDManager.system();
  }

  private String[] open() {
    if (isClosed) {
      throw new IllegalStateException("a string array was used after it was closed");
    }
    return strings;
  }
}
