import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.function.Consumer;

/** Files of models on huggingface.co, or on the mirror that HF_ENDPOINT names, downloaded once. */
final class Hub {
  private static final int PATIENCE_MILLIS = 120_000;

  private Hub() {}

  /** A download enters the cache only if {@code check} does not throw for it. */
  static Path fetch(String model, String name, Consumer<Path> check) throws IOException {
    Path home = Path.of(System.getProperty("user.home"), ".cache");
    Path file = Path.of(setting("XDG_CACHE_HOME", home.toString()), "tenon", "models", model, name);
    if (Files.exists(file)) {
      return file;
    }
    String endpoint = setting("HF_ENDPOINT", "https://huggingface.co").replaceFirst("/+$", "");
    String address = endpoint + "/" + model + "/resolve/main/" + name;
    System.err.println("downloading " + address + " to " + file.getParent());
    Path folder = Files.createDirectories(file.getParent());
    Path partial = Files.createTempFile(folder, file.getFileName().toString(), ".part");
    partial.toFile().deleteOnExit();
    try {
      download(address, partial);
      check.accept(partial);
    } catch (IOException | RuntimeException e) {
      throw new IOException("cannot download " + address + " (or use --model DIR): " + e, e);
    }
    return Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
  }

  private static void download(String address, Path file) throws IOException {
    HttpURLConnection connection = (HttpURLConnection) URI.create(address).toURL().openConnection();
    connection.setConnectTimeout(PATIENCE_MILLIS);
    connection.setReadTimeout(PATIENCE_MILLIS);
    if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
      throw new IOException("the server answered " + connection.getResponseCode());
    }
    try (InputStream in = connection.getInputStream()) {
      Files.copy(in, file, StandardCopyOption.REPLACE_EXISTING);
    }
  }

  private static String setting(String variable, String otherwise) {
    String value = System.getenv(variable);
    return value == null || value.isEmpty() ? otherwise : value;
  }
}
