package dev.tenon.aliases;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;
import dev.tenon.djl.TenonEngineProvider;
import java.util.ServiceLoader;

/**
 * Offers Tenon under the name of another engine. DJL lets the first provider keep a name, so an
 * alias looks through all the providers, and offers Tenon's own name if the engine is among them.
 */
public abstract class Alias implements EngineProvider {
  private final EngineProvider tenon = new TenonEngineProvider();
  private final String name;
  private final boolean isNeeded;

  private Alias(String name) {
    this.name = name;
    isNeeded =
        ServiceLoader.load(EngineProvider.class).stream()
            .filter(provider -> !Alias.class.isAssignableFrom(provider.type()))
            .filter(provider -> !lacksItsRuntime(provider.type()))
            .noneMatch(provider -> name.equals(provider.get().getEngineName()));
  }

  /**
   * DJL's ONNX zoos are in the jar of the engine, so a program may keep that jar for them alone.
   */
  private static boolean lacksItsRuntime(Class<?> provider) {
    return provider.getName().startsWith("ai.djl.onnxruntime.")
        && provider.getResource("/ai/onnxruntime/OrtEnvironment.class") == null;
  }

  @Override
  public String getEngineName() {
    return isNeeded ? name : tenon.getEngineName();
  }

  /** An alias never becomes the default engine's name. */
  @Override
  public int getEngineRank() {
    return isNeeded ? Integer.MAX_VALUE : tenon.getEngineRank();
  }

  @Override
  public Engine getEngine() {
    return tenon.getEngine();
  }

  /** Stands in for "MXNet". */
  public static final class Mxnet extends Alias {
    /** Called by DJL, through {@link ServiceLoader}. */
    public Mxnet() {
      super("MXNet");
    }
  }

  /** Stands in for "OnnxRuntime". */
  public static final class OnnxRuntime extends Alias {
    /** Called by DJL, through {@link ServiceLoader}. */
    public OnnxRuntime() {
      super("OnnxRuntime");
    }
  }

  /** Stands in for "PyTorch". */
  public static final class PyTorch extends Alias {
    /** Called by DJL, through {@link ServiceLoader}. */
    public PyTorch() {
      super("PyTorch");
    }
  }
}
