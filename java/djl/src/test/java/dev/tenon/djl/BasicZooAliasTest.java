package dev.tenon.djl;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import ai.djl.engine.Engine;
import ai.djl.engine.EngineProvider;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The names under which DJL finds Tenon, with empty files in the place of other jars' classes. */
class BasicZooAliasTest {
  private static final String ZOO = "ai/djl/basicmodelzoo/BasicZooProvider.class";

  @TempDir Path folder;

  private Set<String> namesBeside(String... classes) throws IOException {
    Path jar = Files.createTempDirectory(folder, "jar");
    for (String name : classes) {
      Files.createDirectories(jar.resolve(name).getParent());
      Files.createFile(jar.resolve(name));
    }
    Engine tenon = Engine.getInstance();
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    Set<String> names = new TreeSet<>();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, usual)) {
      thread.setContextClassLoader(loader);
      for (EngineProvider provider : ServiceLoader.load(EngineProvider.class)) {
        if (provider.getClass().getPackage() == TenonEngine.class.getPackage()) {
          assertSame(tenon, provider.getEngine());
          names.add(provider.getEngineName());
        }
      }
    } finally {
      thread.setContextClassLoader(usual);
    }
    return names;
  }

  @Test
  void theZooGetsANameThatItKnows() throws IOException {
    assertEquals(Set.of("MXNet", "Tenon"), namesBeside(ZOO));
  }

  @Test
  void noNameIsTakenWithoutNeed() throws IOException {
    assertEquals(Set.of("Tenon"), namesBeside());
    assertEquals(Set.of("Tenon"), namesBeside(ZOO, "ai/djl/mxnet/engine/MxEngineProvider.class"));
    assertEquals(Set.of("Tenon"), namesBeside(ZOO, "ai/djl/pytorch/engine/PtEngineProvider.class"));
  }
}
