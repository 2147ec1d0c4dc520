#pragma once

#include <string>

#include "validation/compare/published_results.hpp"

namespace ringsim {

std::string published_text(const PublishedResults& results);
std::string published_json(const Presets& presets, const PublishedResults& results);

/// Predicted against measured time, and each source's errors, as an SVG document.
std::string published_plot(const PublishedResults& results);
/// A page with the plot, the tables and each source's citation and assumptions.
std::string published_html(const PublishedResults& results);

}  // namespace ringsim
