# Runs inside SimGrid's own CMake project, just after its project(). The library links only the C++ runtime and libc.
foreach(part smpi java python fortran model-checking sthread ns3 documentation lto debug compile_optimizations)
  set(enable_${part} OFF CACHE BOOL "")
endforeach()
set(minimal-bindings ON CACHE BOOL "")
set(EIGEN3_HINT OFF)
set(CMAKE_DISABLE_FIND_PACKAGE_nlohmann_json ON)
# Boost_INCLUDE_DIRS names ringsim's Boost. SimGrid's own search misses headers that come with no CMake package.
set(CMAKE_DISABLE_FIND_PACKAGE_Boost ON)
set(Boost_FOUND ON)
# With a recent GCC, SimGrid would move to C++23 for its stack traces. Under CMP0126, this hides the result of its test.
set(HAVE_STD_STACKTRACE 0)

function(adjust_library)
  # No plugin or DAG loader is used. Parsing headers is most of the rest, so a unity build is several times as quick.
  get_target_property(sources simgrid SOURCES)
  list(FILTER sources EXCLUDE REGEX "^src/(plugins|dag)/")
  set_target_properties(simgrid PROPERTIES SOURCES "${sources}"
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32 UNITY_BUILD_UNIQUE_ID UNITY_FILE)
  # Each file has a static default log category of this name.
  target_compile_definitions(simgrid PRIVATE _misuse_of_XBT_LOG_macros_detected__default=UNITY_FILE)
  # These clash with their neighbours, or define a macro before they include a header.
  file(GLOB c_sources src/xbt/*.c)
  set_source_files_properties(src/kernel/context/Context.cpp src/kernel/xml/platf_sax_cb.cpp src/xbt/memory_map.cpp
    src/xbt/xbt_misc.cpp ${c_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  target_compile_options(simgrid PRIVATE -O2 -g0 -w -fno-strict-aliasing)
  if(NOT APPLE)
    target_compile_options(simgrid PRIVATE -fno-semantic-interposition)
    target_link_options(simgrid PRIVATE -s LINKER:--no-undefined)
  endif()

  # SimGrid adds the host's /usr/include, libdl and libatomic even where the compiler has a sysroot of its own.
  get_target_property(folders simgrid INCLUDE_DIRECTORIES)
  list(REMOVE_ITEM folders /usr/include/)
  set_target_properties(simgrid PROPERTIES INCLUDE_DIRECTORIES "${folders}"
    LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS}")

  # One file, since a wheel holds no symbolic links.
  set_property(TARGET simgrid PROPERTY VERSION)
  set_target_properties(simgrid PROPERTIES OUTPUT_NAME ${library_name} SKIP_BUILD_RPATH ON
    BUILD_WITH_INSTALL_NAME_DIR ON INSTALL_NAME_DIR @rpath)
endfunction()
cmake_language(DEFER CALL adjust_library)
