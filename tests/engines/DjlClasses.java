import ai.djl.nn.Block;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import java.io.IOException;
import java.lang.reflect.Modifier;
import java.net.JarURLConnection;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Looks through DJL's jar for what the comparison has to cover. */
final class DjlClasses {
  private DjlClasses() {}

  /** The public blocks, losses and optimisers of ai.djl.nn and ai.djl.training. */
  static List<Class<?>> trainable() throws IOException {
    JarURLConnection jar =
        (JarURLConnection) Block.class.getResource("Block.class").openConnection();
    return jar.getJarFile().stream()
        .map(JarEntry::getName)
        .filter(name -> name.matches("ai/djl/(nn|training)/[\\w/]+\\.class"))
        .map(DjlClasses::load)
        .filter(
            type ->
                Modifier.isPublic(type.getModifiers()) && !Modifier.isAbstract(type.getModifiers()))
        .filter(
            type ->
                Stream.of(Block.class, Loss.class, Optimizer.class)
                    .anyMatch(base -> base.isAssignableFrom(type)))
        .collect(Collectors.toList());
  }

  private static Class<?> load(String entry) {
    try {
      return Class.forName(
          entry.replace(".class", "").replace('/', '.'), false, Block.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }
}
