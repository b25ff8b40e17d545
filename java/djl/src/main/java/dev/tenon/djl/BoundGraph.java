package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Parameter;
import dev.tenon.FileException;
import dev.tenon.GraphModel;
import dev.tenon.GraphValue;
import dev.tenon.GraphValue.Role;
import dev.tenon.TenonException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** A loaded graph, and DJL's parameter for each of its own. Neither set ever changes. */
final class BoundGraph {
  final GraphModel model;

  /** By name, in the model's order. */
  final Map<String, Parameter> parameters;

  private BoundGraph(GraphModel model, Map<String, Parameter> parameters) {
    this.model = model;
    this.parameters = Collections.unmodifiableMap(parameters);
  }

  /**
   * @param known the parameters to use, by name. Any other is made around the model's own array.
   * @param arrayOwner takes the arrays of the new parameters
   * @param trainable whether new weights start unfrozen
   */
  static BoundGraph of(
      GraphModel model, Map<String, Parameter> known, NDManager arrayOwner, boolean trainable) {
    Map<String, Parameter> parameters = new LinkedHashMap<>();
    for (GraphValue value : model.parameters()) {
      Parameter parameter = known.get(value.name());
      if (parameter == null) {
        parameter = emptyParameter(value.name(), trainable && value.role() == Role.WEIGHT);
        parameter.setArray(
            TenonNDArray.own(arrayOwner, Errors.get(() -> model.parameter(value.name()))));
      }
      parameters.put(value.name(), parameter);
    }
    return new BoundGraph(model, parameters);
  }

  static Parameter emptyParameter(String name, boolean trainable) {
    return Parameter.builder()
        .setName(name)
        .setType(typeOf(name))
        .optRequiresGrad(trainable)
        .build();
  }

  /** Neither format stores a type, so programs choose parameters by these endings. */
  private static Parameter.Type typeOf(String name) {
    if (name.endsWith("running_mean") || name.endsWith("moving_mean")) {
      return Parameter.Type.RUNNING_MEAN;
    }
    if (name.endsWith("running_var") || name.endsWith("moving_var")) {
      return Parameter.Type.RUNNING_VAR;
    }
    Map<String, Parameter.Type> endings =
        Map.of(
            "weight", Parameter.Type.WEIGHT,
            "bias", Parameter.Type.BIAS,
            "gamma", Parameter.Type.GAMMA,
            "beta", Parameter.Type.BETA);
    return endings.keySet().stream()
        .filter(name::endsWith)
        .map(endings::get)
        .findAny()
        .orElse(Parameter.Type.OTHER);
  }

  static List<String> names(List<GraphValue> values) {
    return values.stream().map(GraphValue::name).collect(Collectors.toUnmodifiableList());
  }

  boolean isMxnet() {
    return model.format().equals("mxnet");
  }

  /** The part that makes these inner values, with the same parameter objects. */
  BoundGraph select(String... names) {
    return of(Errors.get(() -> model.select(names)), parameters, null, false);
  }

  /** DJL's {@code freezeParameters(false)} reaches every parameter, whatever it is for. */
  void freezeAllButWeights() {
    for (GraphValue value : model.parameters()) {
      Parameter parameter = parameters.get(value.name());
      if (value.role() != Role.WEIGHT && parameter.requiresGradient()) {
        parameter.freeze(true);
      }
    }
  }

  /** Writes the graph in its own format, with the values that the parameters have now. */
  void save(Path file, Path weights) throws IOException {
    List<dev.tenon.NDArray> values = new ArrayList<>();
    for (Parameter parameter : parameters.values()) {
      NDArray array = parameter.getArray();
      values.add(Ops.value(array));
    }
    try {
      model.save(file, weights, values);
    } catch (FileException e) {
      throw new IOException(e.getMessage(), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }
}
