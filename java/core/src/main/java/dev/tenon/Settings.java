package dev.tenon;

import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * Settings that come from a system property such as {@code -Dtenon.a.b}, or else from the matching
 * environment variable, {@code TENON_A_B}. Both are spelt in the same ways.
 */
public final class Settings {
  private static final Set<String> ON = Set.of("1", "true", "on", "yes");
  private static final Set<String> OFF = Set.of("0", "false", "off", "no");

  /** The variable of each property that was asked for. A JVM's environment never changes. */
  private static final Map<String, Optional<String>> VARIABLES = new ConcurrentHashMap<>();

  private static final Set<String> WARNINGS_GIVEN = ConcurrentHashMap.newKeySet();

  private Settings() {}

  /**
   * Whether a setting is 1, true, on or yes, in any case. A value that means neither on nor off
   * counts as off, with one warning.
   */
  public static boolean isOn(String property) {
    String value = get(property);
    try {
      return value != null && parseSwitch(value);
    } catch (InvalidArgumentException e) {
      ignore(source(property), value, e.getMessage());
      return false;
    }
  }

  /** The value of the property or its variable, or null if both are unset or empty. */
  static String get(String property) {
    String value = System.getProperty(property, "");
    if (!value.isEmpty()) {
      return value;
    }
    return VARIABLES
        .computeIfAbsent(property, name -> Optional.ofNullable(variable(variableName(name))))
        .orElse(null);
  }

  /** Which of the two {@link #get} reads, for messages. */
  static String source(String property) {
    return System.getProperty(property, "").isEmpty() ? variableName(property) : "-D" + property;
  }

  /** An environment variable, or null if it is unset or empty. */
  static String variable(String name) {
    String value = System.getenv(name);
    return value == null || value.isEmpty() ? null : value;
  }

  /** Hands the properties to a library that has just been loaded. It reads the variables itself. */
  static void applyProperties() {
    apply("tenon.log", level -> Tenon.setLogLevel(level.toLowerCase(Locale.ROOT)));
    apply("tenon.threads", count -> Tenon.setThreads(parseCount(count)));
    apply("tenon.simd", Tenon::setSimd);
    for (Switch each : Switch.values()) {
      apply("tenon." + each.nativeName().replace('_', '.'), value -> each.set(parseSwitch(value)));
    }
  }

  private static void apply(String property, Consumer<String> setter) {
    String value = System.getProperty(property, "").strip();
    try {
      if (!value.isEmpty()) {
        setter.accept(value);
      }
    } catch (InvalidArgumentException | UnsupportedException e) {
      ignore("-D" + property, value, e.getMessage());
    }
  }

  private static boolean parseSwitch(String value) {
    String word = value.strip().toLowerCase(Locale.ROOT);
    if (!ON.contains(word) && !OFF.contains(word)) {
      throw new InvalidArgumentException("it must be true or false");
    }
    return ON.contains(word);
  }

  private static int parseCount(String value) {
    if (!value.matches("[0-9]{1,9}")) {
      throw new InvalidArgumentException("it must be a whole number");
    }
    return Integer.parseInt(value);
  }

  private static void ignore(String source, String value, String reason) {
    String warning = "tenon: ignoring " + source + "=" + value + ": " + reason;
    if (WARNINGS_GIVEN.add(warning)) {
      System.err.println(warning.replaceAll("\\p{Cc}", "?"));
    }
  }

  private static String variableName(String property) {
    return property.toUpperCase(Locale.ROOT).replace('.', '_');
  }
}
