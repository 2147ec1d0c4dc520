add_library(ringsim_cli STATIC interrupt.cpp progress_line.cpp workers.cpp)
target_link_libraries(ringsim_cli PUBLIC ringsim_core)

add_executable(ringsim main.cpp)
target_link_libraries(ringsim PRIVATE ringsim_cli ringsim_commands CLI11::CLI11)
target_compile_definitions(ringsim PRIVATE RINGSIM_VERSION="${PROJECT_VERSION}")
