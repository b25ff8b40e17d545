package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.tenon.NDArray;
import dev.tenon.Op;
import dev.tenon.Scope;
import dev.tenon.TenonException;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs ops on DJL's terms: recorded only while a collector is open, taking DJL's arrays, lists,
 * shapes, data types and devices as well as Tenon's, and failing with DJL's exceptions.
 */
final class Ops {
  private Ops() {}

  static NDArray op(String name, Object... arguments) {
    if (hasForeign(arguments)) {
      return Scope.call(() -> op(name, withCopies(name, arguments)));
    }
    try {
      return find(name).invoke(convert(arguments));
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  /** For an op with several results, or none. */
  static List<NDArray> opAll(String name, Object... arguments) {
    if (hasForeign(arguments)) {
      return Scope.call(() -> opAll(name, withCopies(name, arguments)));
    }
    try {
      return find(name).invokeAll(convert(arguments));
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  /** Stores the result in the first array argument. */
  static void inPlace(String name, Object... arguments) {
    // A foreign target goes on to be refused, as a write to its copy would be lost.
    if (hasForeign(arguments) && !ForeignArrays.isForeign(arguments[0])) {
      Scope.run(() -> inPlace(name, withCopies(name, arguments)));
      return;
    }
    try {
      find(name).inPlace().invoke(convert(arguments));
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  private static boolean hasForeign(Object[] arguments) {
    for (Object argument : arguments) {
      if (ForeignArrays.isForeign(argument)) {
        return true;
      }
    }
    return false;
  }

  private static Object[] withCopies(String name, Object[] arguments) {
    ForeignArrays.copyIn(Errors.get(() -> Op.named(name)), arguments);
    return arguments;
  }

  private static Op find(String name) {
    Op op = Op.named(name);
    return Gradients.isRecording() ? op : op.unrecorded();
  }

  private static Object[] convert(Object[] arguments) {
    for (int i = 0; i < arguments.length; i++) {
      Object argument = arguments[i];
      if (argument instanceof TenonNDArray) {
        arguments[i] = ((TenonNDArray) argument).value();
      } else if (argument instanceof Shape) {
        arguments[i] = ((Shape) argument).getShape();
      } else if (argument instanceof DataType) {
        arguments[i] = Types.toTenon((DataType) argument);
      } else if (argument instanceof Device) {
        arguments[i] = Types.toTenon((Device) argument);
      } else if (argument instanceof NDList) {
        arguments[i] = values((NDList) argument);
      } else if (argument instanceof ai.djl.ndarray.NDArray) {
        arguments[i] = value((ai.djl.ndarray.NDArray) argument);
      }
    }
    return arguments;
  }

  /** The Tenon array behind a DJL array; null stays null. */
  static NDArray value(ai.djl.ndarray.NDArray array) {
    if (array == null || array instanceof TenonNDArray) {
      return array == null ? null : ((TenonNDArray) array).value();
    }
    throw ForeignArrays.refusal(array);
  }

  static List<NDArray> values(NDList arrays) {
    List<NDArray> values = new ArrayList<>(arrays.size());
    arrays.forEach(array -> values.add(value(array)));
    return values;
  }
}
