add_library(stand_in_driver SHARED stand_in_driver.cpp)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_link_libraries(stand_in_driver PRIVATE ${CMAKE_DL_LIBS})

ringsim_tests(cudnn ringsim_cuda nvidia::cudnn ${CMAKE_DL_LIBS})
add_dependencies(cudnn_tests stand_in_driver)
target_compile_definitions(cudnn_tests PRIVATE RINGSIM_STAND_IN_DRIVER="$<TARGET_FILE:stand_in_driver>")
