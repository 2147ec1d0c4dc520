#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ringsim {

// What a page can draw, as data for page/charts.js. A colour is an index into one of that script's palettes.

/// How an axis writes its values.
enum class Measure { number, count, tokens, seconds, bytes, share };

struct ChartAxis {
  std::string title;
  Measure measure = Measure::number;
  bool logarithmic = false;
  std::vector<std::string> categories;  // if any, a value is an index into them
};

struct PointChart {
  struct Point {
    double x = 0;
    double y = 0;
    std::vector<std::string> details;  // shown under the pointer
    std::string tag;                   // written beside it
  };
  struct Series {
    std::string name;
    int colour = 0;
    std::vector<Point> points;
    bool joined = true;       // otherwise faint dots
    bool is_stepped = false;  // a line without dots, which holds each value until the next
    bool has_dots = true;
    bool is_bold = false;                // dots that are not joined, but not faint either
    bool is_ringed = false;              // rings in place of dots, to single out points
    std::optional<double> x_limit = {};  // a dotted line that the series cannot pass
  };

  ChartAxis x;
  ChartAxis y;
  std::vector<Series> series;
  std::optional<double> y_limit;
};

/// Horizontal bars, each a stack of parts.
struct BarChart {
  struct Part {
    std::string name;
    int colour = 0;
    std::vector<double> values;  // one a bar
  };

  ChartAxis axis;
  std::vector<std::string> bars;
  std::vector<Part> parts;
  std::vector<double> limits;  // none, or one a bar
  bool has_legend = true;
};

/// Spans of time in lanes.
struct LaneChart {
  struct Lane {
    std::string name;
    bool is_minor = false;
  };
  struct Span {
    int lane = 0;
    std::string name;
    double start_s = 0;
    double end_s = 0;
  };
  struct Kind {
    std::string name;
    int colour = 0;
    std::vector<Span> spans;
  };

  double end_s = 0;
  std::vector<Lane> lanes;
  std::vector<Kind> kinds;
};

using Chart = std::variant<PointChart, BarChart, LaneChart>;

std::string chart_json(const Chart& chart);

}  // namespace ringsim
