find_package(CLI11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# commands/NAME_command.cpp defines `Command NAME_command()`; the list of them is written here.
foreach(source ${sources})
  if(source MATCHES "([a-z_]+_command)\\.cpp$")
    string(APPEND declarations "Command ${CMAKE_MATCH_1}();\n")
    string(APPEND calls "${CMAKE_MATCH_1}(), ")
  endif()
endforeach()
configure_file(all_commands.cpp.in all_commands.cpp)

add_executable(ringsim ${sources} ${CMAKE_CURRENT_BINARY_DIR}/all_commands.cpp)
target_link_libraries(ringsim PRIVATE ringsim_api ringsim_compare CLI11::CLI11)
target_compile_definitions(ringsim PRIVATE RINGSIM_VERSION="${PROJECT_VERSION}")
