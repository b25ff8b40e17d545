# cmake -DROOT=folder -DFILES=list -DOUTPUT=file -P: writes the source_files() of cuda/device/programs.h.
# Each file is one string literal, and MSVC takes none longer than 16 KB.

set(code "#include \"cuda/device/programs.h\"\n\n")
string(APPEND code "std::span<const tn::cuda::SourceFile> tn::cuda::source_files() {\n")
string(APPEND code "  static constexpr SourceFile kFiles[] = {\n")
foreach(name ${FILES})
  file(READ ${ROOT}/${name} content)
  string(APPEND code "{\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}  };\n  return kFiles;\n}\n")
