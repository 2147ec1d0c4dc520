find_package(pugixml REQUIRED)
ringsim_library(import ringsim_scenario pugixml::pugixml)
