package dev.tenon.djl;

import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

/** See {@link TenonBlocks#frozen}. */
final class Frozen extends AbstractBlock {
  private final Block block;

  Frozen(Block block) {
    this.block = addChildBlock("frozen", block);
    block.freezeParameters(true);
  }

  @Override
  protected void initializeChildBlocks(NDManager manager, DataType dataType, Shape... shapes) {
    block.initialize(manager, dataType, shapes);
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
    boolean learns =
        training && block.getParameters().values().stream().anyMatch(Parameter::requiresGradient);
    return block.forward(store, inputs, learns, params);
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    return block.getOutputShapes(shapes);
  }
}
