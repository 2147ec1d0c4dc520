#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "validation/compare/published_report.hpp"

namespace ringsim {
namespace {

// The scatter is a square on the left, and the sources' errors are rows on the right. Sizes are in pixels.
constexpr double plot_top = 30;
constexpr double plot_side = 390;
constexpr double scatter_left = 62;
constexpr double strips_left = 630;
constexpr double strips_width = 310;
constexpr int first_decade = -4;  // of seconds
constexpr int decades = 9;
constexpr double widest_ratio = 2;

constexpr std::array source_colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
                                    "#882255", "#117733", "#332288", "#999933", "#888888", "#661100"};

std::string as_markup(const std::string& text) {
  std::string markup;
  for (const char letter : text) {
    markup += letter == '&' || letter == '<' || letter == '>' ? fmt::format("&#{};", int{letter}) : std::string{letter};
  }
  return markup;
}

std::string svg_label(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, as_markup(text));
}

std::string svg_rule(double x, double y, double width, double height, const char* colour = "#ddd") {
  return fmt::format("<path d='M{:.0f} {:.0f}l{:.0f} {:.0f}' stroke='{}'/>\n", x, y, width, height, colour);
}

double along_scatter(double seconds) {
  return plot_side * std::clamp((std::log10(seconds) - first_decade) / decades, 0.0, 1.0);
}

double along_strip(double ratio) {
  return strips_left + strips_width * std::clamp((std::log(ratio) / std::log(widest_ratio) + 1) / 2, 0.0, 1.0);
}

std::string plot_axes() {
  constexpr double bottom = plot_top + plot_side;
  constexpr std::array labels{"1 ms", "100 ms", "10 s", "1,000 s"};
  std::string svg;
  for (std::size_t tick = 0; tick < labels.size(); ++tick) {
    const double offset = along_scatter(1e-3 * std::pow(100, tick));
    svg +=
        svg_rule(scatter_left + offset, plot_top, 0, plot_side) + svg_rule(scatter_left, bottom - offset, plot_side, 0);
    svg += svg_label(scatter_left + offset, bottom + 16, "middle", labels[tick]);
    svg += svg_label(scatter_left - 6, bottom - offset + 4, "end", labels[tick]);
  }
  svg += svg_rule(scatter_left, bottom, plot_side, -plot_side, "#555");
  svg += svg_label(scatter_left, plot_top - 12, "start", "Predicted time");
  svg += svg_label(scatter_left + plot_side / 2, bottom + 36, "middle", "Measured time");
  for (const double ratio : {0.5, 0.75, 0.9, 1.0, 1.1, 1.5, 2.0}) {
    svg += svg_rule(along_strip(ratio), plot_top, 0, plot_side, ratio == 1 ? "#555" : "#ddd");
    if (ratio != 1)
      svg += svg_label(along_strip(ratio), bottom + 16, "middle", fmt::format("{:+.0f}%", 100 * ratio - 100));
  }
  return svg + svg_label(along_strip(1), bottom + 36, "middle", "Error (those beyond the axis lie at its ends)");
}

std::string source_marks(const SourceResult& source, const char* colour, double row_y) {
  constexpr int jitter_rows = 13;
  std::string dots;
  int count = 0;
  for (const CaseResult& result : source.cases) {
    if (!result.figures.contains(Reading::time)) continue;
    const Figure& time = result.figures.at(Reading::time);
    dots += fmt::format("M{:.1f} {:.1f}h0M{:.1f} {:.0f}h0", scatter_left + along_scatter(time.measured),
                        plot_top + plot_side - along_scatter(time.predicted), along_strip(1 + time.error()),
                        row_y + (5 * count++ + 6) % jitter_rows - 6);
  }
  return svg_label(strips_left - 10, row_y + 4, "end", source.source.name) +
         fmt::format("<path d='{}' stroke='{}' stroke-width='4.5' stroke-linecap='round' opacity='0.7'/>\n", dots,
                     colour);
}

}  // namespace

std::string published_plot(const PublishedResults& results) {
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 970 470' font-family='sans-serif' font-size='13' "
      "role='img'>\n<title>Predicted against measured time</title>\n<rect width='970' height='470' fill='white'/>\n" +
      plot_axes();
  const auto is_timed = [](const SourceResult& source) { return source.errors.contains(Quantity::time); };
  const double row_height = plot_side / std::max<double>(1, std::ranges::count_if(results.sources, is_timed));
  std::size_t row = 0;
  for (const SourceResult& source : results.sources) {
    if (!is_timed(source)) continue;
    svg += source_marks(source, source_colours[row % source_colours.size()], plot_top + (row + 0.5) * row_height);
    ++row;
  }
  return svg + "</svg>\n";
}

}  // namespace ringsim
