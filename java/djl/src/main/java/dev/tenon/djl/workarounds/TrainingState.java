package dev.tenon.djl.workarounds;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.training.ParameterStore;
import ai.djl.training.Trainer;
import ai.djl.training.optimizer.Optimizer;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collection;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What a checkpoint needs of a trainer and its optimiser, all of which DJL keeps private. */
public final class TrainingState {
  /** The type of the maps that {@code Optimizer.withDefaultState} fills. */
  private static final String STATE_TYPE =
      "java.util.Map<java.lang.String, java.util.Map<ai.djl.Device, ai.djl.ndarray.NDArray>>";

  private TrainingState() {}

  /** The store that has each parameter's copy on each training device. */
  public static ParameterStore parameterStore(Trainer trainer) {
    return read(field(Trainer.class, "parameterStore"), trainer);
  }

  /** The optimiser's own map of the number of updates, by parameter id. */
  public static Map<String, Integer> updateCounts(Optimizer optimizer) {
    return read(field(Optimizer.class, "updateCounts"), optimizer);
  }

  /** Replaces the counts, and the greatest of them, which the learning rate follows. */
  public static void setUpdateCounts(Optimizer optimizer, Map<String, Integer> counts) {
    updateCounts(optimizer).clear();
    updateCounts(optimizer).putAll(counts);
    try {
      field(Optimizer.class, "numUpdate")
          .setInt(optimizer, counts.values().stream().max(Integer::compare).orElse(0));
    } catch (IllegalAccessException e) {
      throw unreachable(e);
    }
  }

  /**
   * The optimiser's own maps of arrays, by the name of the field and then by parameter id.
   *
   * @throws UnsupportedOperationException if it may keep state in another form
   */
  public static Map<String, Map<String, Map<Device, NDArray>>> arrays(Optimizer optimizer) {
    Map<String, Map<String, Map<Device, NDArray>>> all = new TreeMap<>();
    for (Class<?> type = optimizer.getClass();
        type != Optimizer.class;
        type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (Modifier.isStatic(field.getModifiers()) || !isContainer(field.getType())) {
          continue;
        }
        if (!field.getGenericType().getTypeName().equals(STATE_TYPE)
            || all.containsKey(field.getName())) {
          throw new UnsupportedOperationException(
              String.format(
                  "a checkpoint cannot hold the field %s of %s. An optimiser must keep its state in"
                      + " maps for Optimizer.withDefaultState, each under a name of its own",
                  field.getName(), type.getName()));
        }
        all.put(field.getName(), read(field(type, field.getName()), optimizer));
      }
    }
    return all;
  }

  private static boolean isContainer(Class<?> type) {
    return Stream.of(Map.class, Collection.class, NDArray.class, NDArray[].class, Optimizer.class)
        .anyMatch(kind -> kind.isAssignableFrom(type));
  }

  private static Field field(Class<?> type, String name) {
    try {
      Field field = type.getDeclaredField(name);
      field.trySetAccessible();
      return field;
    } catch (NoSuchFieldException e) {
      throw unreachable(e);
    }
  }

  @SuppressWarnings("unchecked")
  private static <T> T read(Field field, Object owner) {
    try {
      return (T) field.get(owner);
    } catch (IllegalAccessException e) {
      throw unreachable(e);
    }
  }

  private static UnsupportedOperationException unreachable(ReflectiveOperationException cause) {
    return new UnsupportedOperationException(
        "a checkpoint cannot reach the state of this trainer or optimiser: " + cause, cause);
  }
}
