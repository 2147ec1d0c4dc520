# Builds the pinned SimGrid while ringsim is configured, or takes it from the cache, and installs it in lib/ringsim.
set(simgrid_version 4.1)
set(simgrid_sha256 23ac24cb5b2467f1f051c992ec921b4a9f8f5ac2df16c489bd01bf1c44e6e817)
# A name of its own, so that the loader never takes another SimGrid for it.
set(simgrid_name simgrid-${simgrid_version}-ringsim)
set(simgrid_file ${CMAKE_SHARED_LIBRARY_PREFIX}${simgrid_name}${CMAKE_SHARED_LIBRARY_SUFFIX})

if(NOT "$ENV{RINGSIM_BUILD_CACHE}" STREQUAL "")
  set(default_cache $ENV{RINGSIM_BUILD_CACHE})
elseif(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
  set(default_cache $ENV{XDG_CACHE_HOME}/ringsim)
else()
  set(default_cache $ENV{HOME}/.cache/ringsim)
endif()
set(RINGSIM_BUILD_CACHE ${default_cache} CACHE PATH "Where finished builds of SimGrid are kept")
cmake_path(ABSOLUTE_PATH RINGSIM_BUILD_CACHE BASE_DIRECTORY ${PROJECT_SOURCE_DIR})

# simgrid_step(FAILURE COMMAND...): runs the command, and stops with its output and FAILURE if it fails.
function(simgrid_step failure)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL 0)
    message(NOTICE "${output}")
    message(FATAL_ERROR "${failure}")
  endif()
endfunction()

# simgrid_build(WORK SETTINGS): leaves lib, include and doc in WORK/prefix. SETTINGS is a script of cache entries.
function(simgrid_build work settings)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(release simgrid-${simgrid_version})
  file(WRITE ${work}/requirements.txt "simgrid==${simgrid_version} --hash=sha256:${simgrid_sha256}\n")
  simgrid_step("pip could not get simgrid==${simgrid_version}. ${Python_EXECUTABLE} needs pip and a package index."
    ${Python_EXECUTABLE} -m pip download --no-deps --no-binary simgrid --use-pep517 --no-input
    --requirement ${work}/requirements.txt --dest ${work})
  file(ARCHIVE_EXTRACT INPUT ${work}/${release}.tar.gz DESTINATION ${work})

  file(WRITE ${work}/settings.cmake "${settings}")
  set(failure "SimGrid ${simgrid_version} could not be built. To use the system's, set RINGSIM_BUILD_SIMGRID=OFF.")
  simgrid_step("${failure}" ${CMAKE_COMMAND} -S ${work}/${release} -B ${work}/build -G ${CMAKE_GENERATOR}
    -C ${work}/settings.cmake -DCMAKE_PROJECT_simgrid_INCLUDE=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/options.cmake
    -DCMAKE_POLICY_DEFAULT_CMP0126=NEW -DPython3_EXECUTABLE=${Python_EXECUTABLE} -Dlibrary_name=${simgrid_name})
  set(jobs $ENV{CMAKE_BUILD_PARALLEL_LEVEL})
  if(NOT jobs)
    cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  endif()
  simgrid_step("${failure}" ${CMAKE_COMMAND} --build ${work}/build --target simgrid --parallel ${jobs})

  file(COPY ${work}/build/lib/${simgrid_file} DESTINATION ${work}/prefix/lib)
  file(COPY ${work}/${release}/include ${work}/build/include DESTINATION ${work}/prefix)
  file(COPY ${work}/${release}/COPYING ${work}/${release}/LICENSE-LGPL-2.1 DESTINATION ${work}/prefix/doc)
endfunction()

# simgrid_keep(PREFIX ENTRY): copies a finished build into the cache. The entry appears whole, by one rename, so builds
# may be interrupted or run at once. Of two renames the second fails, and no harm is done.
function(simgrid_keep prefix entry)
  string(RANDOM LENGTH 12 suffix)
  execute_process(COMMAND ${CMAKE_COMMAND} -E copy_directory ${prefix} ${entry}.${suffix}
    RESULT_VARIABLE status ERROR_QUIET)
  if(status EQUAL 0)
    file(RENAME ${entry}.${suffix} ${entry} RESULT status)
  endif()
  file(REMOVE_RECURSE ${entry}.${suffix})
  if(NOT EXISTS ${entry}/lib/${simgrid_file})
    message(WARNING "SimGrid's build cannot be kept in ${entry}, so the next build will repeat it. "
      "Delete that folder if it exists, or name a writable one in RINGSIM_BUILD_CACHE.")
  endif()
