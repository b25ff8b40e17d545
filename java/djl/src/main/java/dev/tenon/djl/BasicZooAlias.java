package dev.tenon.djl;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;

/**
 * Lets DJL's basic zoo load on Tenon. Its models are blocks, which any engine can run, but DJL
 * loads them only on an engine named "MXNet" or "PyTorch". So where that zoo is present and both of
 * those engines are absent, this offers Tenon as "MXNet" too. Otherwise it repeats Tenon's own
 * name.
 */
public final class BasicZooAlias implements EngineProvider {
  private final boolean isNeeded =
      isPresent("ai/djl/basicmodelzoo/BasicZooProvider")
          && !isPresent("ai/djl/mxnet/engine/MxEngineProvider")
          && !isPresent("ai/djl/pytorch/engine/PtEngineProvider");

  /** Called by DJL, through {@link java.util.ServiceLoader}. */
  public BasicZooAlias() {}

  /** Looks where DJL looks for engines and zoos. */
  private static boolean isPresent(String type) {
    ClassLoader context = Thread.currentThread().getContextClassLoader();
    ClassLoader loader = context == null ? ClassLoader.getSystemClassLoader() : context;
    return loader.getResource(type + ".class") != null;
  }

  @Override
  public String getEngineName() {
    return isNeeded ? "MXNet" : TenonEngine.NAME;
  }

  /** The alias never becomes the default engine's name. */
  @Override
  public int getEngineRank() {
    return isNeeded ? Integer.MAX_VALUE : TenonEngine.RANK;
  }

  @Override
  public Engine getEngine() {
    return TenonEngine.get();
  }
}
