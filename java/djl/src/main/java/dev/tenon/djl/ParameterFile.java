package dev.tenon.djl;

import ai.djl.MalformedModelException;
import ai.djl.engine.EngineException;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Block;
import ai.djl.util.Pair;
import ai.djl.util.PairList;
import dev.tenon.djl.workarounds.CountGuard;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UTFDataFormatException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * DJL's {@code .params} file: a header, then whatever the block writes. Unlike DJL's own code, both
 * directions are all or nothing.
 */
final class ParameterFile {
  /** "DJL@". */
  private static final int MAGIC = 0x444a4c40;

  private static final int VERSION = 1;

  private ParameterFile() {}

  /** Whether the file starts as one of these does. */
  static boolean recognizes(LocalFile file) throws IOException {
    return ByteBuffer.wrap(file.start(Integer.BYTES))
        .equals(ByteBuffer.allocate(Integer.BYTES).putInt(0, MAGIC));
  }

  /** Whether the file is one of these, and was saved for the block of an MXNet symbol. */
  static boolean holdsSymbol(Path file) throws IOException {
    if (!recognizes(LocalFile.of(file))) {
      return false;
    }
    try (InputStream stream = Files.newInputStream(file)) {
      DataInputStream in = CountGuard.around(stream);
      Header.read(in);
      return SymbolRecord.holdsSymbol(in);
    } catch (EOFException
        | UTFDataFormatException
        | MalformedModelException
        | IllegalArgumentException e) {
      return false;
    }
  }

  /** Replaces {@code file} only once the new one is whole. */
  static void write(Path file, Header header, Block block) throws IOException {
    AtomicFile.write(
        file,
        stream -> {
          DataOutputStream out = new DataOutputStream(stream);
          header.write(out);
          block.saveParameters(out);
        });
  }

  /** Loads the block's parameters into {@code manager}, or leaves the block as it was. */
  static Header read(InputStream stream, String source, long size, Block block, NDManager manager)
      throws IOException, MalformedModelException {
    DataInputStream in = CountGuard.around(stream);
    BlockSnapshot before = new BlockSnapshot(block);
    boolean loaded = false;
    try (NDManager staging = new StagingManager(manager, size)) {
      Header header = Header.read(in);
      block.loadParameters(staging, in);
      if (in.read() != -1) {
        throw new MalformedModelException("it goes on after the block's last parameter");
      }
      before.checkReplacements();
      before.adoptReplacements(staging, manager);
      loaded = true;
      return header;
    } catch (EOFException e) {
      throw refusal(source, "it ends before the block's last parameter", e);
    } catch (MalformedModelException e) {
      throw refusal(source, e.getMessage(), e);
    } catch (EngineException | IllegalStateException e) {
      throw e; // The device or the model is at fault, not the file.
    } catch (UTFDataFormatException | RuntimeException | OutOfMemoryError e) {
      // DJL's readers trust each count in the file, so a wrong one can fail in any of these ways.
      throw refusal(source, "it is damaged, or is for another block: " + e, e);
    } finally {
      if (!loaded) {
        before.restore();
      }
    }
  }

  private static MalformedModelException refusal(String source, String reason, Throwable cause) {
    return new MalformedModelException("cannot load " + source + ": " + reason, cause);
  }

  /** What comes before the block. */
  static final class Header {
    final String name;
    final DataType dataType;
    final PairList<String, Shape> inputs;
    final Map<String, String> properties;

    Header(
        String name,
        DataType dataType,
        PairList<String, Shape> inputs,
        Map<String, String> properties) {
      this.name = name;
      this.dataType = dataType;
      this.inputs = inputs;
      this.properties = new LinkedHashMap<>(properties);
    }

    private static Header read(DataInputStream in) throws IOException, MalformedModelException {
      in.readInt(); // the magic, by which the file was recognised
      int version = in.readInt();
      if (version != VERSION) {
        throw new MalformedModelException("its format version is " + version + ", not " + VERSION);
      }
      Header header =
          new Header(in.readUTF(), DataType.valueOf(in.readUTF()), new PairList<>(), Map.of());
      for (int left = in.readInt(); left > 0; left--) {
        header.inputs.add(in.readUTF(), Shape.decode(in));
      }
      for (int left = in.readInt(); left > 0; left--) {
        header.properties.put(in.readUTF(), in.readUTF());
      }
      return header;
    }

    private void write(DataOutputStream out) throws IOException {
      out.writeInt(MAGIC);
      out.writeInt(VERSION);
      out.writeUTF(name);
      out.writeUTF(dataType.name());
      out.writeInt(inputs.size());
      for (Pair<String, Shape> input : inputs) {
        out.writeUTF(input.getKey() == null ? "" : input.getKey());
        out.write(input.getValue().getEncoded());
      }
      out.writeInt(properties.size());
      for (Map.Entry<String, String> property : properties.entrySet()) {
        out.writeUTF(property.getKey());
        out.writeUTF(property.getValue());
      }
    }
  }
}