endfunction()

# simgrid_prefix(RESULT): a folder in the build tree with the library, its headers and its licence.
function(simgrid_prefix result)
  # SimGrid's build takes all of these from ringsim's. Those that change the result are part of the key.
  set(flags CMAKE_TOOLCHAIN_FILE CMAKE_SYSROOT CMAKE_OSX_SYSROOT CMAKE_OSX_ARCHITECTURES CMAKE_OSX_DEPLOYMENT_TARGET
    CMAKE_C_FLAGS CMAKE_CXX_FLAGS CMAKE_SHARED_LINKER_FLAGS)
  set(paths CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_C_COMPILER_LAUNCHER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_MAKE_PROGRAM
    Boost_INCLUDE_DIRS)
  get_target_property(Boost_INCLUDE_DIRS Boost::headers INTERFACE_INCLUDE_DIRECTORIES)

  file(SHA256 ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/options.cmake key)
  file(REAL_PATH ${CMAKE_CXX_COMPILER} compiler)
  # A home folder may be shared by machines with different C libraries.
  cmake_host_system_information(RESULT system QUERY DISTRIB_ID DISTRIB_VERSION_ID)
  foreach(name simgrid_sha256 system CMAKE_SYSTEM_PROCESSOR compiler CMAKE_CXX_COMPILER_VERSION Boost_VERSION ${flags})
    string(APPEND key " ${name}=${${name}}")
  endforeach()
  string(SHA256 key "${key}")
  string(SUBSTRING ${key} 0 16 key)
  set(entry ${RINGSIM_BUILD_CACHE}/simgrid-${simgrid_version}-${key})
  set(prefix ${PROJECT_BINARY_DIR}/simgrid/${key})
  set(${result} ${prefix} PARENT_SCOPE)
  if(EXISTS ${prefix})
    return()
  endif()

  set(work ${PROJECT_BINARY_DIR}/simgrid/work)
  file(REMOVE_RECURSE ${work})
  if(EXISTS ${entry}/lib/${simgrid_file})
    message(STATUS "Taking SimGrid ${simgrid_version} from ${entry}")
    file(COPY ${entry}/ DESTINATION ${work}/prefix)
  else()
    message(STATUS "Building SimGrid ${simgrid_version}, which takes a few minutes, for ${entry}")
    set(settings "")
    foreach(name ${flags} ${paths})
      if(${name})
        string(APPEND settings "set(${name} [==[${${name}}]==] CACHE STRING \"\")\n")
      endif()
    endforeach()
    simgrid_build(${work} "${settings}")
    simgrid_keep(${work}/prefix ${entry})
  endif()
  file(RENAME ${work}/prefix ${prefix})
  file(REMOVE_RECURSE ${work})
endfunction()

enable_language(C)
simgrid_prefix(simgrid_prefix)
set_target_properties(SimGrid::simgrid PROPERTIES
  IMPORTED_LOCATION ${simgrid_prefix}/lib/${simgrid_file} INTERFACE_INCLUDE_DIRECTORIES ${simgrid_prefix}/include)

configure_file(${CMAKE_CURRENT_LIST_DIR}/SOURCE.in ${PROJECT_BINARY_DIR}/simgrid/SOURCE @ONLY)
install(PROGRAMS ${simgrid_prefix}/lib/${simgrid_file} DESTINATION lib/ringsim COMPONENT simulator)
install(DIRECTORY ${simgrid_prefix}/doc/ DESTINATION share/doc/ringsim/simgrid COMPONENT simulator)
install(FILES ${PROJECT_BINARY_DIR}/simgrid/SOURCE DESTINATION share/doc/ringsim/simgrid COMPONENT simulator)
