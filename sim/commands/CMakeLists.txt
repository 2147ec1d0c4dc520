ringsim_library(commands ringsim_api ringsim_ui ringsim_compare)
ringsim_optimise_lightly(commands)

# NAME_command.cpp defines `Command NAME_command()`; the list of them is written here.
file(GLOB sources CONFIGURE_DEPENDS *_command.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  string(APPEND declarations "Command ${name}();\n")
  string(APPEND calls "${name}(), ")
endforeach()
configure_file(all_commands.cpp.in all_commands.cpp)
target_sources(ringsim_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/all_commands.cpp)
