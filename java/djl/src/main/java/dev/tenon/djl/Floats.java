package dev.tenon.djl;

/** DJL passes settings as floats, and the engine takes doubles. */
final class Floats {
  private Floats() {}

  /** The number that a program wrote: 0.01 for 0.01f, which a cast makes 0.009999999776. */
  static double asWritten(float value) {
    if (value == Math.rint(value)) {
      return value;
    }
    double written = Double.parseDouble(Float.toString(value));
    return (float) written == value ? written : value;
  }

  /** The end of a range, moved back if rounding would make the last element equal to it. */
  static double openEnd(float start, float stop, float step) {
    double from = asWritten(start);
    double to = asWritten(stop);
    double by = asWritten(step);
    double steps = Math.ceil((to - from) / by) - 1;
    double last = from + steps * by;
    // A step that is finer than the floats near the end rounds many elements, and is left alone.
    boolean reachesEnd =
        steps > 0 && (float) last == stop && Math.abs(to - last) < Math.abs(by / 2);
    return reachesEnd ? last - by / 2 : to;
  }
}
