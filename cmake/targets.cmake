add_library(ringsim_options INTERFACE)
target_include_directories(ringsim_options INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
# GCC 12 wrongly sees overlap in std::string operations (its bug 105329).
target_compile_options(ringsim_options INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>)
target_compile_options(ringsim_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${RINGSIM_WERROR}>:-Werror>>)

# ringsim_library(NAME DEPENDENCY... [EXCEPT FOLDER...]): the sources in and below the current folder as the library
# ringsim_NAME. The same objects go into the programs and into libringsim; hidden symbols keep calls between them direct.
function(ringsim_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" EXCEPT)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  foreach(folder ${arg_EXCEPT})
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  add_library(ringsim_${name} STATIC ${sources})
  set_target_properties(ringsim_${name} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(ringsim_${name} PUBLIC ringsim_options ${arg_UNPARSED_ARGUMENTS})
endfunction()

# ringsim_tests(NAME DEPENDENCY...): the *_test.cpp files of the current folder as the program NAME_tests.
function(ringsim_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
  target_link_libraries(${name}_tests PRIVATE ringsim_test_support ${ARGN})
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 300 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# ringsim_optimise_lightly(NAME): for a library that reads or writes text, where -O2 costs a quarter more time to build
# and saves next to none in a run. A wheel holds the code twice, so there its size counts most.
function(ringsim_optimise_lightly name)
  target_compile_options(ringsim_${name} PRIVATE $<$<CONFIG:Release>:$<IF:$<BOOL:${RINGSIM_WHEEL}>,-Os,-O1>>)
endfunction()
