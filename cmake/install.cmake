# The component "simulator" is ringsim with its library and data, and is what the .deb holds. The component "gpu" is the two
# programs for a GPU node, which are tied to the CUDA and MPI that they were built with.
if(NOT RINGSIM_WHEEL)
  set_target_properties(ringsim-bench ringsim-ring PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ringsim-bench ringsim-ring DESTINATION bin COMPONENT gpu)
endif()
if(NOT RINGSIM_SIMULATOR)
  return()
endif()

# Not GNUInstallDirs: the program and the library find their presets at a fixed place beside their own folder.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME simulator)
foreach(name folder IN ZIP_LISTS preset_names preset_folders)
  install(DIRECTORY ${folder}/ DESTINATION share/ringsim/${name})
endforeach()
install(DIRECTORY docs DESTINATION share/doc/ringsim)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/ringsim OPTIONAL)
install(FILES LICENSE DESTINATION share/doc/ringsim RENAME copyright)
install(DIRECTORY licenses DESTINATION share/doc/ringsim)
file(GLOB batch_scripts CONFIGURE_DEPENDS scripts/*.sbatch)
install(FILES ${batch_scripts} DESTINATION share/ringsim/slurm)
install(DIRECTORY scenarios/what-if scenarios/logs scenarios/architectures scenarios/serving
        DESTINATION share/ringsim/examples)

# ringsim_install_output(COMMAND FILE DESTINATION): installs what `ringsim COMMAND` prints.
function(ringsim_install_output command file destination)
  set(path ${PROJECT_BINARY_DIR}/generated/${file})
  install(CODE "file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/generated\")
    execute_process(COMMAND \"$<TARGET_FILE:ringsim>\" ${command} OUTPUT_FILE \"${path}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${path} DESTINATION ${destination})
endfunction()
ringsim_install_output(schema scenario.schema.json share/ringsim)
ringsim_install_output(completion ringsim share/bash-completion/completions)

if(RINGSIM_WHEEL)
  include(${CMAKE_CURRENT_LIST_DIR}/install_wheel.cmake)
else()
  include(${CMAKE_CURRENT_LIST_DIR}/install_system.cmake)
endif()
