#include "sim/scenario/requests/request_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "sim/core/errors.hpp"
#include "sim/core/names.hpp"

namespace ringsim {
namespace {

struct RequestColumn {
  RequestPart part = RequestPart::other;
  int doubt = 0;  // the least doubtful column of a part is read
  double unit_s = 0;
};

constexpr int doubt_of_plain_time = 2;

/// "Request tokens", RequestTokens and request_tokens are one name.
std::string letters_of_name(std::string_view name) {
  std::string letters = lower_case(name);
  if (const std::size_t micro = letters.find("µ"); micro != std::string::npos) letters.replace(micro, 2, "u");
  std::erase_if(letters, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return letters;
}

/// `words` has a space before and after each.
bool is_among(std::string_view word, std::string_view words) {
  return !word.empty() && words.find(" " + std::string(word) + " ") != std::string_view::npos;
}

RequestColumn arrival_column(std::string_view stem, std::string_view unit) {
  constexpr std::array<std::pair<const char*, double>, 6> units{{{" s sec secs seconds ", 1},
                                                                 {" ms msec millis milliseconds ", 1e-3},
                                                                 {" us usec micros microseconds ", 1e-6},
                                                                 {" ns nanos nanoseconds ", 1e-9},
                                                                 {" min minutes ", 60},
                                                                 {" utc unix epoch ", 0}}};
  constexpr std::array stems{" arrival arrivaltime arrivedat arrivaltimestamp ",
                             " timestamp ts start starttime sendtime created createdat datetime ", " time "};
  const auto known = std::ranges::find_if(units, [&](const auto& one) { return is_among(unit, one.first); });
  if (known == units.end() && !unit.empty()) return {};
  const auto found = std::ranges::find_if(stems, [&](const char* words) { return is_among(stem, words); });
  if (found == stems.end()) return {};
  return {RequestPart::arrival, static_cast<int>(found - stems.begin()), unit.empty() ? 0 : known->second};
}

RequestColumn length_column(std::string_view stem, std::string_view measure) {
  // A length may be in characters, and a column with no measure may hold the text itself.
  int doubt = 4;
  if (is_among(measure, " tokens token toks tokencount tokenlen tokenlength ")) {
    doubt = 0;
  } else if (is_among(measure, " len lens length lengths seqlen sequencelength ")) {
    doubt = 1;
  } else if (!measure.empty()) {
    return {};
  }
  if (is_among(stem, " prompt input isl ")) return {RequestPart::prompt, doubt};
  if (is_among(stem, " output completion generated osl ")) return {RequestPart::output, doubt};
  if (is_among(stem, " cached cachedprompt cachedinput ")) return {RequestPart::cached, doubt};
  if (measure.empty()) return {};
  if (is_among(stem, " context request prefill ")) return {RequestPart::prompt, doubt + 2};
  if (is_among(stem, " response decode generation expectedoutput ")) return {RequestPart::output, doubt + 2};
  if (is_among(stem, " cachehit promptcachehit ")) return {RequestPart::cached, doubt + 2};
  return {};
}

RequestColumn request_column(std::string_view name) {
  constexpr std::size_t longest_name = 60;
  if (name.size() > longest_name) return {};
  std::string letters = letters_of_name(name);
  if (letters.starts_with("num")) letters.erase(0, 3);
  // Here the s is a word of its own, and elsewhere a plural.
  const std::size_t last_letter = name.find_last_not_of(")] ");
  const bool is_in_seconds =
      letters.ends_with('s') && last_letter > 0 && std::isalpha(static_cast<unsigned char>(name[last_letter - 1])) == 0;
  for (std::size_t split = letters.size(); split > 0; --split) {
    const std::string_view stem = std::string_view(letters).substr(0, split);
    const std::string_view rest = std::string_view(letters).substr(split);
    if (const RequestColumn column = length_column(stem, rest); column.part != RequestPart::other) return column;
    const RequestColumn column = arrival_column(stem, rest == "s" && !is_in_seconds ? "" : rest);
    if (column.part != RequestPart::other) return column;
  }
  return {};
}

}  // namespace

RequestPart request_part_named(std::string_view name) { return request_column(name).part; }

RequestColumns request_columns(const std::vector<std::string>& names) {
  std::vector<RequestColumn> columns;
  std::string all = " ";
  for (const std::string& name : names) {
    columns.push_back(request_column(name));
    const std::string letters = letters_of_name(name);
    all += letters + " ";
    if (is_among(letters, " count counts frequency freq weight requests numrequests requestcount ")) {
      throw InputError(fmt::format("'{:.60}' may say how often a row occurs; give one row for each request", name));
    }
    if (is_among(letters, " cachereadinputtokens cachecreationinputtokens ")) {
      throw InputError(
          fmt::format("the input beside '{:.60}' may leave those out; give each whole prompt as "
                      "prompt_tokens, and its cached part as cached_tokens",
                      name));
    }
  }
  const auto best = [&](RequestPart part) -> std::pair<std::string, RequestColumn> {
    std::size_t found = names.size();
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (columns[i].part == part && (found == names.size() || columns[i].doubt < columns[found].doubt)) found = i;
    }
    if (found == names.size()) return {};
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (columns[i].part == part && columns[i].doubt == columns[found].doubt && names[i] != names[found])
        throw InputError(fmt::format("'{}' and '{}' could say the same thing; keep one", names[found], names[i]));
    }
    return {names[found], columns[found]};
  };
  const auto [arrival, time] = best(RequestPart::arrival);
  RequestColumns chosen{best(RequestPart::prompt).first,
                        best(RequestPart::output).first,
                        best(RequestPart::cached).first,
                        arrival,
                        time.unit_s,
                        time.doubt == doubt_of_plain_time};
  if (chosen.prompt.empty() || chosen.output.empty()) {
    throw InputError(fmt::format("each request needs its {}_tokens", chosen.prompt.empty() ? "prompt" : "output"));
  }
  if (chosen.arrival_unit_s > 0) return chosen;
  // Formats whose documentation gives the unit: vLLM's results, Vidur, BurstGPT, Bailian and Mooncake.
  const std::string time_name = letters_of_name(arrival);
  if (is_among(time_name, " starttimes arrivedat ")) chosen.arrival_unit_s = 1;
  if (time_name == "timestamp" && is_among("hashids", all)) chosen.arrival_unit_s = is_among("chatid", all) ? 1 : 1e-3;
  if (time_name == "timestamp" && is_among("requesttokens", all) && is_among("logtype", all)) chosen.arrival_unit_s = 1;
  return chosen;
}

}  // namespace ringsim
