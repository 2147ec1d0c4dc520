# A script: writes build_id.cpp, with a digest of TOOLCHAIN and of the files that sources.txt lists.
file(STRINGS sources.txt sources ENCODING UTF-8)
set(digests ${TOOLCHAIN})
foreach(source ${sources})
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 id ${digests})
file(WRITE build_id.cpp "namespace ringsim::detail {\nextern const char* const build_id = \"${id}\";\n}\n")
