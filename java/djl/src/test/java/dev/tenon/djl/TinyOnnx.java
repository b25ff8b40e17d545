package dev.tenon.djl;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes small float32 ONNX models. The numbers below are those of the fields in onnx.proto. */
final class TinyOnnx {
  private static final int FLOAT = 1;

  private final Message graph = new Message().text(2, "tiny");

  /** relu(x fc1.weight' + fc1.bias) fc2.weight', which takes (1, 1) to 8 and (2, 1) to 25. */
  static TinyOnnx perceptron() {
    return new TinyOnnx()
        .input("x", -1, 2)
        .stored("fc1.weight", new long[] {2, 2}, 1, 3, 2, -4)
        .stored("fc1.bias", new long[] {2}, 1, 1)
        .stored("fc2.weight", new long[] {1, 2}, 2, 5)
        .node("Gemm", "sums", "x", "fc1.weight", "fc1.bias")
        .node("Relu", "hidden", "sums")
        .node("Transpose", "turned", "fc2.weight")
        .node("MatMul", "y", "hidden", "turned")
        .output("y", -1, 1);
  }

  /** A size of -1 is free. */
  TinyOnnx input(String name, long... shape) {
    graph.message(11, valueInfo(name, shape));
    return this;
  }

  TinyOnnx output(String name, long... shape) {
    graph.message(12, valueInfo(name, shape));
    return this;
  }

  TinyOnnx stored(String name, long[] shape, float... values) {
    Message tensor = new Message();
    for (long size : shape) {
      tensor.number(1, size);
    }
    ByteBuffer data = ByteBuffer.allocate(values.length * Float.BYTES);
    data.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().put(values);
    graph.message(5, tensor.number(2, FLOAT).text(8, name).bytes(9, data.array()));
    return this;
  }

  TinyOnnx node(String operator, String output, String... inputs) {
    Message node = new Message();
    for (String input : inputs) {
      node.text(1, input);
    }
    graph.message(1, node.text(2, output).text(4, operator));
    return this;
  }

  byte[] bytes() {
    return new Message()
        .number(1, 8)
        .message(7, graph)
        .message(8, new Message().number(2, 17))
        .message(14, new Message().text(1, "licence").text(2, "none"))
        .out
        .toByteArray();
  }

  Path writeTo(Path file) throws IOException {
    Files.createDirectories(file.getParent());
    return Files.write(file, bytes());
  }

  private static Message valueInfo(String name, long[] shape) {
    Message axes = new Message();
    for (long size : shape) {
      axes.message(1, size < 0 ? new Message().text(2, "batch") : new Message().number(1, size));
    }
    Message type = new Message().message(1, new Message().number(1, FLOAT).message(2, axes));
    return new Message().text(1, name).message(2, type);
  }

  /** Protobuf's wire format. */
  private static final class Message {
    final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Message number(int field, long value) {
      varint(field << 3);
      varint(value);
      return this;
    }

    Message bytes(int field, byte[] content) {
      varint(field << 3 | 2);
      varint(content.length);
      out.writeBytes(content);
      return this;
    }

    Message text(int field, String text) {
      return bytes(field, text.getBytes(StandardCharsets.UTF_8));
    }

    Message message(int field, Message inner) {
      return bytes(field, inner.out.toByteArray());
    }

    private void varint(long value) {
      long rest = value;
      for (; rest >= 0x80; rest >>= 7) {
        out.write((int) rest | 0x80);
      }
      out.write((int) rest);
    }
  }
}
