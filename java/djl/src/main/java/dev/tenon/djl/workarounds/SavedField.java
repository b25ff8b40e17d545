package dev.tenon.djl.workarounds;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;

/**
 * The value that a field of a block or a parameter had before a load. DJL's blocks overwrite their
 * private settings, such as a Linear's units, as they read, and a parameter refuses to be given its
 * old array again. So a load that fails halfway can only be undone field by field.
 */
public final class SavedField {
  private final Object owner;
  private final Field field;
  private final Object value;

  private SavedField(Object owner, Field field) {
    this.owner = owner;
    this.field = field;
    try {
      value = field.get(owner);
    } catch (IllegalAccessException e) {
      throw new AssertionError(field + " was made accessible", e);
    }
  }

  /** The fields that can change, but for those of a module that is closed to reflection. */
  public static List<SavedField> allOf(Object owner) {
    List<SavedField> saved = new ArrayList<>();
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        boolean fixed = (field.getModifiers() & (Modifier.STATIC | Modifier.FINAL)) != 0;
        if (!fixed && field.trySetAccessible()) {
          saved.add(new SavedField(owner, field));
        }
      }
    }
    return saved;
  }

  /** Puts the saved value back. */
  public void restore() {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException e) {
      throw new AssertionError(field + " was made accessible", e);
    }
  }
}
