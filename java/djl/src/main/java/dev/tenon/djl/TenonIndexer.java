package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDArrayIndexer;
import ai.djl.ndarray.index.NDIndex;
import ai.djl.ndarray.index.dim.NDIndexBooleans;
import ai.djl.ndarray.index.dim.NDIndexElement;
import ai.djl.ndarray.index.full.NDIndexFullPick;
import ai.djl.ndarray.index.full.NDIndexFullSlice;
import ai.djl.ndarray.index.full.NDIndexFullTake;
import ai.djl.ndarray.types.DataType;
import dev.tenon.Scope;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** Serves {@code get} and {@code set}. Results go to the given manager, not to the array's. */
final class TenonIndexer extends NDArrayIndexer {
  private final NDManager manager;

  TenonIndexer(NDManager manager) {
    this.manager = manager;
  }

  @Override
  public NDArray get(NDArray array, NDIndex index) {
    return own(
        () -> {
          dev.tenon.NDArray whole = read(array);
          Pick pick = Pick.in(index, whole);
          return pick == null ? new Subscript(whole, index).get() : pick.get();
        });
  }

  @Override
  public NDArray get(NDArray array, NDIndexFullPick pick) {
    return own(() -> new Pick(read(array), pick.getIndices(), pick.getAxis()).get());
  }

  @Override
  public NDArray get(NDArray array, NDIndexFullTake take) {
    return own(
        () -> {
          dev.tenon.NDArray whole = read(array);
          return Ops.op(
              "take", whole, Selection.positions(take.getIndices(), whole), take.getAxis());
        });
  }

  @Override
  public NDArray get(NDArray array, NDIndexFullSlice slice) {
    return get(array, asIndex(slice));
  }

  @Override
  public void set(NDArray array, NDIndex index, Object given) {
    if (!(given instanceof Number || given instanceof NDArray)) {
      throw Errors.badArgument("set: the value must be a Number or an NDArray, not %s", given);
    }
    // Java has no unsigned byte, so programs write 200 as (byte) 200.
    boolean isUnsigned = given instanceof Byte && array.getDataType() == DataType.UINT8;
    Object value = isUnsigned ? (Object) Byte.toUnsignedInt((Byte) given) : given;
    Scope.run(
        () -> {
          Pick pick = Pick.in(index, Ops.value(array));
          if (pick == null) {
            new Subscript(Ops.value(array), index).set(source(array, index, value));
          } else {
            pick.set(value);
          }
        });
  }

  @Override
  public void setScalar(NDArray array, NDIndex index, Number value) {
    try (NDArray selected = get(array, index)) {
      if (selected.size() != 1) {
        throw Errors.badArgument(
            "setScalar: the index selects %s, not one element", selected.getShape());
      }
    }
    set(array, index, value);
  }

  @Override
  public void set(NDArray array, NDIndexBooleans mask, NDArray value) {
    set(array, new NDIndex().addBooleanIndex(mask.getIndex()), value);
  }

  @Override
  public void set(NDArray array, NDIndexFullSlice slice, NDArray value) {
    set(array, asIndex(slice), value);
  }

  @Override
  public void set(NDArray array, NDIndexFullSlice slice, Number value) {
    set(array, asIndex(slice), value);
  }

  private dev.tenon.NDArray read(NDArray array) {
    return ForeignArrays.isForeign(array)
        ? ForeignArrays.read(array, Types.toTenon(manager.getDevice()))
        : Ops.value(array);
  }

  private NDArray own(Supplier<dev.tenon.NDArray> selection) {
    return TenonNDArray.own(manager, Scope.call(selection));
  }

  /** Under a lone mask, DJL takes a value of the array's own shape element by element. */
  private static Object source(NDArray array, NDIndex index, Object value) {
    if (value instanceof Number) {
      return value;
    }
    dev.tenon.NDArray source = ForeignArrays.read((NDArray) value, Ops.value(array).device());
    List<NDIndexElement> elements = index.getIndices();
    boolean loneMask = elements.size() == 1 && elements.get(0) instanceof NDIndexBooleans;
    if (!loneMask) {
      return source;
    }
    NDArray mask = ((NDIndexBooleans) elements.get(0)).getIndex();
    return array.shapeEquals((NDArray) value) || spreadsOver(array, mask, source)
        ? new Subscript(Ops.op("broadcast_to", source, array.getShape()), index).get()
        : source;
  }

  /** On MXNet, a value that does not suit the masked elements is broadcast to the whole array. */
  private static boolean spreadsOver(NDArray array, NDArray mask, dev.tenon.NDArray source) {
    if (source.size() == 1
        || !array.shapeEquals(mask)
        || !Subscript.broadcasts(source.shape(), array.getShape().getShape())) {
      return false;
    }
    dev.tenon.NDArray count =
        Ops.op("sum", Selection.asMask(ForeignArrays.read(mask, source.device())));
    return source.size() != source.size(-1) || source.size() != Errors.get(count::item);
  }

  private static NDIndex asIndex(NDIndexFullSlice slice) {
    NDIndex index = new NDIndex();
    for (int axis = 0; axis < slice.getMin().length; axis++) {
      if (Arrays.binarySearch(slice.getToSqueeze(), axis) >= 0) {
        index.addIndices(slice.getMin()[axis]);
      } else {
        index.addSliceDim(slice.getMin()[axis], slice.getMax()[axis], slice.getStep()[axis]);
      }
    }
    return index;
  }
}
