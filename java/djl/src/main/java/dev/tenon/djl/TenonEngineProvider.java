package dev.tenon.djl;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

/** How DJL finds the engine. Making one does not load the native library. */
public final class TenonEngineProvider implements EngineProvider {
  /** Called by DJL, through {@link java.util.ServiceLoader}. */
  public TenonEngineProvider() {}

  /**
   * Makes Tenon the default engine. Before the first use of DJL, this also works in a plug-in whose
   * jars the thread's context class loader cannot see, which is where DJL looks for engines.
   */
  public static void register() {
    Thread thread = Thread.currentThread();
    ClassLoader context = thread.getContextClassLoader();
    if (!seesTenon(context)) {
      thread.setContextClassLoader(TenonEngineProvider.class.getClassLoader());
    }
    try {
      if (Engine.getAllEngines().isEmpty()) {
        System.err.println(
            "tenon: DJL started without finding an engine, so Engine.getInstance() will fail. In a"
                + " plug-in, call dev.tenon.djl.TenonEngineProvider.register() before any other use"
                + " of DJL or of TenonEngine. In a shaded jar, merge the files in"
                + " META-INF/services. In a notebook, restart and add Tenon's jars before using DJL.");
      }
    } finally {
      thread.setContextClassLoader(context);
    }
    Engine.registerEngine(new TenonEngineProvider());
    System.setProperty("ai.djl.default_engine", TenonEngine.NAME);
  }

  private static boolean seesTenon(ClassLoader loader) {
    try {
      return Class.forName(TenonEngineProvider.class.getName(), false, loader)
          == TenonEngineProvider.class;
    } catch (ClassNotFoundException e) {
      return false;
    }
  }

  @Override
  public String getEngineName() {
    return TenonEngine.NAME;
  }

  @Override
  public int getEngineRank() {
    return TenonEngine.RANK;
  }

  @Override
  public Engine getEngine() {
    return TenonEngine.get();
  }
}
