package dev.tenon.aliases;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDList;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AliasTest {
  private static final List<String> NAMES = List.of("MXNet", "OnnxRuntime", "PyTorch");

  @TempDir Path folder;

  @Test
  void absentEnginesAreTenon() {
    assertEquals("Tenon", Engine.getDefaultEngineName());
    NAMES.forEach(name -> assertSame(Engine.getInstance(), Engine.getEngine(name)));
  }

  @Test
  void aProgramThatNamesAnEngineRunsItsModel() throws Exception {
    Files.writeString(
        folder.resolve("net-symbol.json"),
        "{'nodes': [{'op': 'null', 'name': 'data', 'inputs': []},"
            .concat("{'op': 'negative', 'name': 'minus', 'inputs': [[0, 0, 0]]}],")
            .concat("'arg_nodes': [0], 'heads': [[1, 0, 0]]}")
            .replace('\'', '"'));
    try (ZooModel<NDList, NDList> model =
            Criteria.builder()
                .setTypes(NDList.class, NDList.class)
                .optModelPath(folder)
                .optEngine("MXNet")
                .optOption("hasParameter", "false")
                .build()
                .loadModel();
        Predictor<NDList, NDList> predictor = model.newPredictor()) {
      NDList input = new NDList(model.getNDManager().create(new float[] {3}));
      assertEquals(-3, predictor.predict(input).head().getFloat());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"net.pt", "net.onnx"})
  void aFileThatTenonRefusesIsNotHandedToItsAlias(String name) throws Exception {
    Path file = Files.writeString(folder.resolve(name), "not a model");
    try (Model model = Model.newInstance("net", "PyTorch")) {
      String message =
          assertThrows(MalformedModelException.class, () -> model.load(file)).getMessage();
      assertTrue(message.contains(name), message);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aPresentEngineKeepsItsName(boolean comesFirst) throws Exception {
    Path services = Files.createDirectories(folder.resolve("META-INF/services"));
    Files.writeString(services.resolve(EngineProvider.class.getName()), Present.class.getName());
    List<URL> jars = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
      jars.add(Path.of(entry).toUri().toURL());
    }
    jars.add(comesFirst ? 0 : jars.size(), folder.toUri().toURL());

    // DJL looks for engines once in each class loader.
    Thread thread = Thread.currentThread();
    ClassLoader context = thread.getContextClassLoader();
    try (URLClassLoader loader =
        new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      thread.setContextClassLoader(loader);
      Class<?> engine = loader.loadClass(Engine.class.getName());
      assertTrue(((Set<?>) engine.getMethod("getAllEngines").invoke(null)).containsAll(NAMES));
      assertEquals("Tenon", engine.getMethod("getDefaultEngineName").invoke(null));
      Exception asked =
          assertThrows(
              InvocationTargetException.class,
              () -> engine.getMethod("getEngine", String.class).invoke(null, "OnnxRuntime"));
      assertEquals("the real engine was asked", asked.getCause().getMessage());
    } finally {
      thread.setContextClassLoader(context);
    }
  }

  /** Has the name and the rank of DJL's ONNX Runtime engine. */
  public static final class Present implements EngineProvider {
    @Override
    public String getEngineName() {
      return "OnnxRuntime";
    }

    @Override
    public int getEngineRank() {
      return 10;
    }

    @Override
    public Engine getEngine() {
      throw new UnsupportedOperationException("the real engine was asked");
    }
  }
}
