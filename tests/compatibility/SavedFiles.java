import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.core.Linear;
import ai.djl.training.ParameterStore;
import dev.tenon.DType;
import dev.tenon.Device;
import dev.tenon.NDArray;
import dev.tenon.Tenon;
import dev.tenon.WeightFile;
import dev.tenon.djl.Weights;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/**
 * {@code save FOLDER} writes a file in each way that Tenon 0.1.0 could, and {@code show FOLDER}
 * prints what those files hold.
 */
public final class SavedFiles {
  private static final String[] DTYPES = {
    "FLOAT32", "FLOAT64", "FLOAT16", "BFLOAT16", "UINT8", "INT8", "INT32", "INT64", "BOOL"
  };

  private SavedFiles() {}

  /** Saves or shows. */
  public static void main(String[] args) throws IOException, MalformedModelException {
    System.out.println("Tenon " + Tenon.version());
    if (args[0].equals("save")) {
      save(Files.createDirectories(Path.of(args[1])));
    } else {
      show(Path.of(args[1]));
    }
  }

  private static Block layer(NDManager manager) {
    Block block = Linear.builder().setUnits(2).build();
    block.initialize(manager, DataType.FLOAT32, new Shape(1, 3));
    return block;
  }

  private static void save(Path folder) throws IOException {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    for (String dtype : DTYPES) {
      arrays.put(dtype, NDArray.arange(0, 6).reshape(2, 3).to(DType.valueOf(dtype)));
    }
    WeightFile.save(folder.resolve("arrays.safetensors"), arrays, Map.of("epoch", "3"));

    try (Model model = Model.newInstance("layer", ai.djl.Device.cpu())) {
      Block block = layer(model.getNDManager());
      for (Parameter parameter : block.getParameters().values()) {
        boolean isBias = parameter.getName().equals("bias");
        float[] values = isBias ? new float[] {0.5f, -1} : new float[] {1, 2, 3, 4, 5, 6};
        parameter.getArray().set(FloatBuffer.wrap(values));
      }
      model.setBlock(block);
      model.save(folder, "layer");
      Weights.at(folder.resolve("block.safetensors")).save(block, Map.of());
      NDList list = new NDList(model.getNDManager().create(new long[] {7, -8, 9}));
      Files.write(folder.resolve("list.ndlist"), list.encode());
    }
  }

  private static void show(Path folder) throws IOException, MalformedModelException {
    try (WeightFile file = WeightFile.open(folder.resolve("arrays.safetensors"))) {
      System.out.println(file.metadata());
      new TreeMap<>(file.loadAll(Device.CPU))
          .forEach(
              (name, array) ->
                  System.out.printf(
                      "%s: %s %s %s%n",
                      name,
                      array.dtype().name(),
                      Arrays.toString(array.shape()),
                      Arrays.toString(array.to(DType.FLOAT64).toDoubleArray())));
    }
    try (Model model = Model.newInstance("layer", ai.djl.Device.cpu())) {
      NDManager manager = model.getNDManager();
      model.setBlock(Linear.builder().setUnits(2).build());
      model.load(folder, "layer");
      System.out.println("model: " + output(model.getBlock(), manager));
      Block block = layer(manager);
      Weights.at(folder.resolve("block.safetensors")).loadInto(block);
      System.out.println("block: " + output(block, manager));
      NDList list = NDList.decode(manager, Files.readAllBytes(folder.resolve("list.ndlist")));
      System.out.println("list: " + Arrays.toString(list.head().toLongArray()));
    }
  }

  private static String output(Block block, NDManager manager) {
    NDList input = new NDList(manager.create(new float[] {1, 10, 100}, new Shape(1, 3)));
    NDList result = block.forward(new ParameterStore(manager, false), input, false);
    return Arrays.toString(result.head().toFloatArray());
  }
}
