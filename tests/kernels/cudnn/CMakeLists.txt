# The stand-in has every call of the toolkit's stub, since cuDNN gives up where one that it knows is missing.
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${CUDAToolkit_LIBRARY_DIR}/stubs/libcuda.so
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "cu[A-Z][A-Za-z0-9_]*" calls "${symbols}")
list(REMOVE_ITEM calls cuDriverGetVersion cuGetProcAddress_v2 cuLibraryGetKernel cuLibraryLoadData)
list(TRANSFORM calls REPLACE "(.+)" "FAILS(\\1)\n")
list(JOIN calls "" calls)
file(CONFIGURE OUTPUT failing_calls.inc CONTENT "${calls}")

add_library(stand_in_driver SHARED stand_in_driver.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(stand_in_driver PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stand_in_driver PRIVATE ${CMAKE_DL_LIBS})

ringsim_tests(cudnn ringsim_cuda nvidia::cudnn ${CMAKE_DL_LIBS})
add_dependencies(cudnn_tests stand_in_driver)
target_compile_definitions(cudnn_tests PRIVATE RINGSIM_STAND_IN_DRIVER="$<TARGET_FILE:stand_in_driver>")
