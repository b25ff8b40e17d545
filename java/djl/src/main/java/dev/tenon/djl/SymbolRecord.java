package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.ndarray.NDManager;
import ai.djl.nn.Parameter;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.tenon.GraphModel;
import dev.tenon.NDArray;
import dev.tenon.WeightFile;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A symbol block's part of DJL's {@code .params} file. It starts with a version byte.
 *
 * <p>Versions up to 3 are those of DJL's MXNet engine: the symbol's JSON (in version 3 only), the
 * names of the inputs, and a parameter for each variable of the symbol, an empty one for an input.
 * An ONNX graph stays in its own file, so its record holds only a count and the parameters.
 */
final class SymbolRecord {
  private static final int WITH_SYMBOL = 3;

  /** Far from the versions that DJL may yet use. */
  private static final int ONNX_PARAMETERS = 101;

  private SymbolRecord() {}

  /** Whether a block's record starts with a symbol. Other blocks have a version 3 too. */
  static boolean holdsSymbol(DataInputStream in) throws IOException {
    return in.read() == WITH_SYMBOL && in.readInt() > 0 && in.read() == '{';
  }

  static void write(BoundGraph graph, DataOutputStream out) throws IOException {
    if (!graph.isMxnet()) {
      out.writeByte(ONNX_PARAMETERS);
      out.writeInt(graph.parameters.size());
      for (Parameter parameter : graph.parameters.values()) {
        parameter.save(out);
      }
      return;
    }
    String symbol = symbolOf(graph);
    byte[] text = symbol.getBytes(StandardCharsets.UTF_8);
    out.writeByte(WITH_SYMBOL);
    out.writeInt(text.length);
    out.write(text);
    List<String> variables = variablesOf(symbol);
    List<String> inputs = new ArrayList<>(variables);
    inputs.removeAll(graph.parameters.keySet());
    out.writeInt(inputs.size());
    for (String name : inputs) {
      out.writeUTF(name);
    }
    for (String name : variables) {
      parameterFor(name, graph.parameters).save(out);
    }
  }

  /**
   * Gives {@code present}, with new arrays in its parameters, or else the graph that is to replace
   * it, which keeps the parameters that the two have in common.
   *
   * @param present the block's graph, or null
   * @param spareSymbol for a record that holds no symbol, if there is no graph; may be null
   */
  static BoundGraph read(
      DataInputStream in, BoundGraph present, String spareSymbol, NDManager owner)
      throws IOException, MalformedModelException {
    int version = in.readUnsignedByte();
    if (version == ONNX_PARAMETERS) {
      readOnnxParameters(in, present, owner);
      return present;
    }
    if (version > WITH_SYMBOL) {
      throw new MalformedModelException("a symbol block has the unknown version " + version);
    }
    if (present != null && !present.isMxnet()) {
      throw new MalformedModelException("it was not saved for an ONNX model's block");
    }
    String ownSymbol = present == null ? spareSymbol : symbolOf(present);
    String symbol = version == WITH_SYMBOL ? readText(in) : ownSymbol;
    if (symbol == null) {
      throw new MalformedModelException("it holds no symbol, and needs its -symbol.json file");
    }
    for (int left = in.readInt(); left > 0; left--) {
      in.readUTF(); // The inputs are also the variables that have no value.
    }
    Map<String, Parameter> known = present == null ? Map.of() : present.parameters;
    Map<String, Parameter> loaded = new LinkedHashMap<>();
    for (String name : variablesOf(symbol)) {
      Parameter parameter = parameterFor(name, known);
      parameter.load(owner, in);
      if (parameter.isInitialized()) {
        loaded.put(name, parameter);
      }
    }
    if (present != null && symbol.equals(ownSymbol) && loaded.keySet().equals(known.keySet())) {
      return present;
    }
    GraphModel model = load(symbol, loaded, owner);
    // The model has read its own copies, which new parameters can use.
    loaded.values().stream()
        .filter(parameter -> !known.containsKey(parameter.getName()))
        .forEach(Parameter::close);
    return BoundGraph.of(model, known, owner, true);
  }

  private static void readOnnxParameters(DataInputStream in, BoundGraph graph, NDManager owner)
      throws IOException, MalformedModelException {
    if (graph == null || graph.isMxnet()) {
      throw new MalformedModelException(
          "it holds the parameters of an ONNX model; load that model's file to get the block");
    }
    int count = in.readInt();
    if (count != graph.parameters.size()) {
      throw new MalformedModelException(
          "the ONNX model has "
              + count
              + " parameters there, but "
              + graph.parameters.size()
              + " in the block; cut the block as it was cut before saving");
    }
    for (Parameter parameter : graph.parameters.values()) {
      parameter.load(owner, in);
    }
  }

  private static Parameter parameterFor(String name, Map<String, Parameter> known) {
    return known.containsKey(name) ? known.get(name) : BoundGraph.emptyParameter(name, false);
  }

  /** Memory grows with what is read, so a damaged length costs nothing. */
  private static String readText(DataInputStream in) throws IOException {
    int length = in.readInt();
    byte[] text = in.readNBytes(length);
    if (text.length < length) {
      throw new EOFException();
    }
    return new String(text, StandardCharsets.UTF_8);
  }

  /** MXNet writes the nodes in the order in which it lists the variables. */
  private static List<String> variablesOf(String symbol) {
    List<String> names = new ArrayList<>();
    try {
      for (JsonElement element :
          JsonParser.parseString(symbol).getAsJsonObject().getAsJsonArray("nodes")) {
        JsonObject node = element.getAsJsonObject();
        if (node.get("op").getAsString().equals("null")) {
          names.add(node.get("name").getAsString());
        }
      }
    } catch (RuntimeException e) {
      throw new IllegalArgumentException("its symbol is not a list of nodes in JSON", e);
    }
    return names;
  }

  private static String symbolOf(BoundGraph graph) throws IOException {
    try (ScratchFolder scratch = new ScratchFolder()) {
      Path file = scratch.path.resolve("block-symbol.json");
      graph.save(file, null);
      return Files.readString(file);
    }
  }

  private static GraphModel load(String symbol, Map<String, Parameter> values, NDManager owner)
      throws IOException, MalformedModelException {
    try (ScratchFolder scratch = new ScratchFolder()) {
      Path file = Files.writeString(scratch.path.resolve("block-symbol.json"), symbol);
      Path weights = scratch.path.resolve("block.safetensors");
      Map<String, NDArray> arrays = new LinkedHashMap<>();
      values.forEach((name, parameter) -> arrays.put(name, Ops.value(parameter.getArray())));
      Errors.run(() -> WeightFile.save(weights, arrays));
      try {
        return GraphFiles.open(file, weights, owner.getDevice());
      } catch (MalformedModelException e) {
        String message =
            e.getMessage()
                .replace(file.toString(), "its symbol")
                .replace(weights.toString(), "its parameters");
        throw new MalformedModelException(message, e.getCause());
      }
    }
  }
}
