package dev.tenon.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.util.Pair;
import dev.tenon.Export;
import dev.tenon.FileException;
import dev.tenon.NDArray;
import dev.tenon.Scope;
import dev.tenon.TenonException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Writes any block, lambda blocks included, as an ONNX file that takes any batch size.
 *
 * <pre>{@code
 * Onnx.export(block, Path.of("lenet.onnx"), new NDList(manager.zeros(new Shape(1, 1, 28, 28))));
 * }</pre>
 */
public final class Onnx {
  /** The batch axis of an input whose shape is fixed. */
  public static final int NO_BATCH_AXIS = Export.NO_BATCH_AXIS;

  private Onnx() {}

  /**
   * Runs an initialised block for inference on the examples, and then on three batches of their
   * items. It writes the ops that the block called, and checks the result against the block. An
   * existing file is replaced only by one that passes.
   *
   * <p>A parameter's name in the file is its key in {@link Block#getParameters()}. Inputs and
   * outputs have their arrays' names, or else are "input" and "output", numbered if need be.
   *
   * @param examples a batch of any size from 1, with values that the block accepts
   * @param batchAxes for each input, its batch axis or {@link #NO_BATCH_AXIS}; 0 if left out
   * @throws UnsupportedOperationException if the block cannot be exported, with all the reasons
   */
  public static void export(Block block, Path file, NDList examples, int... batchAxes)
      throws IOException {
    if (examples.isEmpty() || (batchAxes.length != 0 && batchAxes.length != examples.size())) {
      throw Errors.badArgument(
          "export: needs an example of each input, and a batch axis for each or for none, but got"
              + " %d examples and %d axes",
          examples.size(), batchAxes.length);
    }
    Map<String, NDArray> parameters = parametersOf(block);
    Set<String> taken = new HashSet<>(parameters.keySet());
    List<String> inputNames = namesOf(examples, "input", taken);
    List<NDArray> values = Ops.values(examples);
    List<Export.Input> inputs = new ArrayList<>();
    for (int i = 0; i < values.size(); i++) {
      int axis = batchAxes.length == 0 ? 0 : batchAxes[i];
      inputs.add(new Export.Input(inputNames.get(i), values.get(i), axis));
    }

    try {
      List<String> outputNames =
          Scope.call(
              () -> run(block, examples, copies(values), all -> namesOf(all, "output", taken)));
      Export.toOnnx(
          file,
          batch -> run(block, examples, batch, outputs -> copies(Ops.values(outputs))),
          inputs,
          outputNames,
          parameters);
    } catch (FileException e) {
      throw new IOException(e.getMessage(), e);
    } catch (TenonException e) {
      throw Errors.translate(e);
    }
  }

  /** A parameter that several blocks share goes by its first key. */
  private static Map<String, NDArray> parametersOf(Block block) {
    Map<String, NDArray> parameters = new LinkedHashMap<>();
    Set<NDArray> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Pair<String, Parameter> entry : block.getParameters()) {
      NDArray value = WeightMatch.valueOf(entry);
      if (seen.add(value)) {
        parameters.put(unused(entry.getKey(), parameters.keySet()), value);
      }
    }
    return parameters;
  }

  /** An output often has the name of the input that it was copied from. */
  private static List<String> namesOf(NDList arrays, String stem, Set<String> taken) {
    List<String> names = new ArrayList<>();
    for (int i = 0; i < arrays.size(); i++) {
      String own = arrays.get(i).getName();
      boolean serves = own != null && !own.isEmpty() && !taken.contains(own);
      String name = serves ? own : unused(arrays.size() == 1 ? stem : stem + "_" + i, taken);
      taken.add(name);
      names.add(name);
    }
    return names;
  }

  private static String unused(String wanted, Set<String> taken) {
    String name = wanted;
    while (taken.contains(name)) {
      name += "_";
    }
    return name;
  }

  /**
   * Takes over {@code batch}, and gives what {@code use} makes of the outputs before they close.
   */
  private static <T> T run(
      Block block, NDList examples, List<NDArray> batch, Function<NDList, T> use) {
    Device device = examples.head().getDevice();
    try (NDManager manager = TenonNDManager.system().newSubManager(device)) {
      NDList inputs = TenonNDArray.ownAll(manager, batch);
      for (int i = 0; i < inputs.size(); i++) {
        inputs.get(i).setName(examples.get(i).getName());
      }
      return use.apply(block.forward(new ParameterStore(manager, false), inputs, false));
    }
  }

  private static List<NDArray> copies(List<NDArray> arrays) {
    return arrays.stream().map(NDArray::copy).collect(Collectors.toList());
  }
}
