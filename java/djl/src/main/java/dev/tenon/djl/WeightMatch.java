package dev.tenon.djl;

import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.util.Pair;
import dev.tenon.DType;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import dev.tenon.WeightFile;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;

/** Pairs a block's parameters with a file's arrays, from the file's headers alone. */
final class WeightMatch {
  private static final int MOST_LISTED = 50;

  private final WeightFile file;

  /** Holds the values of parameters that are not initialised yet, or is null if all must be. */
  private final NDManager keeper;

  private final Map<Parameter, String> sources = new LinkedHashMap<>();
  private final Map<Parameter, String> missing = new LinkedHashMap<>();
  private final Set<String> extra;
  private final List<String> wrongShape = new ArrayList<>();
  private final List<String> wrongType = new ArrayList<>();

  WeightMatch(
      WeightFile file,
      Block block,
      Function<String, String> mapping,
      Predicate<String> ignored,
      NDManager keeper) {
    this.file = file;
    this.keeper = keeper;
    extra = new LinkedHashSet<>(file.entries().keySet());
    extra.removeIf(ignored);
    for (Pair<String, Parameter> parameter : block.getParameters()) {
      String name = mapping.apply(parameter.getKey());
      if (name != null) {
        match(parameter, name);
      }
    }
    // A parameter that blocks share has several names, and a file need have only one of them.
    missing.keySet().removeAll(sources.keySet());
  }

  /** The Tenon array behind a named parameter. */
  static NDArray valueOf(Pair<String, Parameter> parameter) {
    if (!parameter.getValue().isInitialized()) {
      throw new IllegalStateException(
          parameter.getKey()
              + " has no shape or value yet; first call initialize on the block or its Trainer,"
              + " with the shapes of the inputs");
    }
    return Ops.value(parameter.getValue().getArray());
  }

  private void match(Pair<String, Parameter> parameter, String name) {
    boolean waits = keeper != null && !parameter.getValue().isInitialized();
    NDArray current = waits ? null : valueOf(parameter);
    String label = quoted(name);
    if (!name.equals(parameter.getKey())) {
      label += " for " + parameter.getKey();
    }
    WeightFile.Entry entry = file.entries().get(name);
    if (entry == null) {
      missing.putIfAbsent(
          parameter.getValue(), waits ? label : label + " " + new Shape(current.shape()));
      return;
    }
    extra.remove(name);
    sources.putIfAbsent(parameter.getValue(), name);
    if (waits) {
      return;
    }
    if (!Arrays.equals(entry.shape(), current.shape())) {
      wrongShape.add(contrast(label, new Shape(entry.shape()), new Shape(current.shape())));
    }
    DType wanted = current.dtype();
    if (entry.dtype().filter(found -> converts(found, wanted)).isEmpty()) {
      String found = entry.dtype().map(DType::toString).orElse("of a type that Tenon lacks");
      wrongType.add(contrast(label, found, wanted));
    }
  }

  static boolean converts(DType from, DType to) {
    return from == to || (from.isFloating() && to.isFloating());
  }

  private static String contrast(String label, Object inFile, Object inBlock) {
    return label + " is " + inFile + " in the file, but " + inBlock + " in the block";
  }

  private static String quoted(String name) {
    return "\"" + name.replaceAll("\\p{Cc}", "?") + "\"";
  }

  /** A line for each fault, each after a line break; empty if the file fits. */
  String faults() {
    List<String> unused = new ArrayList<>();
    for (String name : extra) {
      unused.add(quoted(name) + " " + new Shape(file.entries().get(name).shape()));
    }
    return lines("missing", new ArrayList<>(missing.values()))
        + lines("extra", unused)
        + lines("wrong shape", wrongShape)
        + lines("wrong type", wrongType);
  }

  private static String lines(String kind, List<String> faults) {
    StringBuilder text = new StringBuilder();
    String start = "\n  " + kind + ": ";
    faults.stream().limit(MOST_LISTED).forEach(fault -> text.append(start).append(fault));
    if (faults.size() > MOST_LISTED) {
      text.append(start).append(faults.size() - MOST_LISTED).append(" more");
    }
    return text.toString();
  }

  /** Reads every array before it changes any parameter. */
  void load() {
    Map<Parameter, NDArray> staged = new LinkedHashMap<>();
    try {
      sources.forEach((parameter, name) -> staged.put(parameter, read(name, parameter)));
    } catch (RuntimeException | Error e) {
      staged.values().forEach(NDArray::close);
      throw e;
    }
    // A parameter keeps its array object, because an open Trainer or Predictor holds on to it.
    staged.forEach(
        (parameter, value) -> {
          if (parameter.isInitialized()) {
            parameter.getArray().intern(TenonNDArray.own(TenonNDManager.system(), value));
          } else {
            TenonNDArray waiting = TenonNDArray.own(keeper, value);
            NDScope.unregister(waiting);
            StoredValue.leave(parameter, quoted(sources.get(parameter)), waiting);
          }
        });
  }

  private NDArray read(String name, Parameter parameter) {
    if (!parameter.isInitialized()) {
      return file.load(name, Types.toTenon(keeper.getDevice()));
    }
    NDArray current = Ops.value(parameter.getArray());
    return Scope.call(
        () ->
            file.load(name, current.device())
                .to(current.dtype())
                .setRequiresGrad(current.requiresGrad()));
  }
}
