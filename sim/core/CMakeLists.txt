# A wheel, and a build for a bare GPU node, use fmt header-only, so that they need no library where they run.
if(RINGSIM_SIMULATOR AND NOT RINGSIM_WHEEL)
  ringsim_library(core fmt::fmt nlohmann_json::nlohmann_json)
else()
  ringsim_library(core fmt::fmt-header-only nlohmann_json::nlohmann_json)
endif()
