package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.BaseModel;
import ai.djl.Device;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.LambdaBlock;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.GradientCollector;
import dev.tenon.Tenon;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tenon under settings, in a plug-in and beside another engine, each in a JVM of its own. */
class HostsTest {
  @TempDir Path folder;

  private void assertPrints(Class<?> program, List<String> options, String... fragments)
      throws Exception {
    String output = OwnJvm.run(folder, program, options.toArray(String[]::new));
    for (String fragment : fragments) {
      assertTrue(output.contains(fragment), "\"" + fragment + "\" is missing from: " + output);
    }
  }

  @Test
  void propertiesAreSpeltAsVariablesAre() throws Exception {
    assertPrints(
        ShowsSettings.class,
        List.of("-Dtenon.threads=3", "-Dtenon.simd=baseline", "-Dtenon.keep.gradients=1"),
        "3 threads, baseline, gradient 4.0");
    assertPrints(
        ShowsSettings.class,
        List.of("-Dtenon.threads=many", "-Dtenon.simd=mmx", "-Dtenon.keep.gradients=maybe"),
        "ignoring -Dtenon.threads=many",
        "ignoring -Dtenon.simd=mmx",
        "ignoring -Dtenon.keep.gradients=maybe",
        "gradient 2.0");
  }

  @Test
  void aPlugInFindsTenonOrIsToldHow() throws Exception {
    assertPrints(PlugIn.class, List.of("-Dvia=TenonEngineProvider"), "found Tenon");
    assertPrints(PlugIn.class, List.of("-Dvia=TenonEngine"), "TenonEngineProvider.register()");
  }

  @Test
  void aModelThatTenonRefusesGoesToTheEngineThatRunsIt() throws Exception {
    Path models = folder.resolve("models");
    for (String operator : List.of("Relu", "Unheard")) {
      TinyOnnx graph = new TinyOnnx().input("x").node(operator, "y", "x").output("y");
      graph.writeTo(models.resolve(operator).resolve("model.onnx"));
    }
    Files.writeString(Files.createDirectory(models.resolve("damaged")).resolve("model.onnx"), "");
    assertPrints(
        Neighbour.class,
        List.of("-Dmodels=" + models),
        "Relu gives 3.0",
        "Unheard gives -3.0",
        "damaged gives -3.0",
        "neighbour closed");
  }

  static final class ShowsSettings {
    private ShowsSettings() {}

    public static void main(String[] args) {
      try (NDManager manager = NDManager.newBaseManager()) {
        NDArray x = manager.create(1f);
        x.setRequiresGradient(true);
        for (int batch = 0; batch < 2; batch++) {
          try (GradientCollector collector = Engine.getInstance().newGradientCollector()) {
            collector.backward(x.mul(2));
          }
        }
        System.out.printf(
            "%d threads, %s, gradient %s%n",
            Tenon.threads(), Tenon.simd(), x.getGradient().getFloat());
      }
    }
  }

  /** Holds DJL and Tenon in a class loader that the thread's own cannot see. */
  static final class PlugIn {
    private PlugIn() {}

    public static void main(String[] args) throws Exception {
      List<URL> jars = new ArrayList<>();
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
        jars.add(Path.of(entry).toUri().toURL());
      }
      ClassLoader host = ClassLoader.getPlatformClassLoader();
      Thread.currentThread().setContextClassLoader(host);
      ClassLoader plugIn = new URLClassLoader(jars.toArray(URL[]::new), host);
      String via = System.getProperty("via");
      plugIn.loadClass("dev.tenon.djl." + via).getMethod("register").invoke(null);
      if (via.endsWith("Provider")) {
        Class<?> engine = plugIn.loadClass("ai.djl.engine.Engine");
        System.out.println("found " + engine.getMethod("getInstance").invoke(null));
      }
    }
  }

  /** An engine with ONNX Runtime's name and rank, whose every model negates its input. */
  static final class Neighbour extends Engine implements EngineProvider {
    public static void main(String[] args) throws Exception {
      Engine.registerEngine(new Neighbour());
      for (File home : new File(System.getProperty("models")).listFiles()) {
        run(home.toPath());
      }
    }

    private static void run(Path home) throws Exception {
      try (ZooModel<NDList, NDList> model =
              Criteria.builder()
                  .setTypes(NDList.class, NDList.class)
                  .optModelPath(home)
                  .build()
                  .loadModel();
          Predictor<NDList, NDList> predictor = model.newPredictor()) {
        NDList input = new NDList(model.getNDManager().create(3f));
        System.out.println(
            home.getFileName() + " gives " + predictor.predict(input).head().getFloat());
      }
    }

    @Override
    public Model newModel(String name, Device device) {
      return new BaseModel(name) {
        @Override
        public void load(Path path, String prefix, Map<String, ?> options) {
          manager = newBaseManager();
          modelDir = path;
          block = LambdaBlock.singleton(NDArray::neg);
        }

        @Override
        public void close() {
          System.out.println("neighbour closed");
        }
      };
    }

    @Override
    public Engine getAlternativeEngine() {
      return null;
    }

    @Override
    public String getEngineName() {
      return "OnnxRuntime";
    }

    @Override
    public int getEngineRank() {
      return getRank();
    }

    @Override
    public int getRank() {
      return 10;
    }

    @Override
    public Engine getEngine() {
      return this;
    }

    @Override
    public String getVersion() {
      return "1";
    }

    @Override
    public boolean hasCapability(String capability) {
      return false;
    }

    @Override
    public NDManager newBaseManager() {
      return NDManager.newBaseManager();
    }

    @Override
    public NDManager newBaseManager(Device device) {
      return NDManager.newBaseManager(device);
    }
  }
}
