#include "sim/commands/options/budget_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/core/names.hpp"
#include "sim/core/units.hpp"

namespace ringsim {
namespace {

/// The number before the first unit that ends the text, times its scale. Units are in lower case.
std::optional<double> in_units(const std::string& text, std::initializer_list<std::pair<std::string, double>> units) {
  for (const auto& [unit, scale] : units) {
    if (lower_case(text).ends_with(unit)) return parse_number(text.substr(0, text.size() - unit.size())) * scale;
  }
  return std::nullopt;
}

double within(double value, double least, double most, const char* expected) {
  if (value < least || value > most) throw InputError(std::string("expected ") + expected);
  return value;
}

double parse_token_budget(const std::string& text) {
  const std::optional<double> decimal = in_units(text, {{"b", 1e9}, {"t", 1e12}});
  return within(decimal ? *decimal : parse_count(text), 1, 1e18, "from 1 to 1e18 tokens, such as 300B or 15T");
}

double parse_saved_share(const std::string& text) {
  return within(in_units(text, {{"%", 0.01}}).value_or(-1), 0, 0.99, "from 0% to 99%, such as 25%");
}

double parse_watts(const std::string& text) {
  return within(in_units(text, {{"kw", 1e3}, {"w", 1}}).value_or(-1), 1, 2e4,
                "the power for one GPU with its unit, such as 700W or 1.3kW, up to 20kW");
}

double parse_price(const std::string& text) { return within(parse_number(text), 0, 1e12, "a price such as 2.5"); }

double parse_pause(const std::string& text) { return within(parse_seconds(text), 0, 1e9, "a time such as 5min"); }

double parse_period(const std::string& text) {
  return within(parse_seconds(text), 1, 1e13, "a time of 1s or more, such as 2h");
}

void require_with(const Arguments& arguments, std::initializer_list<const char*> options, const char* needed) {
  for (const char* option : options) {
    if (arguments.has(option) && !arguments.has(needed)) throw InputError(fmt::format("{} needs {}", option, needed));
  }
}

}  // namespace

void add_budget_options(std::vector<Option>& options) {
  options.insert(options.end(),
                 {{"--tokens", "a budget to give days, GPU-hours, energy and cost for, such as 300B or 15T"},
                  {"--fewer-steps", "your figure for the steps that the optimizer saves, such as 25%"},
                  {"--gpu-hour-price", "in any currency, such as 2.5"},
                  {"--gpu-power", "for one GPU and its share of the rest, such as 1.3kW (default: its TDP)"},
                  {"--kwh-price", "of energy, where the GPU-hour's price leaves it out"},
                  {"--gpu-mtbf", "the job's mean time between failures times its GPUs, such as 50000h"},
                  {"--checkpoint-time", "for which a checkpoint stops training, such as 30s"},
                  {"--restart-time", "from a failure until steps run again, such as 10min"},
                  {"--checkpoint-interval", "between checkpoints (default: the best)"}});
}

void add_priced_budget_options(std::vector<Option>& options, const std::string& repeated_for) {
  add_budget_options(options);
  Option& price = *std::ranges::find(options, "--gpu-hour-price", &Option::name);
  price.arity = Arity::many;
  price.help += "; repeat it for each " + repeated_for;
}

std::optional<double> price_of(const Arguments& arguments) { return arguments.parsed("--gpu-hour-price", parse_price); }

std::vector<double> repeated_prices_of(const Arguments& arguments) {
  std::vector<double> prices = arguments.all_parsed("--gpu-hour-price", parse_price);
  if (prices.size() == 1) prices.clear();
  return prices;
}

std::vector<PlanStage> stages_of(const Arguments& arguments) {
  const auto parse_stage = [](const std::string& text) {
    const std::size_t colon = text.find(':');
    if (colon == std::string::npos) throw InputError("expected CONTEXT:TOKENS, such as 128K:200B");
    return PlanStage{parse_count(text.substr(0, colon)), parse_token_budget(text.substr(colon + 1))};
  };
  return arguments.all_parsed("--stage", parse_stage);
}

double max_days_of(const Arguments& arguments) {
  const auto parse_days = [](const std::string& text) {
    return within(parse_number(text), 1e-6, 1e6, "a number of days above 0, such as 30");
  };
  return arguments.parsed("--max-days", parse_days).value_or(HUGE_VAL);
}

double max_cost_of(const Arguments& arguments) {
  const auto parse_cost = [](const std::string& text) {
    const std::optional<double> scaled = in_units(text, {{"k", 1e3}, {"m", 1e6}});
    return within(scaled ? *scaled : parse_number(text), 1e-6, 1e18, "a cost above 0, such as 250000 or 1.5M");
  };
  return arguments.parsed("--max-cost", parse_cost).value_or(HUGE_VAL);
}

BudgetTerms budget_terms_of(const Arguments& arguments) {
  if (!arguments.has("--stage"))
    require_with(arguments, {"--fewer-steps", "--gpu-hour-price", "--gpu-power", "--kwh-price"}, "--tokens");
  require_with(arguments, {"--checkpoint-time", "--restart-time", "--checkpoint-interval"}, "--gpu-mtbf");
  require_with(arguments, {"--gpu-mtbf"}, "--checkpoint-time");
  require_with(arguments, {"--gpu-mtbf"}, "--restart-time");
  BudgetTerms terms{.tokens = arguments.parsed("--tokens", parse_token_budget),
                    .fewer_steps = arguments.parsed("--fewer-steps", parse_saved_share).value_or(0),
                    .gpu_hour_price = price_of(arguments),
                    .gpu_power_w = arguments.parsed("--gpu-power", parse_watts),
                    .kwh_price = arguments.parsed("--kwh-price", parse_price)};
  if (const auto mtbf_s = arguments.parsed("--gpu-mtbf", parse_period)) {
    terms.failures = {*mtbf_s, *arguments.parsed("--checkpoint-time", parse_pause),
                      *arguments.parsed("--restart-time", parse_pause),
                      arguments.parsed("--checkpoint-interval", parse_period)};
  }
  return terms;
}

}  // namespace ringsim
