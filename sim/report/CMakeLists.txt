ringsim_library(report ringsim_explain ringsim_serving ringsim_calibrate)
ringsim_optimise_lightly(report)

# Pages work offline, so the program carries their style, their script and Chart.js.
set(names chartjs_script chartjs_license page_style page_script)
set(files ${CHARTJS_SCRIPT} ${CHARTJS_LICENSE}
  ${CMAKE_CURRENT_SOURCE_DIR}/html/page.css ${CMAKE_CURRENT_SOURCE_DIR}/html/charts.js)
foreach(name file IN ZIP_LISTS names files)
  file(READ ${file} ${name})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
if(NOT chartjs_script MATCHES "Chart\\.js v3\\.")
  message(FATAL_ERROR "${CHARTJS_SCRIPT} is not Chart.js 3. Set CHARTJS_SCRIPT.")
endif()
configure_file(html/assets.cpp.in page_assets.cpp @ONLY)
target_sources(ringsim_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_assets.cpp)
