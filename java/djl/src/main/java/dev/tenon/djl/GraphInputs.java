package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import dev.tenon.GraphValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Puts the arrays that a program passes in the order of a graph's inputs. */
final class GraphInputs {
  private GraphInputs() {}

  /** An array with a name goes to the input of that name, and any other by its position. */
  static List<NDArray> arrange(List<GraphValue> inputs, NDList arrays) {
    List<String> names = BoundGraph.names(inputs);
    List<NDArray> given = new ArrayList<>(arrays);
    if (given.size() > inputs.size()) {
      given.removeIf(array -> isLabel(array.getName()) && !names.contains(array.getName()));
    }
    // A lone array cannot go astray, and may carry the name of an earlier block's output.
    if (inputs.size() == 1 && given.size() == 1) {
      return given;
    }
    if (given.size() > inputs.size()) {
      throw refusal(inputs, "it was given " + given.size() + " arrays");
    }
    NDArray[] arranged = new NDArray[names.size()];
    for (int position = 0; position < given.size(); position++) {
      String name = given.get(position).getName();
      int place = name == null || name.isEmpty() ? position : names.indexOf(name);
      if (place < 0) {
        throw refusal(inputs, "an array is called \"" + name + "\"");
      }
      if (arranged[place] != null) {
        throw refusal(inputs, "two arrays are for " + names.get(place));
      }
      arranged[place] = given.get(position);
    }
    String missing =
        IntStream.range(0, arranged.length)
            .filter(place -> arranged[place] == null)
            .mapToObj(names::get)
            .collect(Collectors.joining(", "));
    if (!missing.isEmpty()) {
      throw refusal(inputs, "there is no array for " + missing);
    }
    return Arrays.asList(arranged);
  }

  /** To MXNet, the label of a loss is an input. Tenon runs such a layer without one. */
  private static boolean isLabel(String name) {
    return name != null && name.endsWith("_label");
  }

  static IllegalArgumentException refusal(List<GraphValue> inputs, String fault) {
    return Errors.badArgument("the model's inputs are %s, but %s", inputs, fault);
  }
}
