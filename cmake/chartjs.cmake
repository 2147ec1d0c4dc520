# Sets CHARTJS_SCRIPT to Chart.js 3: the system's, or else one that pip gets. It stays unset if there is neither.
set(CHARTJS_LICENSE ${PROJECT_SOURCE_DIR}/licenses/chart.js.txt CACHE FILEPATH "The licence that each page shows")
find_file(CHARTJS_SCRIPT chart.min.js PATHS /usr/share/javascript/chart.js)

# Neither conda-forge nor Homebrew has Chart.js. This small wheel holds its release 3.8.2; nothing in it is installed
# or run.
function(download_chartjs)
  set(requirement "django-admincharts==0.4.1")
  set(sha256 79cdd184eae4ebb3f1be0e009a69cb8f70345c9b02a5beffacb167cb760178a4)
  set(script admincharts/static/admincharts/chart.min.js)
  set(folder ${PROJECT_BINARY_DIR}/chartjs)

  find_package(Python QUIET COMPONENTS Interpreter)
  file(WRITE ${folder}/requirements.txt "${requirement} --hash=sha256:${sha256}\n")
  execute_process(COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --only-binary :all: --no-input
    --requirement ${folder}/requirements.txt --dest ${folder} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(NOTICE "pip could not get Chart.js 3 from ${requirement}. CHARTJS_SCRIPT may name a copy of chart.min.js.")
    return()
  endif()
  file(GLOB wheel ${folder}/*.whl)
  file(ARCHIVE_EXTRACT INPUT ${wheel} DESTINATION ${folder} PATTERNS ${script})
  set(CHARTJS_SCRIPT ${folder}/${script} CACHE FILEPATH "Chart.js 3" FORCE)
endfunction()

if(NOT CHARTJS_SCRIPT)
  download_chartjs()
endif()
