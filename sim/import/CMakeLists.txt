ringsim_library(import ringsim_scenario pugixml ZLIB::ZLIB)
target_include_directories(ringsim_import SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${TOML_INCLUDE_DIR})
target_compile_definitions(ringsim_import PRIVATE TOML_ENABLE_FORMATTERS=0)
ringsim_optimise_lightly(import)
