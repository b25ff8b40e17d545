package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.util.Pair;
import dev.tenon.djl.workarounds.SavedField;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A block as it was before loading: each field of each block and parameter, but no array's data.
 */
final class BlockSnapshot {
  private final Block root;
  private final List<SavedField> blockFields = new ArrayList<>();
  private final List<SavedParameter> parameters = new ArrayList<>();

  BlockSnapshot(Block root) {
    this.root = root;
    saveBlocks(root);
    for (Pair<String, Parameter> entry : root.getParameters()) {
      // Blocks may share a parameter.
      if (parameters.stream().noneMatch(saved -> saved.parameter == entry.getValue())) {
        parameters.add(new SavedParameter(entry.getKey(), entry.getValue()));
      }
    }
  }

  private void saveBlocks(Block block) {
    blockFields.addAll(SavedField.allOf(block));
    block.getChildren().values().forEach(this::saveBlocks);
  }

  /** Undoes a load, whole or partial. */
  void restore() {
    blockFields.forEach(SavedField::restore);
    parameters.forEach(saved -> saved.fields.forEach(SavedField::restore));
  }

  /**
   * Fails unless the load gave every parameter a new array, of the shape it already had, if any.
   */
  void checkReplacements() throws MalformedModelException {
    for (SavedParameter saved : stillInBlock()) {
      Parameter parameter = saved.parameter;
      if (!parameter.isInitialized() || parameter.getArray() == saved.array) {
        throw new MalformedModelException("it has no value for " + saved.name);
      }
      Shape found = parameter.getArray().getShape();
      if (saved.shape != null
          && saved.shape.getUnknownValueCount() == 0
          && !saved.shape.equals(found)) {
        throw new MalformedModelException(
            saved.name + " is " + found + " there, but " + saved.shape + " in the block");
      }
    }
  }

  /**
   * Moves the loaded arrays to {@code owner}. A parameter that had an array keeps that object, with
   * the new value, because an open Trainer or Predictor holds on to it.
   */
  void adoptReplacements(NDManager staging, NDManager owner) {
    staging.getManagedArrays().forEach(array -> array.returnResource(owner));
    for (SavedParameter saved : stillInBlock()) {
      if (saved.array != null && !saved.array.isReleased()) {
        boolean collected = saved.array.hasGradient();
        saved.array.intern(saved.parameter.getArray());
        saved.array.setRequiresGradient(collected);
        saved.fields.forEach(SavedField::restore);
      }
    }
  }

  /** A symbol block drops the parameters that the symbol in the file does not have. */
  private List<SavedParameter> stillInBlock() {
    Set<Parameter> present = new HashSet<>(root.getParameters().values());
    return parameters.stream()
        .filter(saved -> present.contains(saved.parameter))
        .collect(Collectors.toList());
  }

  private static final class SavedParameter {
    final String name;
    final Parameter parameter;
    final NDArray array;
    final Shape shape;
    final List<SavedField> fields;

    SavedParameter(String name, Parameter parameter) {
      this.name = name;
      this.parameter = parameter;
      array = parameter.isInitialized() ? parameter.getArray() : null;
      shape = array == null ? parameter.getShape() : array.getShape();
      fields = SavedField.allOf(parameter);
    }
  }
}
