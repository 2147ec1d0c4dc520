# Finds what the build needs before anything slow starts, and names all the missing packages at once.

# ringsim_require(FOUND DEBIAN CONDA HOMEBREW): notes the packages to install unless the variable FOUND is true.
macro(ringsim_require found debian conda homebrew)
  if(NOT ${found})
    list(APPEND missing_debian ${debian})
    list(APPEND missing_conda ${conda})
    list(APPEND missing_homebrew ${homebrew})
  endif()
endmacro()

# ringsim_find(PACKAGE DEBIAN CONDA HOMEBREW [ARGUMENT...]): the arguments go to find_package.
macro(ringsim_find package debian conda homebrew)
  find_package(${package} ${ARGN} QUIET)
  ringsim_require(${package}_FOUND ${debian} ${conda} ${homebrew})
endmacro()

find_package(Threads REQUIRED)

#              CMake          Debian              conda-forge       Homebrew
ringsim_find(  fmt            libfmt-dev          fmt               fmt)
ringsim_find(  nlohmann_json  nlohmann-json3-dev  nlohmann_json     nlohmann-json)
ringsim_find(  CLI11          libcli11-dev        cli11             cli11)
if(RINGSIM_SIMULATOR)
  ringsim_find(Boost          libboost-graph-dev  libboost-headers  boost)
  ringsim_find(Eigen3         libeigen3-dev       eigen             eigen     NO_MODULE)
  ringsim_find(pugixml        libpugixml-dev      pugixml           pugixml)
  ringsim_find(yaml-cpp       libyaml-cpp-dev     yaml-cpp          yaml-cpp)
  ringsim_find(ZLIB           zlib1g-dev          zlib              zlib)
  # Only their headers, so that the program has no further library to load, and a wheel none to carry.
  find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h)
  ringsim_require(RAPIDJSON_INCLUDE_DIR rapidjson-dev rapidjson rapidjson)
  find_path(TOML_INCLUDE_DIR toml++/toml.h)
  ringsim_require(TOML_INCLUDE_DIR libtomlplusplus-dev tomlplusplus tomlplusplus)
endif()
if(RINGSIM_PYTHON)
  ringsim_find(Python         python3-dev         python            python
    3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
if(RINGSIM_SIMULATOR)
  include(${CMAKE_CURRENT_LIST_DIR}/chartjs.cmake)
  ringsim_require(CHARTJS_SCRIPT libjs-chart.js   pip               python)
endif()

if(missing_debian)
  foreach(packages missing_debian missing_conda missing_homebrew)
    list(REMOVE_DUPLICATES ${packages})
    list(JOIN ${packages} " " ${packages})
  endforeach()
  message(FATAL_ERROR "ringsim cannot be built, because packages are missing. Install them with one of:\n"
    "  sudo apt-get install ${missing_debian}\n"
    "  conda install -c conda-forge ${missing_conda}\n"
    "  brew install ${missing_homebrew}\n"
    "If they are installed elsewhere, name their prefix in CMAKE_PREFIX_PATH.")
endif()

if(TARGET yaml-cpp AND NOT TARGET yaml-cpp::yaml-cpp)  # before version 0.8
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()
