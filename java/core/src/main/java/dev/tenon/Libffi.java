package dev.tenon;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/**
 * Calls C functions of ints, longs and doubles through the libffi that is in JNA.
 *
 * <p>JNA's direct mapping is no faster, and holds the mapped class from native code. A server could
 * then never unload an application that had used Tenon.
 */
final class Libffi implements InvocationHandler {
  // An ffi_type is a size_t size, a 16-bit alignment, a 16-bit code and a pointer to its members.
  private static final int TYPE_BYTES = 24;
  private static final int TYPE_ALIGNMENT = 8;
  private static final int TYPE_CODE = 10;
  private static final Map<Class<?>, Integer> CODES =
      Map.of(void.class, 0, double.class, 3, int.class, 10, long.class, 12);
  private static final int DEFAULT_ABI = 0;

  private volatile Map<Method, Function> functions = Map.of();

  /** Looks up each method of an interface by its name. If one is missing, nothing changes. */
  void bind(Class<?> api, NativeLibrary library) {
    Map<Method, Function> found = new HashMap<>();
    for (Method method : api.getMethods()) {
      found.put(method, new Function(method, library));
    }
    functions = found;
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) {
    Function function = functions.get(method);
    ByteBuffer memory = ThreadMemory.atLeast(0);
    int slots = ThreadMemory.room(memory);
    for (int i = 0; arguments != null && i < arguments.length; i++) {
      // An int is the first half of its slot, as every supported processor is little-endian.
      Number value = (Number) arguments[i];
      long bits =
          value instanceof Double ? Double.doubleToRawLongBits((Double) value) : value.longValue();
      memory.putLong(slots + i * Long.BYTES, bits);
    }
    // libffi reads the slots before the function starts, so a callback may use them again.
    long address = ThreadMemory.address(memory) + slots;
    Native.ffi_call(
        function.signature,
        function.address,
        address + ThreadMemory.RESULT,
        address + ThreadMemory.SLOT_POINTERS);
    long result = memory.getLong(slots + ThreadMemory.RESULT);
    if (function.givesInt) {
      return (int) result;
    }
    return result;
  }

  /** Makes an ffi_cif, which is never freed. */
  static long signature(Class<?> result, Class<?>... parameters) {
    long types = (parameters.length + 1L) * TYPE_BYTES;
    long block = Native.malloc(types + (long) parameters.length * Long.BYTES);
    if (block == 0) {
      throw new OutOfMemoryException("no host memory to describe a native function in");
    }
    describe(block, result);
    for (int i = 0; i < parameters.length; i++) {
      long type = block + (i + 1L) * TYPE_BYTES;
      describe(type, parameters[i]);
      new Pointer(block + types).setLong((long) i * Long.BYTES, type);
    }
    return Native.ffi_prep_cif(DEFAULT_ABI, parameters.length, block, block + types);
  }

  private static void describe(long address, Class<?> type) {
    int size = type == int.class ? Integer.BYTES : Long.BYTES;
    Pointer description = new Pointer(address);
    description.clear(TYPE_BYTES);
    description.setLong(0, size);
    description.setShort(TYPE_ALIGNMENT, (short) size);
    description.setShort(TYPE_CODE, CODES.get(type).shortValue());
  }

  private static final class Function {
    final long address;
    final long signature;
    final boolean givesInt;

    Function(Method method, NativeLibrary library) {
      if (method.getParameterCount() > ThreadMemory.SLOTS) {
        throw new InternalException(method.getName() + " has too many parameters");
      }
      address = Pointer.nativeValue(library.getFunction(method.getName()));
      signature = signature(method.getReturnType(), method.getParameterTypes());
      givesInt = method.getReturnType() == int.class;
    }
  }
}
