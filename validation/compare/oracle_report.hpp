#pragma once

#include <string>

#include "validation/compare/oracle_results.hpp"

namespace ringsim {

std::string oracle_text(const OracleResults& results);
std::string oracle_json(const OracleResults& results);

}  // namespace ringsim
