# A wheel, and a build for a bare GPU node, use fmt header-only, so that they need no library where they run.
if(RINGSIM_SIMULATOR AND NOT RINGSIM_WHEEL)
  ringsim_library(core fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
else()
  ringsim_library(core fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads)
endif()
if(fmt_VERSION VERSION_GREATER_EQUAL 12)  # whose fmt/core.h lacks fmt::format otherwise
  target_compile_definitions(ringsim_core PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
