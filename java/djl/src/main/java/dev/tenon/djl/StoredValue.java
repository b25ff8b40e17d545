package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.training.initializer.Initializer;

/**
 * A loaded value that waits for its block to be initialised. A weight file has no input shapes, and
 * without them a fresh block does not know the shapes of its parameters.
 */
final class StoredValue implements Initializer {
  private final Parameter parameter;
  private final Initializer usual;
  private final String label;
  private final NDArray value;

  private StoredValue(Parameter parameter, String label, NDArray value) {
    this.parameter = parameter;
    this.label = label;
    this.value = value;
    Initializer present = parameter.getInitializer();
    if (present instanceof StoredValue) {
      ((StoredValue) present).value.close();
      present = ((StoredValue) present).usual;
    }
    usual = present;
  }

  /** Makes {@code value} the one that {@code parameter} will start with. */
  static void leave(Parameter parameter, String label, NDArray value) {
    parameter.setInitializer(new StoredValue(parameter, label, value));
  }

  static boolean waitsIn(Parameter parameter) {
    return !parameter.isInitialized() && parameter.getInitializer() instanceof StoredValue;
  }

  @Override
  public NDArray initialize(NDManager manager, Shape shape, DataType dataType) {
    if (!shape.equals(value.getShape())) {
      throw Errors.badArgument(
          "the loaded weights do not fit the block and its input: %s is %s in the file, but %s in"
              + " the block",
          label, value.getShape(), shape);
    }
    if (!WeightMatch.converts(Types.toTenon(value.getDataType()), Types.toTenon(dataType))) {
      throw Errors.badArgument(
          "the loaded weights do not fit the block: %s is %s in the file, but %s in the block",
          label, value.getDataType(), dataType);
    }
    try (NDArray moved = value.toDevice(manager.getDevice(), true)) {
      NDArray result = TenonNDArray.own(manager, Ops.op("astype", moved, dataType));
      value.close();
      parameter.setInitializer(usual);
      return result;
    }
  }
}
