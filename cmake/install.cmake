# The component "simulator" is ringsim with its library and data, and is what the .deb holds. The component "gpu" is the two
# programs for a GPU node, which are tied to the CUDA and MPI that they were built with.
set_target_properties(ringsim-bench ringsim-ring PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ringsim-bench ringsim-ring DESTINATION bin COMPONENT gpu)
if(NOT RINGSIM_SIMULATOR)
  return()
endif()

# Not GNUInstallDirs: the program and the library find their presets at a fixed place beside their own folder.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME simulator)
set_target_properties(ringsim ringsim_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ringsim DESTINATION bin)

install(TARGETS ringsim_shared EXPORT ringsim LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/ringsim DESTINATION include)
install(EXPORT ringsim NAMESPACE ringsim:: FILE ringsimConfig.cmake DESTINATION lib/cmake/ringsim)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(generated/ringsimConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/generated/ringsimConfigVersion.cmake DESTINATION lib/cmake/ringsim)

foreach(name folder IN ZIP_LISTS preset_names preset_folders)
  install(DIRECTORY ${folder}/ DESTINATION share/ringsim/${name})
endforeach()
install(DIRECTORY docs DESTINATION share/doc/ringsim)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/ringsim OPTIONAL)
install(FILES LICENSE DESTINATION share/doc/ringsim RENAME copyright)
install(FILES ${CHARTJS_LICENSE} DESTINATION share/doc/ringsim RENAME copyright.chart.js)
file(GLOB batch_scripts CONFIGURE_DEPENDS scripts/*.sbatch)
install(FILES ${batch_scripts} DESTINATION share/ringsim/slurm)
install(DIRECTORY scenarios/what-if scenarios/architectures DESTINATION share/ringsim/examples)

# ringsim_install_output(COMMAND FILE DESTINATION): installs what `ringsim COMMAND` prints.
function(ringsim_install_output command file destination)
  set(path ${PROJECT_BINARY_DIR}/generated/${file})
  install(CODE "file(MAKE_DIRECTORY \"${PROJECT_BINARY_DIR}/generated\")
    execute_process(COMMAND \"$<TARGET_FILE:ringsim>\" ${command} OUTPUT_FILE \"${path}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${path} DESTINATION ${destination})
endfunction()
ringsim_install_output(schema scenario.schema.json share/ringsim)
ringsim_install_output(completion ringsim share/bash-completion/completions)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};simulator;/")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "simulator of GPU clusters that run ring attention")
set(CPACK_PACKAGE_DESCRIPTION "Predicts the memory and step time of long-context training and inference,
and finds the longest context and the fastest layout for a cluster.")
set(CPACK_PACKAGE_CONTACT "The ringsim project" CACHE STRING "The Maintainer of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS bash-completion)
include(CPack)
