import ai.djl.Device;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The demo's command line. */
final class Options {
  static final String USAGE =
      String.join(
          System.lineSeparator(),
          "Trains LeNet on handwritten digits.",
          "",
          "  --data DIR  a folder with MNIST's four IDX files (default: the bundled digits)",
          "  --epochs N  passes over the training digits (default: 8)",
          "  --device D  cpu, gpu, or gpu:INDEX (default: a GPU if there is one)",
          "  --seed S    an integer; the same seed gives the same weights (default: 1)",
          "  --export F  writes the trained network to F as an ONNX file");

  private static final int MAX_EPOCHS = 10_000;
  private static final Pattern GPU = Pattern.compile("gpu(?::?([0-9]{1,4}))?");

  String data = "samples/data";
  int epochs = 8;
  Device device; // null leaves the choice to the engine
  int seed = 1;
  String export; // null for no file
  boolean help;

  /** Takes both "--name value" and "--name=value". Of a repeated option, the last counts. */
  Options(String... args) {
    Deque<String> words = new ArrayDeque<>(List.of(args));
    while (!words.isEmpty()) {
      String[] option = words.pop().split("=", 2);
      switch (option[0]) {
        case "--data":
          data = value(option, words);
          break;
        case "--epochs":
          epochs = integer("--epochs", value(option, words), 1, MAX_EPOCHS);
          break;
        case "--device":
          device = device(value(option, words));
          break;
        case "--seed":
          seed = integer("--seed", value(option, words), Integer.MIN_VALUE, Integer.MAX_VALUE);
          break;
        case "--export":
          export = value(option, words);
          break;
        case "--help":
        case "-h":
          help = true;
          break;
        default:
          throw new IllegalArgumentException("unknown option '" + option[0] + "'");
      }
    }
  }

  private static String value(String[] option, Deque<String> words) {
    String value = option.length == 2 ? option[1] : words.poll();
    if (value == null || value.isEmpty() || value.startsWith("--")) {
      throw new IllegalArgumentException(option[0] + " needs a value");
    }
    return value;
  }

  private static int integer(String name, String text, int least, int most) {
    if (text.matches("[-+]?[0-9]{1,18}")) {
      long value = Long.parseLong(text);
      if (value >= least && value <= most) {
        return (int) value;
      }
    }
    throw new IllegalArgumentException(
        name + " must be an integer from " + least + " to " + most + ", not '" + text + "'");
  }

  private static Device device(String name) {
    if (name.equals("cpu")) {
      return Device.cpu();
    }
    Matcher gpu = GPU.matcher(name);
    if (!gpu.matches()) {
      throw new IllegalArgumentException(
          "--device must be cpu, gpu or gpu:INDEX, not '" + name + "'");
    }
    return Device.gpu(gpu.group(1) == null ? 0 : Integer.parseInt(gpu.group(1)));
  }
}
