package dev.tenon.djl.workarounds;

import ai.djl.ndarray.NDList;
import ai.djl.nn.Block;
import ai.djl.nn.SequentialBlock;
import ai.djl.training.ParameterStore;
import java.util.stream.Stream;

/**
 * Predicts with a {@link SequentialBlock} as DJL does, but keeps no list of every child's output.
 * DJL's own loop does, even when it is not asked for them, so none of them could be freed early.
 */
public final class PlainSequence {
  /** Whether a class runs as {@code SequentialBlock} does, as DJL's {@code Mlp} does. */
  private static final ClassValue<Boolean> IS_PLAIN =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return type == SequentialBlock.class
              || (Stream.of(type.getDeclaredMethods())
                      .noneMatch(method -> method.getName().matches("forward.*|getChildren"))
                  && get(type.getSuperclass()));
        }
      };

  private PlainSequence() {}

  /** The same as {@code block.forward(store, inputs, false)}, for any block. */
  public static NDList predict(Block block, ParameterStore store, NDList inputs) {
    if (!(block instanceof SequentialBlock)
        || ((SequentialBlock) block).isReturnIntermediate()
        || !IS_PLAIN.get(block.getClass())) {
      return block.forward(store, inputs, false);
    }
    NDList current = inputs;
    for (Block child : block.getChildren().values()) {
      current = predict(child, store, current);
    }
    return current;
  }
}
