package example;

import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.net.Proxy;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** Deploys a folder in Tomcat several times, and tells what is left of it afterwards. */
public final class Redeploy {
  private static final int DEPLOYMENTS = 4;

  /** JNA's own thread lingers for half a minute. */
  private static final int COLLECTIONS = 90;

  private Redeploy() {}

  /** The argument is the folder. */
  public static void main(String[] args) throws Exception {
    Tomcat tomcat = new Tomcat();
    tomcat.getHost();
    tomcat.setPort(0);
    tomcat.getConnector().setProperty("address", "127.0.0.1");
    tomcat.start();
    List<WeakReference<ClassLoader>> loaders = new ArrayList<>();
    while (loaders.size() < DEPLOYMENTS) {
      loaders.add(serveOnce(tomcat, Path.of(args[0]).toAbsolutePath()));
    }
    for (int i = 0; i < COLLECTIONS && leftOf(loaders) + cleaners() > 0; i++) {
      System.gc();
      Thread.sleep(1000);
    }
    System.out.println(leftOf(loaders) + " loaders and " + cleaners() + " cleaners are left");
    tomcat.stop();
    tomcat.destroy();
  }

  private static WeakReference<ClassLoader> serveOnce(Tomcat tomcat, Path folder) throws Exception {
    Context context = tomcat.addContext("", folder.toString());
    Tomcat.addServlet(context, "work", "example.WorkServlet");
    context.addServletMappingDecoded("/", "work");
    URI page = URI.create("http://127.0.0.1:" + tomcat.getConnector().getLocalPort() + "/");
    try (InputStream in = page.toURL().openConnection(Proxy.NO_PROXY).getInputStream()) {
      System.out.println(new String(in.readAllBytes(), StandardCharsets.UTF_8));
    }
    WeakReference<ClassLoader> loader = new WeakReference<>(context.getLoader().getClassLoader());
    tomcat.getHost().removeChild(context);
    return loader;
  }

  private static long leftOf(List<WeakReference<ClassLoader>> loaders) {
    return loaders.stream().filter(loader -> loader.get() != null).count();
  }

  /** The only Java threads that Tenon and JNA start are cleaners. */
  private static long cleaners() {
    return Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().matches("Cleaner-.*|JNA Cleaner"))
        .count();
  }
}
