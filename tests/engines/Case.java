import ai.djl.ndarray.NDManager;

/** One thing that every engine is asked to do. */
final class Case {
  /** Does it, and describes the result as {@link Outcome} does. */
  interface Body {
    String run(NDManager manager, NDManager argumentManager) throws Exception;
  }

  final String name;

  /** The method or class of DJL's that the case covers. */
  final Object subject;

  final Body body;

  Case(String name, Object subject, Body body) {
    this.name = name;
    this.subject = subject;
    this.body = body;
  }
}
