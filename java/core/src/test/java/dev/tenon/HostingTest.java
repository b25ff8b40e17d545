package dev.tenon;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.jna.Native;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a server needs: threads and applications that come and go leave nothing behind. */
class HostingTest {
  @Test
  void aThreadForEachRequestTakesNoMoreDirectMemoryThanOneThread() throws Exception {
    DoubleAdder total = new DoubleAdder();
    Runnable request = () -> Scope.run(() -> total.add(NDArray.zeros(3).add(1).sum().item()));
    request.run();
    leaveABurstOfThreadsBehind();
    long before = directBuffers();
    for (int i = 0; i < 500; i++) {
      Thread thread = new Thread(request);
      thread.start();
      thread.join();
    }
    assertEquals(3 * 501, total.sum());
    assertTrue(directBuffers() - before < 10, directBuffers() - before + " more buffers");
  }

  /** They all live at once, so each has a buffer of its own, which is then collected. */
  private static void leaveABurstOfThreadsBehind() throws InterruptedException {
    Thread[] threads = new Thread[300];
    Phaser allHaveCalled = new Phaser(threads.length);
    for (int i = 0; i < threads.length; i++) {
      threads[i] =
          new Thread(
              () -> {
                NDArray.zeros(1).close();
                allHaveCalled.arriveAndAwaitAdvance();
              });
      threads[i].start();
    }
    for (Thread thread : threads) {
      thread.join();
    }
    long withTheirs = directBuffers();
    for (int i = 0; i < 100 && directBuffers() > withTheirs - threads.length; i++) {
      System.gc();
      Thread.sleep(20);
    }
  }

  private static long directBuffers() {
    return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
        .mapToLong(BufferPoolMXBean::getCount)
        .sum();
  }

  @Test
  void anApplicationCanBeUnloadedWhileItsThreadAndJnaStay(@TempDir Path folder) throws Exception {
    Tenon.version();
    WeakReference<ClassLoader> loader = runInALoaderOfItsOwn(folder.resolve("app.onnx"));
    for (int i = 0; i < 100 && loader.get() != null; i++) {
      System.gc();
      Thread.sleep(50);
    }
    assertNull(loader.get());
  }

  @SuppressWarnings("unchecked")
  private static WeakReference<ClassLoader> runInALoaderOfItsOwn(Path file) throws Exception {
    ClassLoader server =
        new ClassLoader(ClassLoader.getPlatformClassLoader()) {
          @Override
          protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!name.startsWith(Native.class.getPackageName())) {
              throw new ClassNotFoundException(name);
            }
            return Native.class.getClassLoader().loadClass(name);
          }
        };
    URL[] homes = {homeOf(Tenon.class), homeOf(Application.class)};
    try (URLClassLoader loader = new URLClassLoader(homes, server)) {
      Object application =
          loader.loadClass(Application.class.getName()).getConstructor().newInstance();
      assertEquals(12.0, ((Function<Path, Double>) application).apply(file));
      return new WeakReference<>(loader);
    }
  }

  private static URL homeOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  /** It uses both kinds of callback, and closes nothing. */
  public static final class Application implements Function<Path, Double> {
    @Override
    public Double apply(Path file) {
      List<Export.Input> inputs = List.of(new Export.Input("x", NDArray.zeros(1, 2)));
      Export.toOnnx(file, x -> List.of(x.get(0).relu()), inputs, List.of("y"), Map.of());
      List<NDArray> x = List.of(NDArray.zeros(4).setRequiresGrad(true));
      CustomGradient.attach("thrice", x, x, (in, out, grads) -> List.of(grads.get(0).multiply(3)))
          .get(0)
          .sum()
          .backward();
      return x.get(0).grad().sum().item();
    }
  }
}
