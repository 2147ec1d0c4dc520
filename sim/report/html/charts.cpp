#include "sim/report/html/charts.hpp"

#include <algorithm>

#include "sim/core/names.hpp"
#include "sim/report/json/json_values.hpp"

namespace ringsim {

template <>
inline constexpr auto enum_names<Measure> = std::array{"number", "count", "tokens", "seconds", "bytes", "share"};

namespace {

Json drawing_of(const ChartAxis& axis) {
  return {{"title", axis.title},
          {"measure", name_of(axis.measure)},
          {"logarithmic", axis.logarithmic},
          {"categories", axis.categories}};
}

Json drawing_of(const PointChart& chart) {
  Json all = Json::array();
  for (const PointChart::Series& series : chart.series) {
    if (series.points.empty()) continue;
    Json points = Json::array();
    for (const PointChart::Point& point : series.points)
      points.push_back({{"x", point.x}, {"y", point.y}, {"details", point.details}, {"tag", point.tag}});
    all.push_back({{"name", series.name},
                   {"colour", series.colour},
                   {"joined", series.joined},
                   {"stepped", series.is_stepped},
                   {"faint", !series.joined && !series.is_bold},
                   {"ringed", series.is_ringed},
                   {"limit", or_null(series.x_limit)},
                   {"dots", series.has_dots && !series.is_stepped},
                   {"points", points}});
  }
  return {{"type", "points"},
          {"x", drawing_of(chart.x)},
          {"y", drawing_of(chart.y)},
          {"series", all},
          {"limit", or_null(chart.y_limit)}};
}

Json drawing_of(const BarChart& chart) {
  Json parts = Json::array();
  for (const BarChart::Part& part : chart.parts) {
    if (std::ranges::all_of(part.values, [](double value) { return value == 0; })) continue;
    parts.push_back({{"name", part.name}, {"colour", part.colour}, {"values", part.values}});
  }
  return {{"type", "bars"}, {"axis", drawing_of(chart.axis)}, {"bars", chart.bars},
          {"parts", parts}, {"limits", chart.limits},         {"legend", chart.has_legend}};
}

Json drawing_of(const LaneChart& chart) {
  Json lanes = Json::array();
  for (const LaneChart::Lane& lane : chart.lanes) lanes.push_back({{"name", lane.name}, {"minor", lane.is_minor}});
  Json kinds = Json::array();
  for (const LaneChart::Kind& kind : chart.kinds) {
    if (kind.spans.empty()) continue;
    Json spans = Json::array();
    for (const LaneChart::Span& span : kind.spans) spans.push_back({span.lane, span.name, span.start_s, span.end_s});
    kinds.push_back({{"name", kind.name}, {"colour", kind.colour}, {"spans", spans}});
  }
  return {{"type", "lanes"}, {"end", chart.end_s}, {"lanes", lanes}, {"kinds", kinds}};
}

}  // namespace

std::string chart_json(const Chart& chart) {
  return std::visit([](const auto& kind) { return drawing_of(kind); }, chart)
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ringsim
