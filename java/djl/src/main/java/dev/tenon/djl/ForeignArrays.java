package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import dev.tenon.DType;
import dev.tenon.Device;
import dev.tenon.Op;
import java.nio.Buffer;
import java.util.List;
import java.util.stream.Stream;

/**
 * Arrays of DJL's other engines, which an op reads through a copy. DJL hands them over unasked when
 * it makes Tenon the helper of an engine that has no ops of its own, such as ONNX Runtime.
 */
final class ForeignArrays {
  private ForeignArrays() {}

  static boolean isForeign(Object argument) {
    if (argument instanceof NDList) {
      return ((NDList) argument).stream().anyMatch(ForeignArrays::isForeign);
    }
    return !(argument instanceof TenonNDArray) && argument instanceof NDArray;
  }

  /** Tenon's own value, or else a copy on {@code device}. Call it in a scope. */
  static dev.tenon.NDArray read(NDArray array, Device device) {
    if (!isForeign(array)) {
      return Ops.value(array);
    }
    DType dtype = Types.toTenon(array.getDataType());
    Buffer elements = Buffers.elements(array.toByteBuffer(), dtype, array.size());
    return Errors.get(
        () -> dev.tenon.NDArray.from(elements, dtype, device, array.getShape().getShape()));
  }

  /** Assigns to an array of any engine. Call it in a scope. */
  static void write(NDArray target, dev.tenon.NDArray value) {
    if (isForeign(target)) {
      dev.tenon.NDArray model = Ops.op("zeros", target.getShape(), target.getDataType());
      target.set(Buffers.read(Ops.op("assign", model, value)));
    } else {
      Ops.inPlace("assign", target, value);
    }
  }

  /** Puts copies in the place of foreign arguments, on the others' device. Call it in a scope. */
  static void copyIn(Op op, Object[] arguments) {
    Device device = deviceOf(arguments);
    List<Op.Parameter> parameters = op.parameters();
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof NDList) {
        arguments[i] = readAll((NDList) arguments[i], device);
      } else if (isForeign(arguments[i])) {
        NDArray array = (NDArray) arguments[i];
        if (i < parameters.size() && parameters.get(i).isWritten()) {
          throw refusal(array);
        }
        arguments[i] = read(array, device);
      }
    }
  }

  /** For a use that a copy cannot serve, such as a write or a gradient. */
  static RuntimeException refusal(NDArray array) {
    if (array instanceof StringArray) {
      return Errors.unsupported("this use of string arrays");
    }
    return Errors.badArgument(
        "a %s belongs to another engine, so Tenon can only read it; copy it with NDManager.from()",
        array.getClass().getName());
  }

  private static List<dev.tenon.NDArray> readAll(NDList arrays, Device device) {
    return List.of(
        arrays.stream().map(each -> read(each, device)).toArray(dev.tenon.NDArray[]::new));
  }

  private static Device deviceOf(Object[] arguments) {
    return Stream.of(arguments)
        .flatMap(each -> each instanceof NDList ? ((NDList) each).stream() : Stream.of(each))
        .map(each -> each instanceof TenonNDArray ? ((TenonNDArray) each).value() : each)
        .filter(dev.tenon.NDArray.class::isInstance)
        .map(each -> ((dev.tenon.NDArray) each).device())
        .filter(Device::isGpu)
        .findFirst()
        .orElse(Device.CPU);
  }
}
