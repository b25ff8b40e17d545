package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractBlock;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;

/** See {@link TenonBlocks#attention}. */
final class Attention extends AbstractBlock {
  private final boolean causal;
  private final float dropout;

  Attention(boolean causal, float dropout) {
    this.causal = causal;
    this.dropout = dropout;
  }

  private static void checkCount(int count) {
    if (count < 3 || count > 4) {
      throw Errors.badArgument(
          "attention: takes the queries, the keys, the values and perhaps a mask, but the list has"
              + " %d",
          count);
    }
  }

  private static long steps(NDArray x) {
    Shape shape = x.getShape();
    return shape.dimension() < 2 ? 0 : shape.get(shape.dimension() - 2);
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> params) {
    checkCount(inputs.size());
    NDArray queries = inputs.get(0);
    NDArray keys = inputs.get(1);
    NDArray mask = inputs.size() > 3 ? inputs.get(3) : null;
    float rate = training ? dropout : 0;
    long cached = causal ? steps(keys) - steps(queries) : 0;
    return new NDList(
        TenonNDArray.own(
            queries.getManager(),
            Ops.op("attention", queries, keys, inputs.get(2), mask, causal, null, rate, cached)));
  }

  @Override
  public Shape[] getOutputShapes(Shape[] shapes) {
    checkCount(shapes.length);
    return new Shape[] {shapes[0].slice(0, shapes[0].dimension() - 1).add(shapes[2].tail())};
  }
}
