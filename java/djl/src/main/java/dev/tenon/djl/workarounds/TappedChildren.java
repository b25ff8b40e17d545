package dev.tenon.djl.workarounds;

import ai.djl.ndarray.NDList;
import ai.djl.nn.AbstractBlock;
import ai.djl.nn.Block;
import ai.djl.nn.BlockList;
import ai.djl.training.ParameterStore;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * A block's list of children, which shows their outputs to taps. DJL has no hook for that, but its
 * containers run whatever {@link #values()} gives, while {@code getChildren()} iterates over the
 * pairs. So a program still sees its own blocks.
 *
 * <p>The list takes the place of the protected field {@code AbstractBlock.children} for as long as
 * it has a tap. Wrapping the children through DJL's public methods would rename their parameters,
 * and works for {@code SequentialBlock} alone.
 */
public final class TappedChildren extends BlockList {
  /** Sees the outputs of one block's children in training. */
  public interface Tap {
    /** Whether the tap wants to see the present batch. */
    boolean isOpen();

    /** Comes before a child's forward pass. */
    void childStarts();

    /** Comes after it. */
    void accept(String child, NDList outputs, ParameterStore store);
  }

  private final List<Tap> taps = new CopyOnWriteArrayList<>();

  private final BlockList original;

  /** The two lists share their contents, so a child that is added meanwhile is in both. */
  private TappedChildren(BlockList original) {
    super(original.keys(), original.values());
    this.original = original;
  }

  /** Adds a tap, and gives what removes it. */
  public static synchronized Runnable attach(AbstractBlock block, Tap tap) {
    try {
      Field field = AbstractBlock.class.getDeclaredField("children");
      field.setAccessible(true);
      BlockList children = (BlockList) field.get(block);
      TappedChildren tapped =
          children instanceof TappedChildren
              ? (TappedChildren) children
              : new TappedChildren(children);
      field.set(block, tapped);
      tapped.taps.add(tap);
      return () -> tapped.detach(tap, field, block);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  private void detach(Tap tap, Field field, AbstractBlock block) {
    synchronized (TappedChildren.class) {
      try {
        if (taps.remove(tap) && taps.isEmpty() && field.get(block) == this) {
          field.set(block, original);
        }
      } catch (IllegalAccessException e) {
        throw unsupported(e);
      }
    }
  }

  private static UnsupportedOperationException unsupported(ReflectiveOperationException cause) {
    return new UnsupportedOperationException("cannot see the layers' outputs in this DJL", cause);
  }

  @Override
  public List<Block> values() {
    if (taps.stream().noneMatch(Tap::isOpen)) {
      return super.values();
    }
    List<Block> blocks = new ArrayList<>();
    for (int i = 0; i < size(); i++) {
      blocks.add(tapped(keyAt(i), valueAt(i)));
    }
    return blocks;
  }

  private Block tapped(String name, Block child) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          // The one boolean of forward() is `training`. The overload without it always trains.
          boolean trains =
              method.getName().equals("forward") && !Arrays.asList(arguments).contains(false);
          if (trains) {
            taps.forEach(Tap::childStarts);
          }
          Object result;
          try {
            result = method.invoke(child, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
          if (trains) {
            for (Tap tap : taps) {
              tap.accept(name, (NDList) result, (ParameterStore) arguments[0]);
            }
          }
          return result;
        };
    return (Block)
        Proxy.newProxyInstance(Block.class.getClassLoader(), new Class<?>[] {Block.class}, handler);
  }
}
