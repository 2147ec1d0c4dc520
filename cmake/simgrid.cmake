# Gives the target SimGrid::simgrid: the system's library, or the pinned release built from source.
option(RINGSIM_BUILD_SIMGRID "Get SimGrid's source through pip and build it, instead of using the system's" OFF)

add_library(SimGrid::simgrid SHARED IMPORTED)
if(RINGSIM_BUILD_SIMGRID)
  include(${CMAKE_CURRENT_LIST_DIR}/simgrid/pinned.cmake)
  return()
endif()

string(CONCAT remedy "Install version 3.32 or later (Debian: libsimgrid-dev), name its prefix in CMAKE_PREFIX_PATH, "
  "or configure with -DRINGSIM_BUILD_SIMGRID=ON to build it from source.")
find_library(SIMGRID_LIBRARY simgrid HINTS ENV CONDA_PREFIX PATH_SUFFIXES lib)
if(SIMGRID_LIBRARY)
  cmake_path(GET SIMGRID_LIBRARY PARENT_PATH library_folder)
  find_path(SIMGRID_INCLUDE_DIR simgrid/version.h HINTS ${library_folder}/../include)
endif()
if(NOT SIMGRID_LIBRARY OR NOT SIMGRID_INCLUDE_DIR)
  message(FATAL_ERROR "SimGrid was not found. ${remedy}")
endif()

file(STRINGS ${SIMGRID_INCLUDE_DIR}/simgrid/version.h version REGEX "^#define SIMGRID_VERSION_M(AJ|IN)OR ")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
if(version VERSION_LESS 3.32)
  message(FATAL_ERROR "SimGrid ${version} in ${SIMGRID_INCLUDE_DIR} is too old. ${remedy}")
endif()

set_target_properties(SimGrid::simgrid PROPERTIES
  IMPORTED_LOCATION ${SIMGRID_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${SIMGRID_INCLUDE_DIR})
