#include "sim/commands/options/price_options.hpp"

#include <algorithm>

#include "sim/commands/options/budget_options.hpp"

namespace ringsim {

void add_priced_budget_options(std::vector<Option>& options, const std::string& repeated_for) {
  add_budget_options(options);
  Option& price = *std::ranges::find(options, "--gpu-hour-price", &Option::name);
  price.arity = Arity::many;
  price.help += "; repeat it for each " + repeated_for;
}

std::vector<double> repeated_prices_of(const Arguments& arguments) {
  std::vector<double> prices;
  Arguments with_one = arguments;
  for (const std::string& text : arguments.all("--gpu-hour-price")) {
    with_one.given["--gpu-hour-price"] = {text};
    prices.push_back(*budget_terms_of(with_one).gpu_hour_price);
  }
  if (prices.size() == 1) prices.clear();
  return prices;
}

}  // namespace ringsim
