import ai.djl.Device;
import ai.djl.ModelException;
import ai.djl.huggingface.translator.TextEmbeddingTranslatorFactory;
import ai.djl.inference.Predictor;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.translate.TranslateException;
import com.google.gson.JsonParser;
import dev.tenon.GraphModel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Turns sentences into vectors with an ONNX model, and DJL's own tokenizer and translator. */
public final class Embed {
  private static final String MODEL = "Xenova/all-MiniLM-L6-v2";

  private static final String USAGE =
      String.join(
          System.lineSeparator(),
          "Embeds sentences with " + MODEL + ", and tells how alike they are.",
          "",
          "  SENTENCE...  after --, a sentence may start with two dashes",
          "  --model DIR  a folder with tokenizer.json, and model.onnx or onnx/model.onnx",
          "               (default: download 90 MB, once)",
          "  --device D   cpu, gpu, or gpu:INDEX (default: a GPU if there is one)",
          "  --json       print only the whole vectors, as a JSON list on a line for each");

  private static final List<String> OPTIONS = List.of("--model", "--device");
  private static final int BATCH_SIZE = 32;
  private static final int NUMBERS_SHOWN = 6;
  private static final int FAILURE = 1;
  private static final int MISUSE = 2;

  /** The longest text that the model was made for. The rest of a longer one is left out. */
  private static final int MOST_TOKENS = 256;

  private final Map<String, String> options = new HashMap<>();
  private final List<String> sentences = new ArrayList<>();

  private Embed(String... args) {
    for (Deque<String> words = new ArrayDeque<>(List.of(args)); !words.isEmpty(); ) {
      String word = words.pop();
      String[] option = word.split("=", 2);
      if (word.equals("--")) {
        sentences.addAll(words);
        words.clear();
      } else if (word.equals("--help") || word.equals("-h")) {
        System.out.println(USAGE);
        System.exit(0);
      } else if (word.equals("--json")) {
        options.put(word, "");
      } else if (OPTIONS.contains(option[0])) {
        String value = option.length == 2 ? option[1] : words.poll();
        require(value != null && !value.isEmpty(), option[0] + " needs a value");
        options.put(option[0], value);
      } else {
        require(!word.startsWith("--"), "unknown option '" + word + "'");
        sentences.add(word);
      }
    }
    require(!sentences.isEmpty(), "give one or more sentences");
    require(
        options.getOrDefault("--device", "cpu").matches("cpu|gpu(:[0-9]{1,4})?"),
        "--device must be cpu, gpu or gpu:INDEX");
  }

  /** Runs the sample; {@code --help} lists the options. */
  public static void main(String[] args) {
    System.setProperty("slf4j.internal.verbosity", "ERROR");
    // DJL otherwise contacts a cloud metadata address as it starts.
    System.setProperty("OPT_OUT_TRACKING", "true");
    // Hub fetches the model, so DJL has nothing to download.
    System.setProperty("ai.djl.offline", "true");
    // Where DJL sees CUDA, it would download a tokenizer library that is built for it.
    System.setProperty("RUST_FLAVOR", "cpu");
    Embed program = new Embed(args);
    try {
      program.print(program.embed());
    } catch (IOException | ModelException | TranslateException | RuntimeException e) {
      exit(FAILURE, e.getMessage() == null ? e.toString() : e.getMessage());
    }
  }

  private List<float[]> embed() throws IOException, ModelException, TranslateException {
    Path folder = options.containsKey("--model") ? Path.of(options.get("--model")) : download();
    if (!Files.isRegularFile(folder.resolve("tokenizer.json"))) {
      throw new IOException(folder + " is not a folder with a tokenizer.json");
    }
    String device = options.get("--device");
    Criteria<String, float[]> criteria =
        Criteria.builder()
            .setTypes(String.class, float[].class)
            .optModelPath(folder)
            .optDevice(device == null ? null : Device.fromName(device.replace(":", "")))
            .optTranslatorFactory(new TextEmbeddingTranslatorFactory())
            .optArgument("includeTokenTypes", true)
            .optArgument("padding", true)
            .optArgument("maxLength", MOST_TOKENS)
            .build();
    List<float[]> vectors = new ArrayList<>();
    try (ZooModel<String, float[]> model = criteria.loadModel();
        Predictor<String, float[]> predictor = model.newPredictor()) {
      for (int start = 0; start < sentences.size(); start += BATCH_SIZE) {
        int end = Math.min(start + BATCH_SIZE, sentences.size());
        vectors.addAll(predictor.batchPredict(sentences.subList(start, end)));
      }
    }
    return vectors;
  }

  private static Path download() throws IOException {
    Hub.fetch(MODEL, "onnx/model.onnx", file -> GraphModel.load(file).close());
    return Hub.fetch(MODEL, "tokenizer.json", Embed::checkJson).getParent();
  }

  private static void checkJson(Path file) {
    try {
      JsonParser.parseString(Files.readString(file)).getAsJsonObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void print(List<float[]> vectors) {
    if (options.containsKey("--json")) {
      vectors.forEach(vector -> System.out.println(Arrays.toString(vector)));
      return;
    }
    for (int i = 0; i < vectors.size(); i++) {
      float[] vector = vectors.get(i);
      System.out.printf(Locale.ROOT, "%d: %s%n   [", i + 1, sentences.get(i));
      for (int place = 0; place < Math.min(NUMBERS_SHOWN, vector.length); place++) {
        System.out.printf(Locale.ROOT, "%.6f, ", vector[place]);
      }
      System.out.printf(Locale.ROOT, "...] (%d numbers)%n", vector.length);
    }
    for (int i = 0; i < vectors.size(); i++) {
      for (int j = i + 1; j < vectors.size(); j++) {
        double cosine = dot(vectors.get(i), vectors.get(j)); // The translator gives unit vectors.
        System.out.printf(
            Locale.ROOT, "cosine similarity of %d and %d: %.4f%n", i + 1, j + 1, cosine);
      }
    }
  }

  private static double dot(float[] a, float[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) {
      sum += a[i] * b[i];
    }
    return sum;
  }

  private static void require(boolean condition, String fault) {
    if (!condition) {
      exit(MISUSE, fault + " (see --help)");
    }
  }

  private static void exit(int status, String message) {
    System.err.println("embed: " + message);
    System.exit(status);
  }
}
