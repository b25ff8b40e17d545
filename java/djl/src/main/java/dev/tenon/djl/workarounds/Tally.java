package dev.tenon.djl.workarounds;

import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.loss.Loss;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * One sum or count of an evaluator. DJL shows only their quotient, from which the figure of several
 * ranks cannot be had, and keeps them in private maps from an accumulator's key to a number.
 */
public final class Tally {
  /** What is added up. */
  public enum Kind {
    EXAMPLES,
    BATCHES,
    BATCH_MEANS
  }

  /** What this one adds up. */
  public final Kind kind;

  private final Map<String, Number> map;
  private final String key;

  private Tally(Kind kind, Map<String, Number> map, String key) {
    this.kind = kind;
    this.map = map;
    this.key = key;
  }

  /**
   * The tallies of some evaluators and of those inside them, in the same order in every JVM. {@code
   * opaque} hears of each evaluator that keeps its sums in another way.
   */
  public static List<Tally> allOf(
      List<Evaluator> evaluators, List<String> keys, Consumer<Evaluator> opaque) {
    List<Tally> all = new ArrayList<>();
    Set<Evaluator> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    evaluators.forEach(evaluator -> collect(evaluator, keys, seen, all));
    if (!all.isEmpty()) {
      for (Evaluator evaluator : evaluators) {
        List<Tally> own = new ArrayList<>();
        seen.clear();
        collect(evaluator, keys, seen, own);
        if (own.isEmpty()) {
          opaque.accept(evaluator);
        }
      }
    }
    return all;
  }

  @SuppressWarnings("unchecked")
  private static void collect(
      Evaluator evaluator, List<String> keys, Set<Evaluator> seen, List<Tally> all) {
    if (!seen.add(evaluator)) {
      return;
    }
    List<Tally> own = new ArrayList<>();
    for (Object value : fieldValues(evaluator)) {
      for (Object part : value instanceof Collection ? (Collection<?>) value : List.of(value)) {
        if (part instanceof Evaluator) {
          collect((Evaluator) part, keys, seen, all);
        }
      }
      if (value instanceof Map) {
        ((Map<?, ?>) value)
            .entrySet().stream()
                .filter(entry -> entry.getKey() instanceof String && keys.contains(entry.getKey()))
                .filter(entry -> isPlainNumber(entry.getValue()))
                .sorted(Comparator.comparing(entry -> (String) entry.getKey()))
                .forEach(
                    entry ->
                        own.add(
                            new Tally(
                                kindOf(evaluator, entry.getValue()),
                                (Map<String, Number>) value,
                                (String) entry.getKey())));
      }
    }
    // A count without its sum must stay as it is, or their quotient would be wrong.
    if (own.size() > keys.size()) {
      all.addAll(own);
    }
  }

  private static boolean isPlainNumber(Object value) {
    return isReal(value) || value instanceof Long || value instanceof Integer;
  }

  private static boolean isReal(Object value) {
    return value instanceof Float || value instanceof Double;
  }

  private static Kind kindOf(Evaluator evaluator, Object value) {
    if (!(evaluator instanceof Loss)) {
      return Kind.EXAMPLES;
    }
    return isReal(value) ? Kind.BATCH_MEANS : Kind.BATCHES;
  }

  private static List<Object> fieldValues(Evaluator evaluator) {
    List<Object> values = new ArrayList<>();
    for (Class<?> type = evaluator.getClass(); type != null; type = type.getSuperclass()) {
      Field[] fields = type.getDeclaredFields();
      Arrays.sort(fields, Comparator.comparing(Field::getName));
      for (Field field : fields) {
        try {
          if (!Modifier.isStatic(field.getModifiers())
              && field.trySetAccessible()
              && field.get(evaluator) != null) {
            values.add(field.get(evaluator));
          }
        } catch (IllegalAccessException e) {
          throw new AssertionError(field + " was made accessible", e);
        }
      }
    }
    return values;
  }

  /** The present value. */
  public double get() {
    return map.get(key).doubleValue();
  }

  /** Replaces the value, in the type that it has. */
  public void set(double value) {
    Number old = map.get(key);
    if (old instanceof Float) {
      map.put(key, (float) value);
    } else if (old instanceof Double) {
      map.put(key, value);
    } else if (old instanceof Long) {
      map.put(key, Math.round(value));
    } else {
      map.put(key, (int) Math.round(value));
    }
  }
}
