add_executable(ringsim interrupt.cpp main.cpp progress_line.cpp workers.cpp)
target_link_libraries(ringsim PRIVATE ringsim_commands CLI11::CLI11)
target_compile_definitions(ringsim PRIVATE RINGSIM_VERSION="${PROJECT_VERSION}")
