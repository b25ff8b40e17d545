import ai.djl.Model;
import ai.djl.basicmodelzoo.basic.Mlp;
import ai.djl.inference.Predictor;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.nn.Block;
import ai.djl.repository.zoo.Criteria;
import ai.djl.repository.zoo.ZooModel;
import ai.djl.training.ParameterStore;
import ai.djl.translate.NoBatchifyTranslator;
import ai.djl.translate.TranslatorContext;
import ai.djl.util.Utils;
import dev.tenon.djl.Onnx;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Whole programs, with ONNX Runtime's engine on the class path: each must give what the block
 * gives.
 */
public final class Neighbours {
  private static final String INPUT = "f32(4)";
  private static final String ZOO_METADATA =
      "{'metadataVersion':'0.2','resourceType':'model','application':'cv/image_classification',"
          + "'groupId':'ai.djl.zoo','artifactId':'mlp','artifacts':[{'version':'1','name':'mlp',"
          + "'files':{},'arguments':{'width':2,'height':2,'output':2,'hidden':[3],"
          + "'blockFactory':'ai.djl.basicmodelzoo.basic.MlpBlockFactory'}}]}";

  private Neighbours() {}

  /** Computes before and after the model, which an engine without ops leaves to its helper. */
  private static final class Steps implements NoBatchifyTranslator<String, String> {
    static NDList before(NDManager manager, String input) {
      NDArray row = Samples.array(manager, input, 0).expandDims(0);
      return new NDList(row.concat(row.mul(2)));
    }

    static String after(NDArray scores) {
      return Outcome.of(scores.matMul(scores).concat(scores, 1).get(1).softmax(0));
    }

    @Override
    public NDList processInput(TranslatorContext context, String input) {
      return before(context.getNDManager(), input);
    }

    @Override
    public String processOutput(TranslatorContext context, NDList outputs) {
      return after(outputs.head());
    }
  }

  public static void main(String[] args) throws Exception {
    Path cache = Files.createTempDirectory("neighbours");
    System.setProperty("DJL_CACHE_DIR", cache.toString());
    try (Model model = Model.newInstance("mlp")) {
      NDManager manager = model.getNDManager();
      NDList batch = Steps.before(manager, INPUT);
      Block block = new Mlp(4, 2, new int[] {3});
      BlockCases.fill(block);
      block.initialize(manager, DataType.FLOAT32, batch.getShapes());
      String expected =
          Steps.after(block.forward(new ParameterStore(manager, false), batch, false).head());

      Path zoo = cache.resolve("cache/repo/model/cv/image_classification/ai/djl/zoo/mlp");
      model.setBlock(block);
      model.save(zoo.resolve("1/mlp"), "mlp");
      Files.writeString(zoo.resolve("metadata.json"), ZOO_METADATA.replace('\'', '"'));
      check("the basic zoo", criteria().optModelUrls("djl://ai.djl.zoo/mlp"), "Tenon", expected);

      Path file = cache.resolve("mlp.onnx");
      Onnx.export(block, file, batch);
      check("an ONNX file", criteria().optModelPath(file), "Tenon", expected);
      check(
          "an ONNX file",
          criteria().optModelPath(file).optEngine("OnnxRuntime"),
          "OnnxRuntime",
          expected);
      checkRepeatedUse();
    } finally {
      Utils.deleteQuietly(cache);
    }
  }

  /**
   * An array without ops makes a copy for its helper at first, and refills it at each later use.
   */
  private static void checkRepeatedUse() {
    try (NDManager manager = NDManager.newBaseManager("OnnxRuntime");
        NDManager tenon = NDManager.newBaseManager()) {
      for (String type : "f16 bf16 f32 f64 u8 i8 i32 i64 bool".split(" ")) {
        NDArray array = manager.from(Samples.array(tenon, type + "(3)", 0));
        for (int use = 0; use < 2; use++) {
          NDArray result = array.transpose();
          if (!result.getManager().getEngine().getEngineName().equals("Tenon")
              || !Outcome.of(result).equals(Outcome.of(array))) {
            throw new AssertionError(result + " is not Tenon's copy of " + array);
          }
        }
      }
    }
    System.out.println("Tenon computes for the arrays of OnnxRuntime");
  }

  private static Criteria.Builder<String, String> criteria() {
    return Criteria.builder().setTypes(String.class, String.class).optTranslator(new Steps());
  }

  private static void check(
      String what, Criteria.Builder<String, String> criteria, String engine, String expected)
      throws Exception {
    try (ZooModel<String, String> model = criteria.build().loadModel();
        Predictor<String, String> predictor = model.newPredictor()) {
      String used = model.getNDManager().getEngine().getEngineName();
      String result = predictor.predict(INPUT);
      if (!used.equals(engine) || Outcome.difference(expected, result) != null) {
        throw new AssertionError(
            what + " gave " + result + " on " + used + ", not " + expected + " on " + engine);
      }
      System.out.println(what + " runs on " + engine);
    }
  }
}
