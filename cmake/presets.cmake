# The programs read their presets from ../share/ringsim, so the build tree is laid out like an installed one.
set(preset_names models software clusters gpus published oracle ui)
set(preset_folders scenarios/models scenarios/software topologies kernels/profiles validation/published
  validation/oracle/record sim/ui/page)

set(share ${PROJECT_BINARY_DIR}/share/ringsim)
file(MAKE_DIRECTORY ${share})
foreach(name folder IN ZIP_LISTS preset_names preset_folders)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${share}/${name} SYMBOLIC)
endforeach()
