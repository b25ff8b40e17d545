package dev.tenon.djl;

import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.tenon.DType;
import dev.tenon.GraphModel;
import dev.tenon.GraphValue;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** The shapes and types of a graph's outputs, found by running it on ones. */
final class TrialRun {
  /** What stands for a free size in the two runs. A size of 1 could be squeezed or broadcast. */
  private static final long FIRST_SIZE = 2;

  private static final long SECOND_SIZE = 3;

  final Shape[] shapes;
  final DataType[] dataTypes;

  /**
   * @param inputTypes for the inputs whose type is not in the file; may be null
   */
  TrialRun(BoundGraph graph, Shape[] inputShapes, DataType[] inputTypes) {
    GraphModel model = graph.model;
    if (inputShapes.length != model.inputs().size()) {
      throw GraphInputs.refusal(model.inputs(), "it was given " + inputShapes.length + " shapes");
    }
    // An array keeps its shape and dtype when it is closed.
    List<NDArray> first = run(model, inputShapes, inputTypes, FIRST_SIZE);
    boolean anyFree = Arrays.stream(inputShapes).anyMatch(each -> each.getUnknownValueCount() > 0);
    List<NDArray> second = anyFree ? run(model, inputShapes, inputTypes, SECOND_SIZE) : first;
    shapes = new Shape[first.size()];
    Arrays.setAll(shapes, i -> common(first.get(i).shape(), second.get(i).shape()));
    dataTypes = first.stream().map(each -> Types.toDjl(each.dtype())).toArray(DataType[]::new);
  }

  private static List<NDArray> run(
      GraphModel model, Shape[] inputShapes, DataType[] inputTypes, long freeSize) {
    List<NDArray> outputs = new ArrayList<>();
    Errors.run(
        () ->
            Scope.run(
                () -> {
                  List<NDArray> ones = new ArrayList<>();
                  for (int i = 0; i < inputShapes.length; i++) {
                    long[] sizes =
                        Arrays.stream(inputShapes[i].getShape())
                            .map(size -> size < 0 ? freeSize : size)
                            .toArray();
                    ones.add(NDArray.full(1, dtypeOf(model, i, inputTypes), model.device(), sizes));
                  }
                  outputs.addAll(model.run(ones, List.of(), Set.of(GraphModel.Mode.UNRECORDED)));
                }));
    return outputs;
  }

  private static DType dtypeOf(GraphModel model, int input, DataType[] inputTypes) {
    boolean given = inputTypes != null && input < inputTypes.length && inputTypes[input] != null;
    return model
        .inputs()
        .get(input)
        .dtype()
        .orElseGet(() -> given ? Types.toTenon(inputTypes[input]) : weightType(model));
  }

  /** The type of the first weight, in which an MXNet symbol computes. */
  static DType weightType(GraphModel model) {
    return model.parameters().stream()
        .filter(value -> value.role() == GraphValue.Role.WEIGHT)
        .flatMap(value -> value.dtype().stream())
        .findFirst()
        .orElse(DType.FLOAT32);
  }

  private static Shape common(long[] sizes, long[] others) {
    for (int axis = 0; axis < sizes.length; axis++) {
      if (axis >= others.length || sizes[axis] != others[axis]) {
        sizes[axis] = -1;
      }
    }
    return new Shape(sizes);
  }
}
