package dev.tenon.djl;

import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;

/** The options of {@code Model.load}. Those that only tune another engine are ignored. */
final class LoadOptions {
  private final Map<String, ?> options;

  LoadOptions(Map<String, ?> options) {
    this.options = options == null ? Map.of() : options;
  }

  boolean hasParameters() {
    return !"false".equalsIgnoreCase(String.valueOf(options.get("hasParameter")));
  }

  boolean trainsParameters() {
    return Boolean.parseBoolean(String.valueOf(options.get("trainParam")));
  }

  Optional<Integer> epoch() {
    Object epoch = options.get("epoch");
    if (epoch != null && !epoch.toString().matches("[0-9]{1,9}")) {
      throw Errors.badArgument("the option \"epoch\" takes a whole number, not \"%s\"", epoch);
    }
    return Optional.ofNullable(epoch).map(Object::toString).map(Integer::valueOf);
  }

  /** The inner values to give as outputs; none for the file's own outputs. */
  String[] outputs() {
    Object names = options.get("outputs");
    if (names instanceof Collection) {
      return ((Collection<?>) names).stream().map(String::valueOf).toArray(String[]::new);
    }
    if (names != null && !(names instanceof String)) {
      throw Errors.badArgument(
          "the option \"outputs\" takes a List of names, or a String with commas between them");
    }
    return names == null
        ? new String[0]
        : Arrays.stream(((String) names).split(",")).map(String::strip).toArray(String[]::new);
  }
}
